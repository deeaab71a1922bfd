"""Replaces what a text quotes of the public questions with pointers to them, and back.

Prompts hold whole questions, and models repeat pieces of them in comments and reasoning. A text
that quotes one becomes {"$parts": [...]}, each part its own text or [question, start, end].
"""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any

PARTS = "$parts"
# About five words. Shorter matches are the common stock of mathematical prose.
SHORTEST_QUOTE = 24


class Quotes:
    def __init__(self, questions: Mapping[str, str]) -> None:
        self._questions = questions
        # A question that is shorter than the shortest quote is looked for whole.
        self._width = min([SHORTEST_QUOTE, *filter(None, map(len, questions.values()))])
        # Methods share their prompts and replies.
        self._without_quotes = cache(self._split)

    @cached_property
    def _starts(self) -> dict[str, list[tuple[str, int]]]:
        """Where a quote may begin in the questions, by its first characters."""
        starts: dict[str, list[tuple[str, int]]] = {}
        for name, question in self._questions.items():
            for start in range(max(len(question) - SHORTEST_QUOTE, 0) + 1):
                starts.setdefault(question[start : start + self._width], []).append((name, start))
        return starts

    def remove(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.remove(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.remove(item) for item in value]
        return self._without_quotes(value) if isinstance(value, str) else value

    def _split(self, text: str) -> Any:
        parts: list[str | list[str | int]] = []
        kept, starts, width = 0, self._starts, self._width
        for place in [i for i in range(len(text)) if text[i : i + width] in starts]:
            if place >= kept and (quote := self._longest_at(text, place)):
                length, name, start = quote
                parts += [text[kept:place], [name, start, start + length]]
                kept = place + length
        return {PARTS: [*parts, text[kept:]]} if parts else text

    def _longest_at(self, text: str, place: int) -> tuple[int, str, int] | None:
        found = [
            (_shared(text[place:], self._questions[name][start:]), name, start)
            for name, start in self._starts[text[place : place + self._width]]
            if text.startswith(self._questions[name][start : start + SHORTEST_QUOTE], place)
        ]
        return max(found, default=None)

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


def _shared(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))
