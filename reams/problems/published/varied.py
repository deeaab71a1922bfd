"""mathQ with other numbers, a test for contamination (docs/problems.md).

The kit holds no question text, so each problem is stored as edits to the downloaded question.
"""

import functools
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from reams.base.files import DATA
from reams.problem import AnswerSpec, Entry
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
    return [
        Entry(replace(problem, question=apply_edits(problem.question, own.edits)), own.answer)
        for problem in (entry.problem for entry in mathq())
        if (own := variants.get(problem.id))
    ]


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    # From the end, so that no edit moves the offsets of those still to come.
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
