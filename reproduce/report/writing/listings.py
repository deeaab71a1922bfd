"""Texts that are shown as they were written, cut to fit the PDF."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

from reproduce.report.render.document import Listing

# What fits in a column of the PDF, if an example is to take under half a page.
LINE_CHARACTERS, MOST_LINES = 58, 46


def fitted(text: str, most: int) -> str:
    """The text, or as much as takes `most` lines in the PDF, with a word on what is left out."""
    lines = _lines(text)
    if len(lines) <= most:
        return text.strip("\n")
    return "\n".join([*lines[: most - 1], f"[{len(lines) - most + 1} more lines are not shown.]"])


def fitting(column: Sequence[Listing]) -> list[Listing]:
    """The longest texts give way, until the column fits."""
    for most in range(MOST_LINES, 1, -1):
        cut = [replace(listing, text=fitted(listing.text, most)) for listing in column]
        if height(cut) <= MOST_LINES:
            break
    return cut


def height(column: Sequence[Listing]) -> int:
    return sum(len(_lines(listing.text)) + 1 for listing in column)


def _lines(text: str) -> list[str]:
    wrapped = (
        textwrap.wrap(line, LINE_CHARACTERS) for line in text[:20_000].strip("\n").split("\n")
    )
    return [line for lines in wrapped for line in lines or [""]]
