"""The published Codex programs, run again. They are all that there are, so nothing is sampled."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from reams.problem import COURSES, MATH_TOPICS
from reproduce.analysis.grades.graded_run import MATHQ, Grade, GradedRun
from reproduce.analysis.measures.programs import cause_of, exception_of
from reproduce.store.records import StoredProblem

# The kinds of program that mathQ labels automatic.
_GROUPS: dict[str, Callable[[StoredProblem], bool]] = {
    "automatic": lambda p: True,
    "the courses": lambda p: p.category in COURSES,
    "MATH": lambda p: p.category in MATH_TOPICS,
    "zero-shot": lambda p: p.tags.get("codex_label") == "zero-shot",
    "few-shot": lambda p: p.tags.get("codex_label") == "few-shot",
    "unedited": lambda p: not p.tags.get("codex_input_edited"),
    "edited": lambda p: bool(p.tags.get("codex_input_edited")),
}


@dataclass(frozen=True)
class Tally:
    programs: int
    correct: int
    accepted: int
    """Correct, or a simulation's estimate."""
    lenient: int


@dataclass(frozen=True)
class Replay:
    method: str
    n: int
    groups: dict[str, Tally]
    causes: dict[str, list[str]]
    """The automatic programs that the judge refuses, by the lenient rule or else the failure."""


def replays(graded: GradedRun) -> tuple[Replay, ...]:
    by_method = {method: list(graded.each(MATHQ, method)) for method in graded.replays}
    return tuple(_replay(method, grades) for method, grades in by_method.items() if grades)


def _replay(method: str, grades: list[Grade]) -> Replay:
    automatic = [grade for grade in grades if not grade.problem.solved_by_hand]
    groups = {name: _tally(g for g in automatic if has(g.problem)) for name, has in _GROUPS.items()}
    groups["manual"] = _tally(grade for grade in grades if grade.problem.solved_by_hand)
    lost = {grade.problem.id: _cause(grade) for grade in automatic if not grade.solved}
    causes = {
        cause: [name for name in lost if lost[name] == cause]
        for cause, _ in Counter(lost.values()).most_common()
    }
    return Replay(method, len(grades), groups, causes)


def _tally(grades: Iterable[Grade]) -> Tally:
    """A program labelled manual is not read leniently, since it never counts."""
    own = list(grades)
    verdicts = Counter(grade.verdict for grade in own)
    accepted = verdicts["correct"] + verdicts["approximate"]
    lenient = max(accepted, sum(grade.lenient for grade in own))
    return Tally(len(own), verdicts["correct"], accepted, lenient)


def _cause(grade: Grade) -> str:
    if grade.verdict == "approximate":
        return "simulation"
    if grade.disputed:
        return grade.disputed[0][1]
    cause = cause_of(grade)
    return exception_of(grade.chosen) if grade.chosen and cause == "raised an error" else cause
