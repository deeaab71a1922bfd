import difflib
from collections import Counter, defaultdict
from itertools import combinations

import pytest

from reams.judge import Case
from reams.problem import CATEGORIES
from reams.problems.bundled import items
from reams.problems.sets import SETS, load_problems

NAMES = [name for name, each in SETS.items() if not each.sources]


@pytest.mark.parametrize("name", NAMES)
def test_each_program_derives_its_own_answer_and_no_other(name, sandbox, judge):
    entries = load_problems(name)
    executions = sandbox.run([item["program"] for item in items(name)])
    runs = list(zip(entries, executions, strict=True))
    assert {entry.problem.id: run.stderr for entry, run in runs if run.status != "ok"} == {}

    def verdicts(pairs):
        cases = [
            Case(entry.answer, run.stdout, tuple(figure.data for figure in run.figures))
            for entry, run in pairs
        ]
        judgements = zip(pairs, judge.judge(cases), strict=True)
        return {entry.problem.id: judgement for (entry, _), judgement in judgements}

    assert {id: j.reason for id, j in verdicts(runs).items() if j.verdict != "correct"} == {}
    neighbours = zip(runs, executions[1:], strict=False)
    shifted = [(entry, other) for (entry, own), other in neighbours if other.stdout != own.stdout]
    assert [id for id, j in verdicts(shifted).items() if j.verdict == "correct"] == []


def test_starter_has_two_of_each_difficulty_in_each_category():
    counts = Counter((e.problem.category, e.tags["difficulty"]) for e in load_problems("starter"))
    assert counts == {(c, level): 2 for c in CATEGORIES for level in ("easy", "medium", "hard")}


def test_dev_has_three_in_each_category():
    counts = Counter(entry.problem.category for entry in load_problems("dev"))
    assert counts == dict.fromkeys(CATEGORIES, 3)


def test_no_id_or_question_is_used_twice():
    problems = [entry.problem for name in NAMES for entry in load_problems(name)]
    assert len({p.id for p in problems}) == len({p.question for p in problems}) == len(problems)


def test_commonsense_groups_differ_by_a_word_and_in_their_answers():
    entries = load_problems("commonsense")
    assert len(entries) >= 60
    assert len({entry.tags["kind"] for entry in entries}) == 6
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.tags["group"]].append(entry)
    for first, *others in groups.values():
        assert others
        assert all(a.answer != b.answer for a, b in combinations([first, *others], 2))
        for other in others:
            words = (e.problem.question.replace(".", "").split() for e in (first, other))
            changed = [(a, b) for a, b in zip(*words, strict=True) if a != b]
            assert len(changed) == 1 or changed == [changed[0], changed[0][::-1]]


@pytest.mark.public_data
def test_no_bundled_question_is_close_to_one_of_mathq():
    theirs = [entry.problem.question.lower().split() for entry in load_problems("mathq")]
    for entry in load_problems("starter") + load_problems("dev"):
        words = entry.problem.question.lower().split()
        assert difflib.get_close_matches(words, theirs, cutoff=0.75) == []
