"""Intervals and tests for solved-or-not data. docs/statistics.md gives the reasons for each."""

import functools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # It loads each part on first use. We avoid scipy.stats, which is slow to load.
from numpy.typing import NDArray

ALPHA = 0.05
POWER = 0.8

# A variance from this many draws is good to about 2%, which no printed digit shows.
RESAMPLES = 4000

Interval = tuple[float, float]

_HAIR = 1e-6
_TINY = 1e-12

# Gauss-Legendre nodes on (0, 1): the paired interval then agrees with R's to three decimals.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(128)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2


@functools.cache
def clopper_pearson(solved: float, n: float) -> Interval:
    """The exact interval of the paper's section 6.2. `solved` may be a mean over seeds."""
    failed = n - solved
    low = scipy.special.betaincinv(solved, failed + 1, ALPHA / 2) if solved > 0 else 0
    high = scipy.special.betaincinv(solved + 1, failed, 1 - ALPHA / 2) if failed > 0 else 1
    return float(low), float(high)


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p-value, from the problems that only one of two methods solved."""
    return min(1.0, 2 * float(scipy.special.bdtr(min(only_a, only_b), only_a + only_b, 0.5)))


def pooled_exact_test(a: NDArray[np.bool_], b: NDArray[np.bool_]) -> float:
    """The exact two-sided p-value for two methods, each a row a seed and a column a problem.

    If the methods are equally good on a problem, its successes fall on any of its tries alike, so
    a's share of them is hypergeometric. This is the exact form of the Cochran-Mantel-Haenszel test,
    with a stratum for each problem. With one seed each, it is `mcnemar`.
    """
    chances = np.ones(1)
    successes, problems = np.unique(a.sum(axis=0) + b.sum(axis=0), return_counts=True)
    for solved, count in zip(successes, problems, strict=True):
        own = np.arange(len(a) + 1)
        ways = scipy.special.comb(len(a), own) * scipy.special.comb(len(b), solved - own)
        one = ways / ways.sum()
        for _ in range(count):
            chances = np.convolve(chances, one)
    observed = int(a.sum())
    return float(min(1.0, 2 * min(chances[: observed + 1].sum(), chances[observed:].sum())))


def paired_interval(only_a: float, only_b: float, n: float) -> Interval:
    """The interval on a's rate less b's, by Fay and Lumbard's melding (2021).

    It leaves out zero exactly when `mcnemar` rejects, so a table never contradicts itself.
    """
    return _lower_limit(only_a, only_b, n), 0.0 - _lower_limit(only_b, only_a, n)


@dataclass(frozen=True)
class Paired:
    """Two tries at each of `n` problems."""

    n: int
    solved_a: int
    solved_b: int
    only_a: int
    only_b: int
    difference: float
    interval: Interval | None
    p: float | None


def paired(ends: Sequence[tuple[bool, bool]]) -> Paired:
    """`ends` says for each problem whether a solved it, and whether b did."""
    n, both = len(ends), ends.count((True, True))
    a, b = ends.count((True, False)), ends.count((False, True))
    return Paired(n, both + a, both + b, a, b, (a - b) / n, paired_interval(a, b, n), mcnemar(a, b))


def pooled_interval(a: NDArray[np.bool_], b: NDArray[np.bool_]) -> Interval:
    """The interval that goes with `pooled_exact_test`. With one seed each, it is `paired_interval`.

    Seeds make a problem's difference less noisy. So the counts are scaled up, as by a survey's
    design effect, until McNemar's test on them has the pooled test's variance.
    """
    tries, n = len(a) + len(b), a.shape[1]
    only_a, only_b = (float((x & ~y).mean(axis=0).sum()) for x, y in ((a, b), (b, a)))
    if tries == 2:
        return paired_interval(only_a, only_b, n)
    solved = a.sum(axis=0) + b.sum(axis=0)
    variance = float((solved * (tries - solved)).sum()) / (tries - 1) / len(a) / len(b)
    scale = (only_a + only_b) / variance if only_a + only_b else 1.0
    low, high = paired_interval(scale * only_a, scale * only_b, scale * n)
    # The scaling is approximate. At the very edge, the exact test decides on which side zero lies.
    if pooled_exact_test(a, b) >= ALPHA:
        return min(low, -_HAIR), max(high, _HAIR)
    return (max(low, _HAIR), high) if only_a > only_b else (low, min(high, -_HAIR))


@functools.cache
def _lower_limit(wins: float, losses: float, n: float) -> float:
    """The difference is t(2b - 1): t of the problems are discordant, and b of those are wins."""
    discordant = wins + losses
    if wins == 0:
        return -clopper_pearson(discordant, n)[1]
    # The cautious limit of t is its lower one for a gain, and its upper one for a loss.
    gain = scipy.special.betainc(wins, losses + 1, 0.5) < ALPHA / 2
    if gain:
        t = scipy.special.betaincinv(discordant, n - discordant + 1, _NODES)
    elif discordant < n:
        t = scipy.special.betaincinv(discordant + 1, n - discordant, _NODES)
    else:
        t = np.ones_like(_NODES)

    def excess(difference: float) -> float:
        b = np.clip((difference / t + 1) / 2, 0, 1)
        return float(_WEIGHTS @ scipy.special.betainc(wins, losses + 1, b)) - ALPHA / 2

    return float(scipy.optimize.brentq(excess, -1, 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction, in the order of the input."""
    order = np.argsort(p_values)
    steps = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in steps[np.argsort(order)]]


