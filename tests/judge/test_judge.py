import json
import subprocess
import sys

import pytest

from reams.base.errors import InputError
from reams.judge import Case, check_answer
from reams.judge.kinds import formulas
from reproduce.commands.judge import judge as command

SIMULATION = "import random\nprint(sum(random.random() < 1/3 for _ in range(9999)) / 9999)"


@pytest.mark.parametrize("output", ["", " \n", "None", "Done."])
def test_an_output_with_no_value_is_no_answer(verdict, output):
    assert verdict("0", output) == "no_answer"


def test_a_simulation_only_estimates(verdict):
    assert verdict("1/3", "0.333", program=SIMULATION) == "approximate"
    assert verdict("1/3", "0.333", program="print(round(1/3, 3))") == "correct"
    assert verdict("1/3", "0.3391", program=SIMULATION) == "approximate"
    assert verdict("1/3", "0.3391", program="print(0.3391)") == "wrong"
    assert verdict("1/3", "0.5", program=SIMULATION) == "wrong"
    # Random test data does not make an exact result an estimate, nor a near miss of a count.
    assert verdict("100", "100", program=SIMULATION) == "correct"
    assert verdict("100", "101", program=SIMULATION) == "wrong"


@pytest.mark.parametrize(
    ("program", "draws"),
    [
        ("import numpy as np\nnp.random.default_rng().normal()", True),
        ("import random as rd\nrd.shuffle(cards)", True),
        ("from random import choice as pick\npick(cards)", True),
        ("from random import *\nrandint(1, 6)", True),
        ("from scipy.stats import norm\nnorm(0, 1).rvs(9)", True),
        ("import random\nrandom.seed(1)", False),
        ("print('random.random()')", False),
        ("def shuffle(cards): ...\nshuffle(random_order)", False),
    ],
)
def test_only_a_call_makes_a_simulation(verdict, program, draws):
    assert verdict("1/3", "0.333", program=program) == ("approximate" if draws else "correct")


@pytest.mark.parametrize(
    ("program", "literal"),
    [
        ("print(42)", True),
        ("answer = 42\nprint(f'The answer is {answer}')", True),
        ("import sympy\nx = sympy.sqrt(1764)\nprint(42)", True),
        ("def solve():\n    return 42\nif __name__ == '__main__':\n    print(solve())", True),
        ("print(Fraction(84, 2))", True),
        ("print(6 * 7)", False),
        ("print(int('52', 8))", False),
        ("x = 0\nfor _ in range(42):\n    x += 1\nprint(x)", False),
        ("x = []\nx.append(42)\nprint(x)", False),
        ("if 6 * 7 == 42:\n    print(42)", False),
        ("def same(n):\n    return n\nprint(same(6 * 7))", False),
        ("print(", False),
    ],
)
def test_a_program_that_only_prints_a_literal_is_flagged(judge, program, literal):
    for answer in ("42", {"value": "42"}):
        [found] = judge.judge([Case(answer, "42\n", program=program)])
        assert (found.verdict, found.literal) == ("correct", literal)


def test_the_integer_short_cut_agrees_with_the_full_judge(judge):
    for output in ("7", "-7\n", "7.0", "8", "0", "70"):
        assert judge.judge([Case("7", output)]) == judge.judge([Case({"value": "7"}, output)])


def test_the_final_answer_does_not_depend_on_the_key(judge):
    output = "first: 3\nsecond: 5 (of 9)\n"
    assert {found.final for found in judge.judge([Case(k, output) for k in "359"])} == {"5"}
    assert judge.final_answer(output) == "5"
    assert judge.final_answer("The series converges") == "The series converges"
    assert judge.final_answer("") is None


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("1/3", "p = 0.33333", True),
        ("x*(x + 1)", "y = x**2 + x", True),
        ("[1. 2.]", "Matrix([[1], [2]])", True),
        ("{1, 2}", "[2, 1]", True),
        ("Converges", "converges.", True),
        (r"So $\boxed{\sin x + C}$.", "sin(x)", True),
        (r"So $\boxed{0}$ and $\boxed{4}$.", "4", False),
        ("[1, 2]", "[2, 1]", False),
        ("15120", "15121", False),
        ("x = 1\ny = 2", "x = 1\ny = 3", False),
        ("", "", False),
        ("None", "None", False),
    ],
)
def test_two_outputs_are_compared_without_a_key(judge, a, b, same):
    assert judge.same_answer(a, b) == judge.same_answer(b, a) == same


