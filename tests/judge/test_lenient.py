"""Each lenient rule, with a near miss that even it refuses."""

import json
from pathlib import Path

import pytest

from reams.judge import grade
from reams.judge.lenient import RULES, Shown, leniency
from reams.problems.published.key import mathq_answer

SIMULATES = "import random\nprint(sum(random.random() for _ in range(99)))"
PLOT = {"kind": "plot", "draws": [{"graph": "x**2", "show": [-1, 1]}]}
PARTS = {"parts": [{"value": "3", "names": ["slope"]}, {"value": "7", "names": ["intercept"]}]}
CASES = [
    ("200", Shown("216.8", SIMULATES), "simulation", Shown("216.8")),
    ("200", Shown("201.3", SIMULATES), "simulation", Shown("260.1", SIMULATES)),
    ("12", Shown("12\n", error="NameError"), "output before a crash", Shown("13", error="")),
    ("12", Shown("12\n5\n"), "any printed value", Shown("121\n5\n")),
    ("-7", Shown("[-7.  6.]"), "any printed value", Shown("[7. 6.]")),
    ("2*x + 1", Shown("1 + 2*x\n7"), "any printed value", Shown("2*x\n7")),
    ("3/7", Shown("0.43"), "looser rounding", Shown("0.4")),
    ("pi", Shown("3.15"), "looser rounding", Shown("3.2")),
    ("15120", Shown("15119.2"), "looser rounding", Shown("15121.0")),
    ("(1, 5, 2)", Shown("[5, 2, 1]"), "another order", Shown("[5, 2, 2]")),
    ("[[1, 2], [3, 4]]", Shown("[[1, 3], [2, 4]]"), "another order", Shown("[[4, 3], [2, 1]]")),
    (PLOT, Shown("", drew=True), "any figure", Shown("x**2")),
    (PARTS, Shown("slope: 3\nintercept: 8"), "part of the answer", Shown("slope: 4")),
    ("{2, 5}", Shown("[2]"), "part of the answer", Shown("[3]")),
    ("converges", Shown("1/log(2)"), "left to the reader", Shown("It diverges: 3")),
    ("5", Shown("", "a = 2 + 3", for_a_notebook=True), "needs a person", Shown("", "a = 2 + 3")),
    (
        "5",
        Shown("n? ", error="EOFError: EOF", for_a_notebook=True),
        "needs a person",
        Shown("n? ", error="NameError", for_a_notebook=True),
    ),
    ({"unjudgeable": "A proof."}, Shown("QED"), "cannot be judged", Shown("")),
]


@pytest.mark.parametrize(("answer", "shown", "rule", "near_miss"), CASES)
def test_a_rule_accepts_what_the_judge_does_not(answer, shown, rule, near_miss):
    assert shown.error or grade(shown.output, answer).verdict != "correct"
    assert (leniency(answer, shown), leniency(answer, near_miss)) == (rule, None)


def test_the_published_answer_counts_where_the_key_was_changed():
    assert leniency("154", Shown("155"), published="155") == "the published answer"
    assert leniency("154", Shown("156"), published="155") is None
    assert {rule for _, _, rule, _ in CASES} | {"the published answer"} == RULES.keys()


def test_no_output_that_the_judge_accepts_falls_outside_the_bound(labelled):
    right = [line for line in labelled if line["expect"] == "correct" and "missed" not in line]
    for line in right[::5]:
        assert leniency(line.get("answer") or mathq_answer(line["id"]), Shown(line["output"])), line


def test_the_bound_accepts_as_many_wrong_outputs_as_the_docs_say():
    lines = Path(__file__).with_name("independent.jsonl").read_text("utf-8").splitlines()
    wrong = [line for line in map(json.loads, lines) if line["expect"] == "wrong"]
    accepted = [line for line in wrong if leniency(mathq_answer(line["id"]), Shown(line["output"]))]
    assert (len(accepted), len(wrong)) == (86, 516)