def holm_within(families: Sequence[object], p_values: Sequence[float | None]) -> list[float | None]:
    """`families` gives each test's family. None stands for a pair that has no test."""
    corrected = list(p_values)
    for family in set(families):
        own = {i: p for i, p in enumerate(p_values) if families[i] == family and p is not None}
        for index, p in zip(own, holm([*own.values()]), strict=True):
            corrected[index] = p
    return corrected


@functools.cache
def detectable_difference(n: int, discordant: int = 0) -> float | None:
    """The smallest true difference that `mcnemar` finds with probability POWER, if any.

    Methods that disagree more are harder to tell apart, so the default is the best case.
    """
    # Fewer than six discordant problems can never reject.
    pairs = np.arange(6, max(n, 5) + 1)
    most_losses = np.ceil(scipy.special.bdtrik(ALPHA / 2, pairs, 0.5)) - 1

    def spare_power(difference: float) -> float:
        share = max(discordant / n, difference)
        chances = np.diff(scipy.special.bdtr(np.arange(n + 1), n, share))[5:]
        rejects = scipy.special.bdtr(most_losses, pairs, (1 - difference / share) / 2)
        return float(chances @ rejects) - POWER

    if spare_power(1.0) < 0:
        return None
    return float(scipy.optimize.brentq(spare_power, 1e-9, 1.0, xtol=1e-5))


def detectable_like(interval: Interval, n: int) -> float | None:
    """The same for the test that gave this interval, with its disagreements and its seeds."""
    best_case = detectable_difference(n)
    margins = 1 + scipy.special.ndtri(POWER) / scipy.special.ndtri(1 - ALPHA / 2)
    return best_case and min(1.0, max(best_case, margins * (interval[1] - interval[0]) / 2))


def ratio_interval(gain: Interval, base: Interval) -> Interval | None:
    """The interval on a gain as a share of a rate. It holds however their errors are correlated."""
    if base[0] <= 0:
        return None
    corners = [limit / rate for limit in gain for rate in base]
    return max(-1.0, min(corners)), max(corners)


def resampled_interval(values: NDArray[np.float64], clusters: Sequence[Hashable]) -> Interval:
    """The interval on the mean of a row for each seed and a column for each problem.

    Seeds and whole clusters of problems are resampled, and each variance is weighted by its own t
    quantile, as Banerjee (1961) does. Welch's joint degrees of freedom would reject a true null
    12% of the time with two seeds.
    """
    mean, margin = float(values.mean()), _margin(_variances(values, clusters), ALPHA)
    return mean - margin, mean + margin


def resampled_test(values: NDArray[np.float64], clusters: Sequence[Hashable]) -> float:
    """The p-value of a mean of zero. It rejects when `resampled_interval` leaves zero out."""
    mean, variances = abs(float(values.mean())), _variances(values, clusters)
    if mean < _TINY:
        return 1.0
    if _margin(variances, _TINY) <= mean:
        return 0.0
    return float(scipy.optimize.brentq(lambda alpha: _margin(variances, alpha) - mean, _TINY, 1))


def _margin(variances: Sequence[tuple[float, int]], alpha: float) -> float:
    return math.sqrt(
        sum(v * scipy.special.stdtrit(freedom, alpha / 2) ** 2 for v, freedom in variances)
    )


def _variances(
    values: NDArray[np.float64], clusters: Sequence[Hashable]
) -> list[tuple[float, int]]:
    """What the seeds and the clusters add to the mean's variance, with their degrees of freedom."""
    numbers = {cluster: number for number, cluster in enumerate(dict.fromkeys(clusters))}
    cluster_of = [numbers[cluster] for cluster in clusters]
    factors = (
        (values.mean(axis=1), np.ones(len(values))),
        (np.bincount(cluster_of, values.mean(axis=0)), np.bincount(cluster_of)),
    )
    return [
        (_bootstrap_variance(sums, sizes) * count / (count - 1), count - 1)
        for sums, sizes in factors
        if (count := len(sums)) > 1
    ]


def _bootstrap_variance(sums: NDArray[Any], sizes: NDArray[Any]) -> float:
    """The variance of the mean when groups of these sums and sizes are drawn with replacement."""
    if (sizes == sizes[0]).all():
        # What endless draws would give.
        return float((sums / sizes).var() / len(sums))
    drawn = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
    return float((sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1)).var())