def test_reasoning_that_gives_the_answer_away(judge):
    assert judge.states_answer("42", "Multiply: 6 * 7 = 42. Then print it in step 3.")
    assert judge.states_answer("42", "The product is 42.")
    assert not judge.states_answer("42", "Multiply 6 by 7, and print the product.")
    assert not judge.states_answer("2", "Step 2: multiply 6 by 7.")


@pytest.mark.parametrize(
    ("answer", "question", "prose", "states"),
    [
        (
            "converges",
            "Test the series.",
            "If the integral is finite, the series converges.",
            False,
        ),
        ("converges", "Test the series.", "The integral is 2, so the series converges.", True),
        ("1", "They leave 1, 2 and 3.", "We have x = 1 (mod 5). Multiply them.", False),
        ("(1, 2)", "Let v = (1, 2).", "Use the normal, which is (1, 2).", False),
        ("0", "How many are there?", "The candidates are:\n- 0, 0, 9\n- 0,", False),
        ("3", "Each pack has 3.", "She has 2 * 3 = 6, and needs 9 - 6 = 3.", True),
        ("3", "Each pack has 3.", "Therefore, she needs 3.", True),
        ("125", "The side is 5.", "If the side is 5, the volume is 5^3 = 125.", True),
    ],
)
def test_a_given_or_a_condition_gives_nothing_away(judge, answer, question, prose, states):
    assert judge.states_answer(answer, prose, question) == states


def test_no_way_into_the_judge_raises_for_an_output(judge, monkeypatch):
    check_answer("x")
    monkeypatch.setattr(formulas, "evaluate", lambda *_: [][0])
    assert not judge.same_answer("7*x + 1", "1 + 7*x")
    assert not judge.states_answer("x", "f(x) = 7*x + 1")


def test_the_command_gives_a_line_for_each_line(tmp_path, capsys):
    lines = [
        {"id": "18.01_Question_22", "output": "2⋅√7"},
        {"answer": 4, "output": "5", "program": "print(5)"},
        {"id": "mine", "answer": {"value": "1/2"}, "output": ""},
    ]
    path = tmp_path / "outputs.jsonl"
    path.write_text("\r\n".join(json.dumps(line, ensure_ascii=False) for line in lines), "utf-16")
    command(path)
    found = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [line["verdict"] for line in found] == ["correct", "wrong", "no_answer"]
    assert found[1]["literal"]
    assert "the key is 4" in found[1]["reason"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ({"answer": "4"}, "`output`"),
        ({"output": "4"}, "give an `answer`"),
        ({"output": "4", "id": "18.01_Question_99"}, "18.01_Question_99"),
        ({"output": "4", "answer": "2*("}, "Cannot read the answer"),
        ({"output": "4", "answer": "4", "figures": "a.png"}, "`figures`"),
    ],
)
def test_the_command_names_a_bad_line_and_judges_nothing(tmp_path, capsys, line, cause):
    path = tmp_path / "outputs.jsonl"
    path.write_text('{"answer": "4", "output": "4"}\n' + json.dumps(line))
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        command(path)
    assert capsys.readouterr().out == ""


def test_numbers_and_formulas_need_no_heavy_library():
    program = (
        "import sys, reams;"
        "assert reams.grade('0.5*x', 'x/2').verdict == 'correct';"
        "assert reams.grade('3.14', 'pi').verdict == 'correct';"
        "sys.exit(bool({'numpy', 'sympy', 'pydantic', 'torch'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
