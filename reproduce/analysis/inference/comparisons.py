"""The paired tests that the profile fixed beforehand, and those that the report adds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from reproduce.analysis import statistics
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.estimates import Gain, gain
from reproduce.analysis.statistics import Interval
from reproduce.config.built_in import BUILT_IN

CONTROLS = [name for name, method in BUILT_IN.items() if method.family == "control"]
WITHOUT_A_KEY = [n for n, method in BUILT_IN.items() if method.family not in (None, "control")]


@dataclass(frozen=True)
class Rescue:
    """Of the problems that the inner method failed, those that the outer one solved."""

    rescued: int
    failed: int
    interval: Interval


@dataclass(frozen=True)
class Comparison:
    """Two methods under one seed. For a trained one that is one draw, with no interval or test."""

    set: str
    a: str
    b: str
    seed: int
    n: int
    only_a: int
    only_b: int
    difference: float
    interval: Interval | None = None
    p: float | None = None
    p_holm: float | None = None
    detectable: float | None = None
    rescue: Rescue | None = None


@dataclass(frozen=True)
class Secondary:
    question: str
    gain: Gain
    p_holm: float


def planned_gains(graded: GradedRun) -> tuple[Gain, ...]:
    pairs = dict.fromkeys((pair.a, pair.b) for pair in graded.run.manifest.profile.comparisons)
    return tuple(
        found
        for set_name in graded.sets
        for a, b in pairs
        if {a, b} <= set(graded.methods(set_name)) and (found := gain(graded, set_name, a, b))
    )


def secondary_tests(
    graded: GradedRun, gains: Iterable[Gain], primary: Gain | None
) -> tuple[Secondary, ...]:
    """One test for each pair, corrected among those that ask the same question of the same set."""
    distinct: dict[object, Gain] = {}
    for found in (*gains, *_reported_gains(graded)):
        if found.p is not None and (primary is None or found.pair != primary.pair):
            distinct.setdefault(found.pair, found)
    own = list(distinct.values())
    families = [(found.set, _question(graded, found.a, found.b)) for found in own]
    corrected = statistics.holm_within(families, [found.p for found in own])
    return tuple(
        Secondary(question, found, p or 0.0)
        for (_, question), found, p in zip(families, own, corrected, strict=True)
    )


def _reported_gains(graded: GradedRun) -> Iterator[Gain]:
    """The report speaks of these whether the profile lists them or not, so they count as tests."""
    pairs = [("reams", control) for control in CONTROLS]
    pairs += [(method, "zero-shot") for method in WITHOUT_A_KEY]
    return filter(None, (gain(graded, name, a, b) for name in graded.sets for a, b in pairs))


def comparisons(graded: GradedRun, gains: Sequence[Gain]) -> tuple[Comparison, ...]:
    """Each seed apart, for results.json. The report gives only the tests over all seeds."""
    rows = [row for found in gains for row in _by_seed(graded, found)]
    families = [(row.set, _question(graded, row.a, row.b)) for row in rows]
    corrected = statistics.holm_within(families, [row.p for row in rows])
    return tuple(replace(row, p_holm=p) for row, p in zip(rows, corrected, strict=True))


def _question(graded: GradedRun, a: str, b: str) -> str:
    """REAMS and zero-shot are in most pairs, so it is the other method that poses the question."""
    if graded.is_policy(a) or graded.is_policy(b):
        return "training"
    own = graded.run.manifest.profile.methods
    if any(name in own or name not in BUILT_IN for name in (a, b)):
        return "own"
    families = (BUILT_IN[name].family for name in (a, b))
    return next((family for family in families if family and family != "control"), "reasoning")


def _by_seed(graded: GradedRun, found: Gain) -> Iterator[Comparison]:
    n = found.n
    for seed, only_a, only_b, solved_b in zip(
        found.seeds, found.only_a, found.only_b, found.solved_b, strict=True
    ):
        row = Comparison(
            found.set, found.a, found.b, seed, n, only_a, only_b, (only_a - only_b) / n
        )
        if graded.is_trained(found.a) or graded.is_trained(found.b):
            yield row
            continue
        row = replace(row, interval=statistics.paired_interval(only_a, only_b, n))
        if not found.contained:
            detectable = statistics.detectable_difference(n, only_a + only_b)
            yield replace(row, p=statistics.mcnemar(only_a, only_b), detectable=detectable)
            continue
        if graded.contains(found.a, found.b):
            rescued, failed = only_a, n - solved_b
            row = row if only_b else replace(row, interval=statistics.clopper_pearson(only_a, n))
        else:
            rescued, failed = only_b, n - (solved_b + only_a - only_b)
        rescue = Rescue(rescued, failed, statistics.clopper_pearson(rescued, failed))
        yield replace(row, rescue=rescue)
