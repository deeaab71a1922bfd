"""The judge against model-labelled outputs. `missed` marks those that it is known to get wrong."""

import json
from pathlib import Path

import pytest

from reams.judge import Case
from reams.problems.published.key import mathq_answer


def test_each_labelled_output_gets_its_verdict(judge, labelled):
    answers = [line.get("answer") or mathq_answer(line["id"]) for line in labelled]
    cases = [Case(a, line["output"], None) for a, line in zip(answers, labelled, strict=True)]
    surprises = []
    for line, found in zip(labelled, judge.judge(cases), strict=True):
        verdict = "wrong" if found.verdict == "no_answer" else found.verdict
        if (verdict != line["expect"]) != line.get("missed", False):
            surprises.append((line, found.reason))
        assert found.reason
    assert surprises == []


def test_the_known_misses_are_within_the_targets(labelled):
    for expected, most in (("correct", 0.03), ("wrong", 0.005)):
        own = [line for line in labelled if line["expect"] == expected]
        assert sum("missed" in line for line in own) <= most * len(own)


@pytest.mark.parametrize("name", ["faults.jsonl", "kinds.jsonl"])
def test_each_kind_of_fault_stays_mended(verdict, name):
    """Each kind has outputs that are right, and near misses."""
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    allowed = {"correct": {"correct"}, "not correct": {"wrong", "no_answer"}}
    surprises = [
        case
        for case in map(json.loads, lines)
        if verdict(case["answer"], case["output"], program=case.get("program"))
        not in allowed[case["expect"]]
    ]
    assert surprises == []
