"""How `mathq-varied` is stored and loaded. Its derivations are run in test_key.py."""

import hashlib
import re
from collections import Counter

import pytest

from reams.base.files import DATA
from reams.problem import CATEGORIES
from reams.problems.published import varied
from reams.problems.published.key import read_key
from reams.problems.published.public import mathq_category
from reams.problems.sets import load_problems, sources_of

KEY, VARIANTS = read_key(), varied.read_variants("mathq/varied.jsonl")
NUMBER = re.compile(r"\d+(?:\.\d+)?")
# The fields of an answer that hold the problem's numbers. A name may too, as in `C(19, 10)`.
VALUES = ("value", "graph", "slope", "levels", "point", "conditions")


def form(answer):
    """The answer without its values."""
    if isinstance(answer, list):
        return [form(each) for each in answer]
    if isinstance(answer, dict):
        return {field: None if field in VALUES else form(each) for field, each in answer.items()}
    return NUMBER.sub("#", answer) if isinstance(answer, str) else answer


def test_every_category_has_its_share():
    whole, chosen = (Counter(map(mathq_category, names)) for names in (KEY, VARIANTS))
    assert len(VARIANTS) == len((DATA / "mathq/varied.jsonl").read_bytes().splitlines()) == 123
    for category in CATEGORIES:
        assert 0.4 <= chosen[category] / whole[category] <= 0.5, category


def test_only_sound_problems_are_varied():
    for name in VARIANTS:
        assert not {"fault", "duplicate_of"} & KEY[name].keys(), name
        assert "unjudgeable" not in KEY[name]["answer"], name


def test_an_answer_keeps_its_kind_names_and_tolerances():
    for name, variant in VARIANTS.items():
        assert form(variant["answer"]) == form(KEY[name]["answer"]), name


def test_edits_hold_no_words():
    for name, variant in VARIANTS.items():
        assert variant["edits"], name
        assert all(NUMBER.fullmatch(replacement) for _, _, replacement in variant["edits"]), name


def test_offsets_count_characters_of_the_original():
    assert varied.apply_edits("√2 + 30 − 4", [(1, 2, "200"), (5, 7, "5")]) == "√200 + 5 − 4"


@pytest.mark.public_data
def test_each_question_has_its_hash_and_differs_from_the_original_in_numbers_alone():
    originals = {entry.problem.id: entry.problem for entry in load_problems("mathq")}
    entries = load_problems("mathq-varied")
    assert sorted(entry.problem.id for entry in entries) == sorted(VARIANTS)
    assert sources_of(["mathq-varied"]) == ["mathq"]
    for entry in entries:
        problem = entry.problem
        original, variant = originals[problem.id], VARIANTS[problem.id]
        assert hashlib.sha256(problem.question.encode()).hexdigest() == variant["question_sha256"]
        assert problem.question != original.question
        assert NUMBER.split(problem.question) == NUMBER.split(original.question)
        assert problem.category == original.category
        assert (entry.answer, entry.tags) == (variant["answer"], {})
