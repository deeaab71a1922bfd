"""A method's solve rate, and its gain over another, on the problems that they share."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from reams.problem import COURSES, MATH_TOPICS
from reproduce.analysis import statistics
from reproduce.analysis.grades.graded_run import Grade, GradedRun
from reproduce.analysis.statistics import Interval
from rl_codet5.data.sets import VALIDATION

PARTS = {"the courses": COURSES, "MATH": MATH_TOPICS}

Grid = NDArray[np.bool_]
Resampled = tuple[NDArray[np.float64], Sequence[Hashable]]
Solved = Callable[[Grade], bool]
STRICT: Solved = attrgetter("solved")
ACCEPTED: Solved = attrgetter("accepted")
LENIENT: Solved = attrgetter("lenient")


@dataclass(frozen=True)
class Rate:
    n: int
    solved: tuple[int, ...]
    """Under each seed."""
    value: float
    interval: Interval | None
    """None for a single training, and for any on the validation split."""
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
    interval: Interval | None
    """None if either method's rate has none, but for a saved adapter that is a baseline."""
    relative: float | None
    """The gain as a share of b's rate. None where b solved nothing."""
    contained: bool
    """One of the two cannot lose to the other, by construction."""
    p: float | None
    """It rejects when `interval` leaves out zero. None with no interval, or if `contained`."""

    @property
    def pair(self) -> tuple[str, frozenset[str]]:
        """What is compared, whichever way round."""
        return self.set, frozenset((self.a, self.b))


def rate(
    graded: GradedRun,
    set_name: str,
    method: str,
    among: Sequence[str] | None = None,
    solved: Solved = STRICT,
    only_seeds: Collection[int] = (),
) -> Rate | None:
    """The mean over seeds. None where the method finished none of these problems."""
    names = _narrowed(graded.shared(set_name, [method]), among)
    if not names:
        return None
    seeds = list(graded.grades[set_name, method])
    seeds = [seed for seed in seeds if seed in only_seeds] or seeds
    wins, missed = _grids(graded, set_name, method, seeds, names, solved)
    low = statistics.clopper_pearson(_mean_count(wins), len(names))[0]
    high = statistics.clopper_pearson(_mean_count(wins | missed), len(names))[1]
    shared = _shared_noise(graded, set_name, [method], names, wins.astype(float))
    is_sample = _supports_inference(graded, set_name, {method: seeds})
    interval = _widened((low, high), shared, 0.0) if is_sample else None
    return Rate(len(names), _counts(wins), float(wins.mean()), interval, _counts(missed))


def gain(
    graded: GradedRun,
    set_name: str,
    a: str,
    b: str,
    among: Sequence[str] | None = None,
    solved: Solved = STRICT,
) -> Gain | None:
    """The mean over seeds. A method that has one seed meets every seed of the other."""
    names = _narrowed(graded.shared(set_name, [a, b]), among)
    if not names:
        return None
    seeds_a, seeds_b = (list(graded.grades[set_name, method]) for method in (a, b))
    if min(len(seeds_a), len(seeds_b)) > 1:
        seeds_a = seeds_b = [seed for seed in seeds_a if seed in seeds_b]
        if not seeds_a:
            return None
    own_a, missed_a = _grids(graded, set_name, a, seeds_a, names, solved)
    own_b, missed_b = _grids(graded, set_name, b, seeds_b, names, solved)
    wins_a, wins_b = np.broadcast_arrays(own_a, own_b)
    contained = graded.contains(a, b) or graded.contains(b, a)

    def exact(first: Grid, second: Grid) -> Interval:
        if graded.contains(a, b) and not (second & ~first).any():
            return statistics.clopper_pearson(_mean_count(first & ~second), len(names))
        return statistics.pooled_interval(first, second)

    worst, best = (own_a, own_b | missed_b), (own_a | missed_a, own_b)
    bounds = exact(*worst)[0], exact(*best)[1]
    differences = wins_a.astype(float) - wins_b
    shared = _shared_noise(graded, set_name, [a, b], names, differences)
    is_sample = _supports_inference(graded, set_name, {a: seeds_a, b: seeds_b})
    p = max(_exact_p(worst, best), statistics.resampled_test(*shared) if shared else 0.0)
    floor = 0.0 if graded.contains(a, b) else -1.0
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
        interval=_widened(bounds, shared, floor) if is_sample else None,
        relative=float(differences.sum() / wins_b.sum()) if wins_b.any() else None,
        contained=contained,
        p=p if is_sample and not contained else None,
    )


