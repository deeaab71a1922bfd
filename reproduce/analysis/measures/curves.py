"""Problems solved against what was spent on them, as each method's tries go on."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from reproduce.analysis.grades.graded_run import Grade, GradedRun
from reproduce.analysis.inference.comparisons import cohorts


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
    """On the benchmark's largest sample, for the language models' methods that had all of it."""
    found = []
    for cohort in cohorts(graded, graded.benchmark)[:1] if graded.benchmark else ():
        for method in cohort.methods:
            if not graded.is_policy(method):
                seeds = graded.grades[cohort.set, method].values()
                grades = [by_id[name] for by_id in seeds for name in cohort.problems]
                most, gated = max(len(grade.attempts) for grade in grades), graded.gated(method)
                points = (_after(tries, grades, gated) for tries in range(1, most + 1))
                own = tuple(points) if gated else (_after(most, grades, gated),)
                found.append(Curve(cohort.set, method, len(cohort.problems), own))
    return tuple(found)


def _after(tries: int, grades: Sequence[Grade], gated: bool) -> Point:
    made = [grade.attempts[:tries] for grade in grades]
    return Point(
        fmean(g.solved and g.chosen in own for g, own in zip(grades, made, strict=True)),
        fmean(sum(call.tokens for record in own for call in record.calls) for own in made),
        fmean(map(len, made)) if gated else 0.0,
    )
