"""Public sets with other numbers, a test for contamination (docs/problems.md).

The kit holds no question text, so each problem is stored as edits to the downloaded question.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from reams.base.files import DATA
from reams.problem import Entry

# Start, end and replacement. The offsets count characters of the original question, as in a slice.
Edit = tuple[int, int, str]


def read_variants(file: str) -> Mapping[str, Mapping[str, Any]]:
    """The `edits` and the `answer`, by the original's id. Reading them needs no download."""
    return {line["id"]: line for line in map(json.loads, (DATA / file).read_bytes().splitlines())}


def varied(file: str, originals: Callable[[], list[Entry]]) -> list[Entry]:
    """The originals give the ids, categories and operations. Other tags describe only them."""
    variants = read_variants(file)
    return [
        Entry(
            replace(entry.problem, question=apply_edits(entry.problem.question, own["edits"])),
            own["answer"],
            {tag: value for tag, value in entry.tags.items() if tag == "operations"},
        )
        for entry in originals()
        if (own := variants.get(entry.problem.id))
    ]


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    # From the end, so that no edit moves the offsets of those still to come.
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
