"""A problem, and the answer that is kept apart from it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

# An answer as it is stored: plain, SymPy or LaTeX text, or a typed entry (docs/judge.md).
AnswerSpec = str | Mapping[str, Any]

COURSES = ("18.01", "18.02", "18.03", "18.05", "18.06", "6.042", "COMS3251")
MATH_TOPICS = (
    "Prealgebra",
    "Algebra",
    "Number Theory",
    "Counting and Probability",
    "Intermediate Algebra",
    "Precalculus",
)
CATEGORIES = COURSES + MATH_TOPICS


@dataclass(frozen=True)
class Problem:
    """All that a method sees. It holds no answer, so none can reach a prompt."""

    id: str
    question: str
    category: str = ""
    level: int | None = field(default=None, compare=False)
    """Its difficulty, where its set numbers that, as MATH does from 1 to 5."""


def level_in(tags: Mapping[str, object]) -> int | None:
    number = re.search(r"[0-9]{1,9}", str(tags.get("level", tags.get("difficulty"))))
    return int(number[0]) if number else None


@dataclass(frozen=True)
class Entry:
    """A problem with what only the judge and the report may see."""

    problem: Problem
    answer: AnswerSpec
    tags: Mapping[str, str | int | bool] = field(default_factory=dict)
    """Facts for the report to split scores by (docs/problems.md)."""
    published_program: str | None = None
    """Codex's program for a mathQ problem, which only the replay runs."""
