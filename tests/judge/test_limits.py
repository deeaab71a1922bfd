"""Outputs that would hang, explode or run code in a careless judge."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from reams.judge import Case, comparison
from reams.problems.published.key import read_key

EXPLOSIVE = {
    "tower": "9**9**9**9",
    "factorial": "factorial(10**9)",
    "binomial": "binomial(10**400, 10**200)",
    "exponent": "1e999999999",
    "numeral": "7" * 10_000,
    "product": "*".join(["9**4000"] * 500),
    "fractions": " + ".join(f"1/{n}**500" for n in range(2, 500)),
    "brackets": "(" * 5000 + "4" + ")" * 5000,
    "unclosed": "[(" * 7000,
    "signs": "-" * 15_000 + "4",
    "powers": "x" + "^x" * 5000,
    "roots": "sqrt " * 3000 + "2",
    "latex": r"\frac{" * 2000,
    "sums": "Sum(" * 10 + "x" + ", (n, 0, oo))" * 10,
    "moduli": "9 % " * 3000 + "7",
    "ratios": "odds " + "1 to " * 3000 + "7",
    "formula": " + ".join(f"sin({n}*x)" for n in range(1000)),
    "scaled": "2*[" * 12 + "1, 2" + "]" * 12,
    "drawing": "⎛⎜⎝─╲╱_\n" * 1500,
    "lines": "x = 5\n" * 100_000,
    "words": "not " * 100_000,
}
ANSWERS = ("4", "x**2", "C1*exp(x)", "(1, 2)", "{1, 2}", "x = 1, y = 2", "converges")


@pytest.mark.parametrize("name", EXPLOSIVE)
def test_an_explosive_output_is_stopped_in_any_thread(judge, name):
    cases = [Case(answer, EXPLOSIVE[name]) for answer in ANSWERS]
    with ThreadPoolExecutor(1) as thread:
        found = thread.submit(judge.judge, cases).result()
    assert {j.verdict for j in found} <= {"wrong", "no_answer"}, [j.reason for j in found]
    assert max(len(j.reason) for j in found) < 600
    assert not judge.same_answer(EXPLOSIVE[name], "4")
    assert not judge.states_answer("4", EXPLOSIVE[name])


def test_the_reason_names_the_limit(judge):
    [found] = judge.judge([Case("4", "9**9**9**9")])
    assert "more than 4,000 digits" in found.reason


def test_an_answer_is_found_after_much_working(verdict):
    assert verdict("4", "step 1: 5\n" * 50_000 + "4") == "correct"
    assert verdict("4", "5, " * 50_000 + "\n4") == "correct"
    assert verdict("4", "9" * 5000 + "\nThe last digit is 4") == "correct"


def test_a_number_that_was_cut_is_not_an_answer(verdict):
    assert verdict("0", "1" + " " * 20_000 + "0") != "correct"


def test_code_in_an_output_or_an_answer_is_not_run(verdict, tmp_path):
    mark = tmp_path / "ran"
    code = f"__import__('pathlib').Path({str(mark)!r}).touch()"
    for output in (code, f"x + {code}", rf"\boxed{{{code}}}", f"Matrix([[{code}]])"):
        assert verdict("x + 1", output, program=code) != "correct"
    assert not mark.exists()


def test_a_crash_of_the_judge_is_not_a_wrong_answer(judge, monkeypatch):
    monkeypatch.setattr(comparison, "same_number", lambda *_: 1 / 0)
    [found] = judge.judge([Case("1/2", "0.5")])
    assert found.verdict == "unjudgeable"
    assert "ZeroDivisionError" in found.reason


def test_damaged_outputs_never_crash_it(judge, labelled):
    draw, key = random.Random(0), read_key()
    answers = [line["answer"] for line in key.values()]
    pieces = [*"()[]{},:;=+-*/^|!%.'\\\n 0", "oo", "nan", "1e400", "x", "I", "Sum(", "[]", "{}"]
    cases = []
    for line in draw.choices(labelled, k=3000):
        output = line["output"]
        for _ in range(draw.randint(1, 3)):
            at = draw.randint(0, len(output))
            output = output[:at] + draw.choice(pieces) + output[at + draw.randint(0, 4) :]
        own = line.get("answer") or key[line["id"]]["answer"]
        cases.append(Case(draw.choice((own, own, draw.choice(answers))), output, None))
        judge.same_answer(output, line["output"])
    found = zip(cases, judge.judge(cases), strict=True)
    assert [(case.output, j.reason) for case, j in found if "itself failed" in j.reason] == []


def test_threads_share_one_judge(judge, labelled):
    key = read_key()
    cases = [Case(key[c["id"]]["answer"], c["output"], None) for c in labelled[:256]]
    with ThreadPoolExecutor(4) as threads:
        together = [found for [found] in threads.map(lambda case: judge.judge([case]), cases)]
    assert together == judge.judge(cases)
