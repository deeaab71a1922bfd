"""How far to trust a method's own word, given without the key, that its answer is confirmed."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from reproduce.analysis import statistics
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.estimates import Rate, rate
from reproduce.analysis.statistics import Interval


@dataclass(frozen=True)
class Confirmation:
    set: str
    method: str
    coverage: Rate
    """The problems with a confirmed answer."""
    right: tuple[int, ...]
    """Under each seed, how many of those were solved."""
    precision: float | None
    interval: Interval | None
    """Of the precision, for one seed's number of confirmed answers. Seeds are no new problems."""


def confirmations(graded: GradedRun) -> Iterator[Confirmation]:
    for set_name, method in graded.grades:
        if all(grade.confirmed is None for grade in graded.every(set_name, method)):
            continue
        coverage = rate(graded, set_name, method, solved=lambda g: bool(g.confirmed))
        right = rate(graded, set_name, method, solved=lambda g: bool(g.confirmed) and g.solved)
        if coverage is None or right is None:
            continue
        precision = interval = None
        if coverage.value:
            precision, n = right.value / coverage.value, max(1, round(fmean(coverage.solved)))
            interval = statistics.clopper_pearson(precision * n, n)
        yield Confirmation(set_name, method, coverage, right.solved, precision, interval)