def rates_in(
    graded: GradedRun, found: Gain, among: Sequence[str] | None = None, solved: Solved = STRICT
) -> list[Rate]:
    """The two methods' rates, on just the problems and seeds of their difference."""
    names = _narrowed(graded.shared(found.set, [found.a, found.b]), among)
    rates = (rate(graded, found.set, m, names, solved, found.seeds) for m in (found.a, found.b))
    return list(filter(None, rates))


def in_parts(graded: GradedRun, set_name: str) -> dict[str, list[str]]:
    """The problems of the courses and of MATH, if the set has both."""
    parts = {name: in_categories(graded, set_name, own) for name, own in PARTS.items()}
    return parts if all(parts.values()) else {}


def in_categories(graded: GradedRun, set_name: str, categories: Sequence[str]) -> list[str]:
    problems = graded.problems.get(set_name, {})
    return [name for name, problem in problems.items() if problem.category in categories]


def _supports_inference(
    graded: GradedRun, set_name: str, seeds: Mapping[str, Sequence[int]]
) -> bool:
    """A single training does not, and nor do the problems that chose a training's checkpoint.

    A saved adapter is one training, except as the fixed baseline of an arm that has several seeds.
    """
    trainings = {method: len(own) for method, own in seeds.items() if graded.is_trained(method)}
    saved = graded.run.manifest.profile.methods
    arms = [count for method, count in trainings.items() if method not in saved]
    return not trainings or (set_name != VALIDATION and 1 not in (arms or trainings.values()))


def _exact_p(worst: tuple[Grid, Grid], best: tuple[Grid, Grid]) -> float:
    """At whichever end of the missed retries is nearer to no difference."""
    if worst[0].mean() > worst[1].mean():
        return statistics.pooled_exact_test(*worst)
    return statistics.pooled_exact_test(*best) if best[0].mean() < best[1].mean() else 1.0


def _narrowed(names: list[str], among: Sequence[str] | None) -> list[str]:
    wanted = set(names if among is None else among)
    return [name for name in names if name in wanted]


def _grids(
    graded: GradedRun,
    set_name: str,
    method: str,
    seeds: Sequence[int],
    names: Sequence[str],
    solved: Solved,
) -> tuple[Grid, Grid]:
    """What is solved and what is undecided, with a row for each seed."""
    grades = [[graded.grades[set_name, method][seed][name] for name in names] for seed in seeds]
    wins = np.array([[solved(grade) for grade in row] for row in grades], dtype=bool)
    return wins, np.array([[grade.missed_retry for grade in row] for row in grades]) & ~wins


def _counts(grid: Grid) -> tuple[int, ...]:
    return tuple(int(count) for count in grid.sum(axis=1))


def _mean_count(grid: Grid) -> float:
    return float(grid.sum() / len(grid))


def _shared_noise(
    graded: GradedRun,
    set_name: str,
    methods: Sequence[str],
    names: Sequence[str],
    values: NDArray[np.float64],
) -> Resampled | None:
    """What to resample, where outcomes share their luck. None where they are all independent.

    A problem's seeds share its difficulty, and so do the problems of one template or group. A
    training's seed decides all of its answers, but a sampling seed draws afresh for each problem.
    """
    tags = {name: graded.problems[set_name][name].tags for name in names}
    clusters = [own.get("template", own.get("group", (name,))) for name, own in tags.items()]
    if len(values) == 1 and len({*clusters}) == len(names):
        return None
    is_trained = any(map(graded.is_trained, methods))
    return values if is_trained else values.mean(axis=0, keepdims=True), clusters


def _widened(exact: Interval, shared: Resampled | None, floor: float) -> Interval:
    """Seeds and templates can only widen the exact interval: they are never new problems."""
    if shared is None:
        return exact
    low, high = statistics.resampled_interval(*shared)
    return min(exact[0], max(low, floor)), max(exact[1], min(high, 1.0))
