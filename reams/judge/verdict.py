"""What the judge is given, and what it decides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from reams.problem import AnswerSpec

Verdict = Literal["correct", "approximate", "wrong", "no_answer", "unjudgeable"]


@dataclass(frozen=True)
class Case:
    """An output to judge: what a program that ended well printed, or a model's reply."""

    answer: AnswerSpec
    output: str
    figures: tuple[Mapping[str, Any], ...] | None = ()
    """The data of each figure that the program drew; None if figures were not captured."""
    program: str | None = None
    """Read, never run: it shows a simulation, and a program that only prints a literal."""
    question: str = ""
    """The question, or the whole prompt. It shows givens, echoes, and thoughts that it opened."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    final: str | None = None
    """The final answer as it is shown to a person: on one line, and shortened if it is long."""
    literal: bool = False
    """The program computes nothing, and only prints a literal."""
    rivals: int = 0
    """How many other values the output offered as its answer before the one that was judged."""
