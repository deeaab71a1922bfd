"""A method's solve rate, and its gain over another, on the problems that they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from reproduce.analysis import statistics
from reproduce.analysis.ledger import Grade, Ledger
from reproduce.analysis.statistics import Interval

Solved = Callable[[Grade], bool]
STRICT: Solved = attrgetter("solved")
ACCEPTED: Solved = attrgetter("accepted")


@dataclass(frozen=True)
class Rate:
    n: int
    solved: tuple[int, ...]
    """Under each seed."""
    value: float
    interval: Interval
    missed_retries: tuple[int, ...]
    """Under each seed: problems that count as unsolved, and that a retry might have solved."""

    @property
    def at_most(self) -> float:
        return self.value + sum(self.missed_retries) / len(self.solved) / self.n


@dataclass(frozen=True)
class Gain:
    """Method `a` less method `b`."""

    set: str
    a: str
    b: str
    n: int
    seeds: tuple[int, ...]
    only_a: tuple[int, ...]
    only_b: tuple[int, ...]
    solved_b: tuple[int, ...]
    value: float
    interval: Interval
    relative: float | None
    """The gain as a share of b's rate. None where b solved nothing."""
    contained: bool
    """One of the two cannot lose to the other, by construction."""
    missed_retries: int


def rate(
    ledger: Ledger,
    set_name: str,
    method: str,
    among: Sequence[str] | None = None,
    solved: Solved = STRICT,
) -> Rate | None:
    """The mean over seeds. None where the method finished none of these problems."""
    names = _narrowed(ledger.shared(set_name, [method]), among)
    if not names:
        return None
    seeds = list(ledger.grades[set_name, method])
    wins, missed = _grids(ledger, set_name, method, seeds, names, solved)
    low = statistics.clopper_pearson(_mean_count(wins), len(names))[0]
    high = statistics.clopper_pearson(_mean_count(wins | missed), len(names))[1]
    interval = _widened((low, high), wins.astype(float), _clusters(ledger, set_name, names), 0.0)
    return Rate(len(names), _counts(wins), float(wins.mean()), interval, _counts(missed))


def gain(
    ledger: Ledger,
    set_name: str,
    a: str,
    b: str,
    among: Sequence[str] | None = None,
    solved: Solved = STRICT,
) -> Gain | None:
    """The mean over seeds. A method that has one seed meets every seed of the other."""
    names = _narrowed(ledger.shared(set_name, [a, b]), among)
    if not names:
        return None
    seeds_a, seeds_b = (list(ledger.grades[set_name, method]) for method in (a, b))
    if min(len(seeds_a), len(seeds_b)) > 1:
        seeds_a = seeds_b = [seed for seed in seeds_a if seed in seeds_b]
        if not seeds_a:
            return None
    wins_a, missed_a, wins_b, missed_b = np.broadcast_arrays(
        *_grids(ledger, set_name, a, seeds_a, names, solved),
        *_grids(ledger, set_name, b, seeds_b, names, solved),
    )
    contained = ledger.contains(a, b) or ledger.contains(b, a)

    def exact(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> Interval:
        only_a, only_b = _mean_count(first & ~second), _mean_count(second & ~first)
        if ledger.contains(a, b) and not only_b:
            return statistics.clopper_pearson(only_a, len(names))
        return statistics.paired_interval(only_a, only_b, len(names))

    bounds = exact(wins_a, wins_b | missed_b)[0], exact(wins_a | missed_a, wins_b)[1]
    differences = wins_a.astype(float) - wins_b
    floor = 0.0 if ledger.contains(a, b) else -1.0
    return Gain(
        set_name,
        a,
        b,
        len(names),
        seeds=tuple(seeds_a if len(seeds_a) >= len(seeds_b) else seeds_b),
        only_a=_counts(wins_a & ~wins_b),
        only_b=_counts(wins_b & ~wins_a),
        solved_b=_counts(wins_b),
        value=float(differences.mean()),
        interval=_widened(bounds, differences, _clusters(ledger, set_name, names), floor),
        relative=float(differences.sum() / wins_b.sum()) if wins_b.any() else None,
        contained=contained,
        missed_retries=int((missed_a | missed_b).any(axis=0).sum()),
    )


def solved_by_seed(
    ledger: Ledger, set_name: str, method: str, names: Sequence[str]
) -> NDArray[np.bool_]:
    """A row for each of the method's seeds, and a column for each of these problems."""
    return _grids(ledger, set_name, method, list(ledger.grades[set_name, method]), names, STRICT)[0]


def share(count: int, n: int) -> Rate | None:
    """A plain proportion, such as that of the problems which a method answered."""
    return Rate(n, (count,), count / n, statistics.clopper_pearson(count, n), (0,)) if n else None


def in_categories(ledger: Ledger, set_name: str, categories: Sequence[str]) -> list[str]:
    problems = ledger.problems.get(set_name, {})
    return [name for name, problem in problems.items() if problem.category in categories]


def _narrowed(names: list[str], among: Sequence[str] | None) -> list[str]:
    wanted = set(names if among is None else among)
    return [name for name in names if name in wanted]


def _grids(
    ledger: Ledger,
    set_name: str,
    method: str,
    seeds: Sequence[int],
    names: Sequence[str],
    solved: Solved,
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """What is solved and what is undecided, with a row for each seed."""
    grades = [[ledger.grades[set_name, method][seed][name] for name in names] for seed in seeds]
    wins = np.array([[solved(grade) for grade in row] for row in grades], dtype=bool)
    return wins, np.array([[grade.missed_retry for grade in row] for row in grades]) & ~wins


def _counts(grid: NDArray[np.bool_]) -> tuple[int, ...]:
    return tuple(int(count) for count in grid.sum(axis=1))


def _mean_count(grid: NDArray[np.bool_]) -> float:
    return float(grid.sum() / len(grid))


def _clusters(ledger: Ledger, set_name: str, names: Sequence[str]) -> list[object]:
    """Problems from one template stand or fall together, so they are resampled together."""
    return [ledger.problems[set_name][name].tags.get("template", (name,)) for name in names]


def _widened(
    exact: Interval, values: NDArray[np.float64], clusters: Sequence[object], floor: float
) -> Interval:
    """Seeds and templates can only widen the exact interval: they are never new problems."""
    if len(values) == 1 and len(set(clusters)) == len(clusters):
        return exact
    low, high = statistics.resampled_interval(values, clusters)
    return min(exact[0], max(low, floor)), max(exact[1], min(high, 1.0))
