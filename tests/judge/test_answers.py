import pytest

from reams.base.errors import InputError
from reams.judge import check_answer, describe, grade

NILPOTENT = {"kind": "property", "unknowns": {"A": "matrix"}, "conditions": ["A*A == 0", "A != 0"]}
PLOT = {"kind": "plot", "draws": [{"graph": "x**2", "show": [-1, 1]}]}


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ("1,250", "1250.0", "1.25"),
        ("9.5 mg", "9.50", "9.6 mg"),
        ("7%", "0.07", "0.07%"),
        ("2**10", "1024", "2**5 + 992"),
        ("f(x) = x^2 + 1", "t**2 + 1", "x**2"),
        ("(17*4**n + 11*(-3)**n)/7", "11*(-3)**n/7 + 17*4**n/7", "(17*4**n + 11*3**n)/7"),
        ("Abs(x)", "sqrt(x**2)", "x"),
        ("x**2/2 + C", "(x**2 + 1)/2", "x**2"),
        ("1/(C1 - x)", "-1/(x + K)", "C1/x"),
        ("x^2 + y^2 = 4", "2*y**2 = 8 - 2*x**2", "x**2 + y**2 = 2"),
        ("-1, 1", "{1, -1}", "1"),
        ("{(1, 2), (2, 1)}", "[(2, 1), (1, 2)]", "[(1, 1), (2, 2)]"),
        ("-1 < x < 1", "(-1, 1)", "[-1, 1]"),
        ("[1, 2; 3, 4]", "[[1 2]\n [3 4]]", "[[1 3]\n [2 4]]"),
        ("area: 4; perimeter: 8", "perimeter = 8\narea = 4", "perimeter = 4\narea = 8"),
        ("converges", "not divergent", "not convergent"),
        ({"value": 0.25, "tolerance": 0.01}, "0.26", "0.27"),
        ({"value": "1/4", "decimal": True}, "1/4 = 0.25", "1/4"),
        ({"value": "45", "unit": "in-lb", "needs_unit": True}, "45 in·lb", "45 ft-lb"),
        ({"value": "3", "names": ["nullity"]}, "nullity: 3\nrank: 2", "rank: 3\nnullity: 2"),
        ({"value": "3", "names": ["mean"]}, "mean: 3\nmode: 2", "mean of the rest: 3\nall: 2"),
        ({"kind": "direction", "value": "(1, 2)"}, "[-0.4472 -0.8944]", "[0, 0]"),
        (NILPOTENT | {"value": "[[0, 1], [0, 0]]"}, "[[2, -4], [1, -2]]", "[[0, 0], [0, 0]]"),
        (
            {"kind": "decomposition", "form": "svd", "value": "[[0, 2], [1, 0]]"},
            "U = [[1, 0], [0, 1]]\ns = [2, 1]\nVt = [[0, 1], [1, 0]]",
            "U = [[1, 0], [0, 1]]\ns = [2, 2]\nVt = [[0, 1], [1, 0]]",
        ),
        (
            {"kind": "decomposition", "form": "lu", "value": "[[0, 1], [2, 3]]"},
            "(Matrix([[1, 0], [0, 1]]), Matrix([[2, 3], [0, 1]]), [[0, 1]])",
            "(Matrix([[1, 0], [0, 1]]), Matrix([[2, 3], [0, 1]]), [])",
        ),
    ],
)
def test_each_way_to_write_an_answer(verdict, answer, right, wrong):
    assert verdict(answer, right) == "correct"
    assert verdict(answer, wrong) == "wrong"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("", "no value"),
        ("2*(3", "ends too early|not expected"),
        ("1/0", "not a usable number"),
        ({"value": "9**9**9"}, "4,000 digits"),
        ("1" * 30_000, "longer than"),
        ({"value": "1", "tolerence": 0.1}, "no field 'tolerence'"),
        ({"value": "1", "tolerance": "small"}, "`tolerance`, input should be a valid number"),
        ({"value": "1", "names": [1]}, "`names`, input should be a valid string"),
        ({"value": "1", "optional": True}, "only a part"),
        ({"kind": "vector", "value": "(1, 2)"}, "not one of the kinds"),
        ({"kind": "matrix", "value": "5"}, "not a usable matrix"),
        ({"kind": "expression", "value": "log(x - 50.5)"}, "domain"),
        ({"kind": "decomposition", "value": "[[1, 2], [3, 4]]"}, "form must be"),
        ({"parts": []}, "at least 1 item"),
        (NILPOTENT | {"value": "[[1, 0], [0, 0]]"}, "its own conditions"),
    ],
)
def test_a_bad_answer_is_refused_with_its_cause(answer, cause):
    with pytest.raises(InputError, match=cause):
        check_answer(answer)


def test_an_answer_is_described_in_a_line():
    parts = [{"names": ["mass"], "value": "9.9", "unit": "mg"}, {"value": "2", "optional": True}]
    assert describe({"parts": parts}) == "mass: 9.9 mg"
    assert describe({"unjudgeable": "It is a proof."}) == "not judgeable: It is a proof."


def test_a_plot_is_required_where_figures_were_captured(verdict):
    both = {"parts": [{"value": "4"}, PLOT]}
    assert verdict(both, "4", figures=()) == "wrong"
    assert verdict(both, "4", figures=None) == "correct"
    assert verdict({"parts": [{"value": "4"}, PLOT | {"optional": True}]}, "4") == "correct"
    assert verdict(PLOT, "4", figures=()) == "no_answer"
    assert verdict(PLOT, "4", figures=None) == "unjudgeable"


@pytest.mark.parametrize(
    "key",
    [
        *("[]", "( )", "[[]]", "(())", "Matrix([])", r"\frac{}{}", r"\frac{", r"\frac", "x = []"),
        *({"kind": kind, "value": "[]"} for kind in ("tuple", "table", "matrix", "direction")),
    ],
)
def test_a_key_with_no_entries_does_not_accept_everything(key):
    assert "correct" not in {grade(output, key).verdict for output in ("42", "x + 1", "(1, 2)")}


def test_an_empty_list_is_the_empty_set():
    assert {grade(output, "[]").verdict for output in ("[]", "set()", "EmptySet")} == {"correct"}
