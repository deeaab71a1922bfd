"""Problems solved against what was spent on them, as each method's tries go on."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from reproduce.analysis.grades.graded_run import Grade, GradedRun


@dataclass(frozen=True)
class Point:
    """Means over problems and seeds."""

    solved: float
    tokens: float
    """Written, for a problem."""
    looks: float
    """How many of a problem's tries were checked against the key, for the method to choose by."""


@dataclass(frozen=True)
class Curve:
    """An answer-gated method's score, had it stopped after each try. Others have one point."""

    set: str
    method: str
    n: int
    points: tuple[Point, ...]


def curves(graded: GradedRun) -> tuple[Curve, ...]:
    """For the main methods, on the problems that they share."""
    set_name, methods = graded.main_methods
    if not (methods and (names := graded.shared(set_name, methods))):
        return ()
    found = []
    for method in methods:
        grades = [own[name] for own in graded.grades[set_name, method].values() for name in names]
        most, gated = max(len(grade.attempts) for grade in grades), graded.gated(method)
        points = (_after(tries, grades, gated) for tries in range(1 if gated else most, most + 1))
        found.append(Curve(set_name, method, len(names), tuple(points)))
    return tuple(found)


def _after(tries: int, grades: Sequence[Grade], gated: bool) -> Point:
    made = [grade.attempts[:tries] for grade in grades]
    return Point(
        fmean(g.solved and g.chosen in own for g, own in zip(grades, made, strict=True)),
        fmean(sum(call.tokens for record in own for call in record.calls) for own in made),
        fmean(map(len, made)) if gated else 0.0,
    )
