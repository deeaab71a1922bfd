from itertools import product

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats import multitest, proportion

from reproduce.analysis import digits, statistics


@pytest.mark.parametrize(
    ("solved", "n", "published"), [(23, 25, "74–99"), (68, 90, "65–84"), (81, 90, "82–95")]
)
def test_clopper_pearson_gives_the_papers_intervals(solved, n, published):
    assert digits.span(statistics.clopper_pearson(solved, n), n) == published


def test_clopper_pearson_reaches_the_ends():
    assert statistics.clopper_pearson(0, 1) == pytest.approx((0, 0.975))
    assert statistics.clopper_pearson(1, 1) == pytest.approx((0.025, 1))


@pytest.mark.parametrize(("n", "p"), [(15, 0.9), (25, 0.5), (265, 0.02), (265, 0.83)])
def test_clopper_pearson_covers(n, p):
    intervals = [
        statistics.clopper_pearson(k, n) for k in np.random.default_rng(0).binomial(n, p, 4000)
    ]
    assert np.mean([low <= p <= high for low, high in intervals]) >= 0.945


def test_the_intervals_and_the_correction_agree_with_statsmodels():
    for solved, n in ((0, 9), (2.5, 9), (9, 9), (239, 265)):
        expected = proportion.proportion_confint(solved, n, method="beta")
        assert statistics.clopper_pearson(solved, n) == pytest.approx(expected)
    p_values = [*np.random.default_rng(0).random(12) ** 4, 0.01, 0.01]
    expected = multitest.multipletests(p_values, method="holm")[1]
    assert statistics.holm(p_values) == pytest.approx(expected)


def test_mcnemar_is_the_sign_test():
    assert statistics.mcnemar(6, 0) == pytest.approx(2 / 64)
    assert statistics.mcnemar(3, 9) == pytest.approx(stats.binomtest(3, 12).pvalue)
    assert statistics.mcnemar(0, 0) == 1


def test_the_pooled_test_with_one_seed_each_is_mcnemars():
    a, b = np.random.default_rng(0).random((2, 1, 60)) < [[[0.6]], [[0.4]]]
    expected = statistics.mcnemar(int((a & ~b).sum()), int((b & ~a).sum()))
    assert statistics.pooled_exact_test(a, b) == pytest.approx(expected)


def test_the_pooled_test_counts_every_way_of_dealing_out_the_tries():
    tries = np.array([[1, 1, 1, 1, 0, 1, 0], [0, 0, 1, 0, 0, 1, 1], [0, 0, 0, 0, 0, 1, 0]], bool)
    totals = tries[np.array(list(product(range(3), repeat=7))), range(7)].sum(axis=1)
    expected = 2 * np.mean(totals >= tries[0].sum())
    assert 0 < expected < 1
    assert statistics.pooled_exact_test(tries[:1], tries[1:]) == pytest.approx(expected)
    assert statistics.pooled_exact_test(tries[1:], tries[:1]) == pytest.approx(expected)


def test_the_pooled_test_holds_its_level_where_problems_differ_in_difficulty():
    rng = np.random.default_rng(3)
    runs = rng.random((600, 3, 150)) < rng.beta(0.4, 1.2, 150)
    assert np.mean([statistics.pooled_exact_test(run[:1], run[1:]) < 0.05 for run in runs]) <= 0.05


def test_paired_interval_agrees_with_r():
    # exact2x2::mcnemarExactDP(x = 1, m = 14, n = 30)
    assert statistics.paired_interval(1, 13, 30) == pytest.approx((-0.6080, -0.1313), abs=5e-4)


def test_paired_interval_leaves_out_zero_exactly_when_the_test_rejects():
    for only_a in range(13):
        for only_b in range(13 - only_a):
            low, high = statistics.paired_interval(only_a, only_b, 12)
            assert -1 <= low <= (only_a - only_b) / 12 <= high <= 1
            assert (low > 0 or high < 0) == (statistics.mcnemar(only_a, only_b) < 0.05)


