"""Replaces what a text quotes of the public questions with pointers to them, and back.

Prompts hold whole questions, and models repeat pieces of them in comments and reasoning. A text
that quotes one becomes {"$parts": [...]}, each part its own text or [question, start, end].
"""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

PARTS = "$parts"
# About five words. Shorter matches are the common stock of mathematical prose.
SHORTEST_QUOTE = 24


class Quotes:
    def __init__(self, questions: Mapping[str, str]) -> None:
        self._questions = questions

    @cached_property
    def _starts(self) -> dict[str, list[tuple[str, int]]]:
        """Where each piece stands in the questions. Only `remove` searches."""
        starts: dict[str, list[tuple[str, int]]] = {}
        for name, question in self._questions.items():
            for start in range(max(len(question) - SHORTEST_QUOTE, 0) + 1):
                piece = question[start : start + SHORTEST_QUOTE]
                starts.setdefault(piece, []).append((name, start))
        return starts

    @cached_property
    def _widths(self) -> list[int]:
        # A question that is shorter than the shortest quote is looked for whole.
        return sorted({len(piece) for piece in self._starts if piece}, reverse=True)

    def remove(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.remove(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.remove(item) for item in value]
        if not isinstance(value, str):
            return value
        parts: list[str | list[str | int]] = []
        kept = place = 0
        while place < len(value):
            if quote := self._longest_at(value, place):
                length, name, start = quote
                parts += [value[kept:place], [name, start, start + length]]
                kept = place = place + length
            else:
                place += 1
        return {PARTS: [*parts, value[kept:]]} if parts else value

    def masked(self, text: str) -> str:
        """For a reader, with a mark in place of each quote. No word is cut in two."""
        found = self.remove(text)
        parts = found[PARTS] if isinstance(found, dict) else [text]
        shown = ""
        for part, after in zip(parts, [*parts[1:], ""], strict=True):
            if isinstance(part, str):
                shown += part
                continue
            quote = self._questions[part[0]][part[1] : part[2]]
            head = re.match(r"\w{0,12}\s*" if shown[-1:].isalnum() else r"\s*", quote)
            tail = re.search(r"\s*\w{0,12}\Z" if after[:1].isalnum() else r"\s*\Z", quote)
            assert head and tail
            shown += f"{head[0]}[…]{tail[0]}"
        return shown

    def restore(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.restore(item) for item in value]
        if not isinstance(value, dict):
            return value
        if PARTS not in value:
            return {key: self.restore(item) for key, item in value.items()}
        return "".join(
            part if isinstance(part, str) else self._questions[part[0]][part[1] : part[2]]
            for part in value[PARTS]
        )

    def _longest_at(self, text: str, place: int) -> tuple[int, str, int] | None:
        found = [
            (_shared(text[place:], self._questions[name][start:]), name, start)
            for width in self._widths
            for name, start in self._starts.get(text[place : place + width], ())
        ]
        return max(found, default=None)


def _shared(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))
