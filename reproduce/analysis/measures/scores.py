"""The score of every method, on every set, under every seed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reams.methods.programs import CRASHES
from reproduce.analysis.grades.graded_run import Grade, GradedRun
from reproduce.analysis.statistics import Interval, clopper_pearson

SOLVED, FAILED, NOT_RUN = "1", "0", "-"


@dataclass(frozen=True)
class Count:
    solved: int
    n: int
    interval: Interval


@dataclass(frozen=True)
class Score:
    set: str
    method: str
    seed: int
    solved: int
    n: int
    interval: Interval
    by_category: dict[str, Count]
    answer_gated: bool
    models: tuple[str, ...]
    verdicts: dict[str, int]
    missed_retries: int
    """The true count lies between `solved` and `solved` plus this."""
    marks: str
    """A character for each of the set's problems, in order, so that two runs can be paired."""
    lenient: int | None = None
    """How many are solved by the lenient rules. Files of the first release do not say."""
    trained: bool = False
    """It is one draw of a training. Files of the first two releases do not say."""
    crashed: float | None = None
    """The share of its programs that crashed. None if it ran none."""


def scores(graded: GradedRun, lenient: bool = True) -> tuple[Score, ...]:
    """The lenient counts take most of the time."""
    return tuple(
        _score(graded, set_name, method, seed, lenient)
        for (set_name, method), by_seed in graded.grades.items()
        for seed in by_seed
    )


def _score(graded: GradedRun, set_name: str, method: str, seed: int, lenient: bool) -> Score:
    grades, categories = graded.grades[set_name, method][seed], defaultdict(list)
    for grade in grades.values():
        categories[grade.problem.category].append(grade)
    whole = _count(list(grades.values()))
    return Score(
        set_name,
        method,
        seed,
        whole.solved,
        whole.n,
        whole.interval,
        {category: _count(part) for category, part in categories.items()},
        graded.gated(method),
        graded.models(method),
        dict(sorted(Counter(grade.verdict for grade in grades.values()).items())),
        sum(grade.missed_retry for grade in grades.values()),
        "".join(
            NOT_RUN if name not in grades else SOLVED if grades[name].solved else FAILED
            for name in graded.problems[set_name]
        ),
        sum(grade.lenient for grade in grades.values()) if lenient else None,
        graded.is_trained(method),
        crashed(grades.values()),
    )


def crashed(grades: Iterable[Grade]) -> float | None:
    """Of all the programs that were tried, the share that did not parse or raised an error."""
    ends = [record.status for grade in grades for record in grade.attempts if record.status]
    return sum(status in CRASHES for status in ends) / len(ends) if ends else None


def _count(grades: Sequence[Grade]) -> Count:
    solved, n = sum(grade.solved for grade in grades), len(grades)
    at_most = solved + sum(grade.missed_retry for grade in grades)
    return Count(solved, n, (clopper_pearson(solved, n)[0], clopper_pearson(at_most, n)[1]))
