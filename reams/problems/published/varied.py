"""mathQ with other numbers, a test for contamination (docs/problems.md).

The kit holds no question text, so each problem is stored as edits to the downloaded question.
"""

import functools
import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from reams.base.errors import MachineryError
from reams.base.files import DATA
from reams.problem import AnswerSpec, Entry, Problem
from reams.problems.published.public import mathq

VARIED = DATA / "mathq" / "varied.jsonl"

# Start, end and replacement. The offsets count characters of the original question, as in a slice.
Edit = tuple[int, int, str]


@dataclass(frozen=True)
class Variant:
    edits: tuple[Edit, ...]
    question_sha256: str
    """Of the edited question, as UTF-8."""
    answer: AnswerSpec


@functools.cache
def read_variants() -> Mapping[str, Variant]:
    """By the original's id. Reading them needs no download."""
    return {
        line["id"]: Variant(
            tuple(map(tuple, line["edits"])), line["question_sha256"], line["answer"]
        )
        for line in map(json.loads, VARIED.read_bytes().splitlines())
    }


def mathq_varied() -> list[Entry]:
    """The originals give the ids and categories, but no tags: those describe other questions."""
    variants = read_variants()
    originals = (entry.problem for entry in mathq() if entry.problem.id in variants)
    return [_varied_entry(original, variants[original.id]) for original in originals]


def _varied_entry(original: Problem, variant: Variant) -> Entry:
    question = apply_edits(original.question, variant.edits)
    if hashlib.sha256(question.encode()).hexdigest() != variant.question_sha256:
        raise MachineryError(
            f"The edits to {original.id} in {VARIED} do not give the question that its answer "
            "is for. Install the kit again."
        )
    return Entry(replace(original, question=question), variant.answer)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    # From the end, so that no edit moves the offsets of those still to come.
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