@pytest.mark.parametrize(("n", "a", "b"), [(26, 0.1, 0.1), (26, 0.35, 0.05), (265, 0.04, 0.01)])
def test_paired_interval_covers(n, a, b):
    draws = np.random.default_rng(1).multinomial(n, [a, b, 1 - a - b], 1000)
    intervals = [statistics.paired_interval(only_a, only_b, n) for only_a, only_b, _ in draws]
    assert np.mean([low <= a - b <= high for low, high in intervals]) >= 0.945


def test_the_pooled_interval_goes_with_the_pooled_test():
    rng = np.random.default_rng(7)
    ease = rng.beta(0.5, 1, 120)
    chance = np.array([0.15 + 0.85 * ease, ease, ease])
    truth, covered = (chance[0] - ease).mean(), []
    for run in rng.random((200, 3, 120)) < chance:
        low, high = statistics.pooled_interval(run[:1], run[1:])
        assert (low > 0) == (statistics.pooled_exact_test(run[:1], run[1:]) < 0.05)
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.94


def test_holm_keeps_the_order_of_its_input():
    assert statistics.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    assert statistics.holm([]) == []


def test_a_family_of_null_tests_seldom_rejects_once_corrected():
    families = np.random.default_rng(2).multinomial(100, [0.15, 0.15, 0.7], (200, 8))
    known = {
        (a, b): statistics.mcnemar(a, b) for a, b in {(a, b) for a, b, _ in families.reshape(-1, 3)}
    }
    raw = [[known[a, b] for a, b, _ in family] for family in families]
    assert np.mean(np.array(raw) < 0.05) <= 0.05
    assert np.mean([min(family) < 0.05 for family in raw]) > 0.1
    assert np.mean([min(statistics.holm(family)) < 0.05 for family in raw]) <= 0.05


def test_the_detectable_difference_is_found_four_times_in_five():
    n, discordant = 100, 0.3
    gap = statistics.detectable_difference(n, 30)
    shares = [(discordant + gap) / 2, (discordant - gap) / 2, 1 - discordant]
    draws = np.random.default_rng(4).multinomial(n, shares, 1000)
    assert np.mean([statistics.mcnemar(a, b) < 0.05 for a, b, _ in draws]) == pytest.approx(
        0.8, abs=0.04
    )
    assert statistics.detectable_difference(5) is None


@pytest.mark.parametrize("trainings", [2, 3])
@pytest.mark.parametrize(("seeds", "templates"), [(0.08, 0.02), (0.01, 0.15), (0.15, 0.1)])
def test_resampling_covers_when_seeds_and_templates_vary(trainings, seeds, templates):
    random = np.random.default_rng(5)
    clusters = np.repeat(np.arange(20), 8)
    covered = []
    for _ in range(1000):
        chance = 0.5 + random.normal(0, seeds, (trainings, 1))
        chance = chance + random.normal(0, templates, 20)[clusters]
        solved = (random.random(chance.shape) < chance).astype(float)
        low, high = statistics.resampled_interval(solved, clusters.tolist())
        covered.append(low <= 0.5 <= high)
    assert np.mean(covered) >= 0.945


def test_drawn_and_exact_resampling_agree():
    values = np.random.default_rng(6).random((1, 201))
    even = statistics.resampled_interval(values[:, :200], [i // 5 for i in range(200)])
    uneven = statistics.resampled_interval(values, [min(i // 5, 39) for i in range(201)])
    assert uneven == pytest.approx(even, abs=0.005)


@pytest.mark.parametrize(
    ("solved", "n", "shown"),
    [(239, 265, "90%"), (0, 265, "0%"), (1, 265, "<1%"), (264, 265, ">99%"), (2301, 5000, "46.0%")],
)
def test_no_more_digits_than_the_sample_supports(solved, n, shown):
    assert digits.percent(solved / n, n) == shown
