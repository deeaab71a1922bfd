"""The published Codex programs, run again. They are all that there are, so nothing is sampled."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from reproduce.analysis.grades.graded_run import MATHQ, Grade, GradedRun
from reproduce.analysis.inference.estimates import PARTS
from reproduce.analysis.measures.programs import exception_of
from reproduce.store.records import StoredProblem

MANUAL = "Labelled manual (not counted)"
AUTOMATIC = "Labelled automatic"


def _automatic(problem: StoredProblem) -> bool:
    return not problem.solved_by_hand


_GROUPS: dict[str, Callable[[StoredProblem], bool]] = {
    AUTOMATIC: _automatic,
    "… zero-shot": lambda p: p.tags.get("codex_label") == "zero-shot",
    "… few-shot": lambda p: p.tags.get("codex_label") == "few-shot",
    "… question as it stands": lambda p: _automatic(p) and not p.tags.get("codex_input_edited"),
    "… question edited": lambda p: _automatic(p) and bool(p.tags.get("codex_input_edited")),
    MANUAL: lambda p: not _automatic(p),
}
_DISPUTES = {
    "simulation": "Estimates the value by simulation",
    "output before a crash": "Prints the answer, then raises an error",
    "any printed value": "Prints the answer, but not as its conclusion",
    "looser rounding": "Rounds the answer too far",
    "another order": "Gives the entries in another order",
    "any figure": "Draws a figure that differs from the key's",
    "part of the answer": "Gives only a part of what is asked",
    "left to the reader": "Gives values, and not the conclusion",
    "the published answer": "Gives the published answer, which we corrected",
    "cannot be judged": "Cannot be judged",
}


@dataclass(frozen=True)
class Tally:
    programs: int
    correct: int
    accepted: int
    """Correct, or a simulation's estimate."""
    lenient: int


@dataclass(frozen=True)
class Part:
    n: int
    """Its problems, whatever their labels."""
    automatic: Tally


@dataclass(frozen=True)
class Replay:
    method: str
    n: int
    by_label: dict[str, Tally]
    by_part: dict[str, Part]
    by_category: dict[str, Tally]
    """Of the programs labelled automatic."""
    causes: dict[str, list[str]]
    """The programs labelled automatic that the judge refuses, by cause."""
    disputed: tuple[str, ...]
    """The causes that a lenient rule forgives."""


def replays(graded: GradedRun) -> tuple[Replay, ...]:
    by_method = {method: list(graded.each(MATHQ, method)) for method in graded.replays}
    return tuple(_replay(method, grades) for method, grades in by_method.items() if grades)


def _replay(method: str, grades: list[Grade]) -> Replay:
    def automatic(categories: Iterable[str]) -> Tally:
        return _tally(
            g for g in grades if _automatic(g.problem) and g.problem.category in categories
        )

    lost = [grade for grade in grades if _automatic(grade.problem) and not grade.solved]
    sizes = {name: sum(g.problem.category in own for g in grades) for name, own in PARTS.items()}
    return Replay(
        method,
        len(grades),
        {name: _tally(g for g in grades if has(g.problem)) for name, has in _GROUPS.items()},
        {name: Part(n, automatic(PARTS[name])) for name, n in sizes.items() if n},
        {name: automatic([name]) for name in dict.fromkeys(g.problem.category for g in grades)},
        {
            cause: [grade.problem.id for grade in lost if _cause(grade) == cause]
            for cause, _ in Counter(map(_cause, lost)).most_common()
        },
        tuple(dict.fromkeys(_cause(grade) for grade in lost if grade.lenient)),
    )


def _tally(grades: Iterable[Grade]) -> Tally:
    """A program labelled manual is not read leniently, since it never counts."""
    own = list(grades)
    verdicts = Counter(grade.verdict for grade in own)
    accepted = verdicts["correct"] + verdicts["approximate"]
    lenient = max(accepted, sum(grade.lenient for grade in own))
    return Tally(len(own), verdicts["correct"], accepted, lenient)


def _cause(grade: Grade) -> str:
    record = grade.chosen
    if grade.verdict == "approximate":
        return _DISPUTES["simulation"]
    for disputed, rule in grade.disputed:
        if rule == "needs a person":
            return "Computes, and prints nothing" if disputed.status == "ok" else "Waits for input"
        return _DISPUTES[rule]
    if grade.verdict == "wrong":
        return "Gives a wrong answer"
    if record is None or record.status in (None, "ok"):
        return "Shows no answer"
    return {
        "syntax_error": "Is not valid Python 3",
        "timeout": "Runs out of time",
        "limit": "Passes a limit on size",
    }.get(str(record.status), f"Raises {exception_of(record)}")
