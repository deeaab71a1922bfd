"""Intervals and tests for solved-or-not data. docs/statistics.md gives the reasons for each."""

import functools
import gc
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats
from statsmodels.stats import contingency_tables, multitest, proportion

ALPHA = 0.05
POWER = 0.8

# A variance from this many draws is good to about 2%, which no printed digit shows.
RESAMPLES = 4000

Interval = tuple[float, float]

_HAIR = 1e-6

# Gauss-Legendre nodes on (0, 1): the paired interval then agrees with R's to three decimals.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(128)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2


@functools.cache
def clopper_pearson(solved: float, n: float) -> Interval:
    """The exact interval of the paper's section 6.2. `solved` may be a mean over seeds."""
    if n == 0:
        return 0.0, 1.0
    low, high = proportion.proportion_confint(solved, n, ALPHA, method="beta")
    return float(low), float(high)


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p-value, from the problems that only one of two methods solved."""
    return float(contingency_tables.mcnemar([[0, only_a], [only_b, 0]], exact=True).pvalue)


def pooled_exact_test(a: NDArray[np.bool_], b: NDArray[np.bool_]) -> float:
    """The exact two-sided p-value for two methods, each a row a seed and a column a problem.

    If the methods are equally good on a problem, its successes fall on any of its tries alike, so
    a's share of them is hypergeometric. This is the exact form of the Cochran-Mantel-Haenszel test,
    with a stratum for each problem. With one seed each, it is `mcnemar`.
    """
    tries = len(a) + len(b)
    chances = np.ones(1)
    successes, problems = np.unique(a.sum(axis=0) + b.sum(axis=0), return_counts=True)
    for solved, count in zip(successes, problems, strict=True):
        one = stats.hypergeom.pmf(np.arange(len(a) + 1), tries, solved, len(a))
        for _ in range(count):
            chances = np.convolve(chances, one)
    observed = int(a.sum())
    return float(min(1.0, 2 * min(chances[: observed + 1].sum(), chances[observed:].sum())))


def paired_interval(only_a: float, only_b: float, n: float) -> Interval:
    """The interval on a's rate less b's, by Fay and Lumbard's melding (2021).

    It leaves out zero exactly when `mcnemar` rejects, so a table never contradicts itself.
    """
    return _lower_limit(only_a, only_b, n), 0.0 - _lower_limit(only_b, only_a, n)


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
    gain = special.betainc(wins, losses + 1, 0.5) < ALPHA / 2
    if gain:
        t = special.betaincinv(discordant, n - discordant + 1, _NODES)
    elif discordant < n:
        t = special.betaincinv(discordant + 1, n - discordant, _NODES)
    else:
        t = np.ones_like(_NODES)

    def excess(difference: float) -> float:
        b = np.clip((difference / t + 1) / 2, 0, 1)
        return float(_WEIGHTS @ special.betainc(wins, losses + 1, b)) - ALPHA / 2

    return float(optimize.brentq(excess, -1, 1))


def holm(p_values: Sequence[float]) -> list[float]:
    if not p_values:
        return []
    # statsmodels ends with a full garbage collection, which would walk all of a run's records.
    gc.freeze()
    try:
        return [float(p) for p in multitest.multipletests(p_values, ALPHA, method="holm")[1]]
    finally:
        gc.unfreeze()


def cochran_q(solved: NDArray[np.bool_]) -> tuple[float, float]:
    """Q and its p-value, from a row for each method and a column for each problem."""
    if (solved == solved[0]).all():
        return 0.0, 1.0
    test = contingency_tables.cochrans_q(solved.T.astype(int))
    return float(test.statistic), float(test.pvalue)


@functools.cache
def detectable_difference(n: int, discordant: int = 0) -> float | None:
    """The smallest true difference that `mcnemar` finds with probability POWER, if any.

    Methods that disagree more are harder to tell apart, so the default is the best case.
    """
    pairs = np.arange(n + 1)
    most_losses = stats.binom.ppf(ALPHA / 2, pairs, 0.5) - 1

    def spare_power(difference: float) -> float:
        share = max(discordant / n, difference)
        rejects = stats.binom.cdf(most_losses, pairs, (1 - difference / share) / 2)
        return float(stats.binom.pmf(pairs, n, share) @ rejects) - POWER

    if spare_power(1.0) < 0:
        return None
    return float(optimize.brentq(spare_power, 1e-9, 1.0, xtol=1e-5))


def resampled_interval(values: NDArray[np.float64], clusters: Sequence[Hashable]) -> Interval:
    """The interval on the mean of a row for each seed and a column for each problem.

    Seeds and whole clusters of problems are resampled. Percentiles of three seeds would be far
    too narrow, so the two variances go into a t interval with Welch's degrees of freedom.
    """
    mean, (error, freedom) = float(values.mean()), _standard_error(values, clusters)
    margin = float(special.stdtrit(freedom, 1 - ALPHA / 2)) * error
    return mean - margin, mean + margin


def resampled_test(values: NDArray[np.float64], clusters: Sequence[Hashable]) -> float:
    """The p-value of a mean of zero. It rejects when `resampled_interval` leaves zero out."""
    mean, (error, freedom) = abs(float(values.mean())), _standard_error(values, clusters)
    return float(2 * special.stdtr(freedom, -mean / error)) if error else float(mean == 0)


def _standard_error(
    values: NDArray[np.float64], clusters: Sequence[Hashable]
) -> tuple[float, float]:
    """With its degrees of freedom."""
    numbers = {cluster: number for number, cluster in enumerate(dict.fromkeys(clusters))}
    cluster_of = [numbers[cluster] for cluster in clusters]
    factors = (
        (values.mean(axis=1), np.ones(len(values))),
        (np.bincount(cluster_of, values.mean(axis=0)), np.bincount(cluster_of)),
    )
    variance = welch = 0.0
    for sums, sizes in factors:
        if (count := len(sums)) > 1:
            part = _bootstrap_variance(sums, sizes) * count / (count - 1)
            variance += part
            welch += part**2 / (count - 1)
    return (0.0, 1.0) if variance < 1e-20 else (variance**0.5, variance**2 / welch)


def _bootstrap_variance(sums: NDArray[Any], sizes: NDArray[Any]) -> float:
    """The variance of the mean when groups of these sums and sizes are drawn with replacement."""
    if (sizes == sizes[0]).all():
        # What endless draws would give.
        return float((sums / sizes).var() / len(sums))
    drawn = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
    return float((sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1)).var())
