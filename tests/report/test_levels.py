"""How often each statistical sentence of the report is wrong, in worlds where the truth is known.

Every repeat draws new problems and new trainings. Methods are good at different problems, and a
training's seed moves its whole score.
"""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from reproduce.analysis import pairing
from reproduce.analysis.inference.comparisons import secondary_tests
from reproduce.analysis.inference.estimates import gain, rate
from reproduce.analysis.inference.primary import Primary
from reproduce.analysis.measures.contamination import variations
from reproduce.analysis.measures.scores import scores
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results, fingerprints
from reproduce.analysis.verdicts import claims
from reproduce.config.profile import OwnMethod, PrimaryTest
from reproduce.report.frame.compose import compose
from reproduce.report.topics import contamination, threats
from reproduce.report.writing import prose
from reproduce.store.folder import read_manifest, write_manifest
from tests.synthetic_run import write_run

N, REPEATS = 120, 200
PPO, WARM = "codet5-ppo", "codet5-warm"
CONTROLS = ["resample", "codex-few-shot", "shuffled-reasoning", "self-debug"]


def is_seldom(mistakes, promised=0.05):
    """No more often than a sentence that keeps its promise would be wrong, but for 1 run in 100."""
    return sum(mistakes) <= stats.binom.ppf(0.99, len(mistakes), promised)


def is_ranked(text):
    return bool(re.search("did (better|worse)", text))


def misses(interval, truth):
    return interval is not None and not interval[0] <= truth <= interval[1]


@pytest.fixture(scope="module")
def graded_with(tmp_path_factory, graded_of):
    """Makes a graded run from each method's successes, which have a row for each seed."""
    methods = ["zero-shot", "reams", *CONTROLS, WARM, PPO]
    layout = [("mathq", N, methods), ("mathq-varied", N, ["zero-shot"])]
    made = graded_of(write_run(tmp_path_factory.mktemp("levels"), layout, seeds=(0,)))
    ends = [
        [replace(grade, solved=won, accepted=won, unsettled=()) for won in (False, True)]
        for grade in made.each("mathq", "zero-shot")
    ]

    def make(successes, tag=None):
        grades = {
            key if isinstance(key, tuple) else ("mathq", key): {
                seed: {e[0].problem.id: e[won] for e, won in zip(ends, row, strict=True)}
                for seed, row in enumerate(grid.tolist())
            }
            for key, grid in successes.items()
        }
        if tag is None:
            return replace(made, grades=grades)
        problems = {
            name: problem.model_copy(update={"tags": {tag: index // 6}})
            for index, (name, problem) in enumerate(made.problems["mathq"].items())
        }
        return replace(made, grades=grades, problems={"mathq": problems})

    return make


@pytest.fixture
def draw():
    random = np.random.default_rng(0)

    def draw(mean, seeds=1, spread=0.0, alike=1):
        """`spread` is that between trainings, and `alike` problems share their difficulty."""
        levels = np.clip(mean + random.normal(0, spread, (seeds, 1)), 0, 1)
        hardness = np.repeat(random.random(N // alike), alike)
        afresh = random.random((seeds, N))
        return np.where(random.random((seeds, N)) < 0.8, hardness, afresh) < levels

    return draw


# The two methods, how each is drawn, and the tag that tells which problems are alike.
WORLDS = {
    "one seed each": ("reams", {}, "self-debug", {}, None),
    "greedy against sampled": ("reams", {}, "resample", {"seeds": 3}, None),
    "groups": ("reams", {"alike": 6}, "self-debug", {"alike": 6}, "group"),
    "two trainings": (PPO, {"seeds": 2, "spread": 0.15}, WARM, {"seeds": 2, "spread": 0.1}, None),
    "three trainings": (PPO, {"seeds": 3, "spread": 0.1}, WARM, {"seeds": 3, "spread": 0.1}, None),
    "trainings on templates": (
        *(PPO, {"seeds": 3, "spread": 0.05, "alike": 6}),
        *(WARM, {"seeds": 3, "spread": 0.05, "alike": 6}),
        "template",
    ),
}


@pytest.fixture(params=WORLDS)
def world(request, graded_with, draw):
    """Runs an experiment in which the first method's true rate is 40% and a lead."""
    a, how_a, b, how_b, tag = WORLDS[request.param]

    def run(lead):
        graded = graded_with({a: draw(0.4 + lead, **how_a), b: draw(0.4, **how_b)}, tag)
        return graded, gain(graded, "mathq", a, b)

    return run


def test_equal_methods_are_seldom_ranked_and_their_rates_are_covered(world):
    ranked, missed = [], []
    for graded, found in (world(0) for _ in range(REPEATS)):
        ranked.append(is_ranked(prose.ranking(graded, [found])))
        assert ranked[-1] == misses(found.interval, 0) == (found.p < 0.05)
        missed.append(misses(rate(graded, "mathq", found.a).interval, 0.4))
    assert is_seldom(ranked) and is_seldom(missed)


def test_the_difference_that_is_called_detectable_is_found_and_covered(world):
    def stated(graded, found):
        results = SimpleNamespace(primary=Primary(found, found, {}), secondary=())
        return (
            int(re.search(r"about (\d+) points", threats._sample_size(graded, results, "mathq"))[1])
            / 100
        )

    lead = np.mean([stated(*world(0)) for _ in range(20)])
    if lead > 0.5:
        # So few trainings can tell only a difference that these rates have no room for.
        assert np.mean([world(0.25)[1].p < 0.05 for _ in range(20)]) < 0.5
        return
    gains = [world(lead)[1] for _ in range(REPEATS // 2)]
    assert 0.7 <= np.mean([found.p < 0.05 for found in gains]) <= 0.97
    assert is_seldom([misses(found.interval, lead) for found in gains])


def test_the_gain_of_a_second_try_is_covered(graded_with, draw):
    def interval(first):
        graded = graded_with({"zero-shot": first, "reams": first | draw(0.2)})
        return gain(graded, "mathq", "reams", "zero-shot").interval

    assert is_seldom([misses(interval(draw(0.4)), 0.6 * 0.2) for _ in range(REPEATS)])


@pytest.mark.parametrize(("before", "after"), [(0.02, 0.17), (0.45, 0.64)])
def test_a_relative_gain_is_covered(graded_with, draw, before, after):
    [claim] = (claim for claim in load_paper().claims if claim.measure == "relative gain")
    runs = (
        graded_with({WARM: draw(before, 3, before / 10), PPO: draw(after, 3, after / 10)})
        for _ in range(REPEATS // 2)
    )
    intervals = [claims._rule(graded, claim).measured.interval for graded in runs]
    assert is_seldom([misses(interval, after / before - 1) for interval in intervals])
    assert sum(interval is not None for interval in intervals) > 10


@pytest.mark.parametrize(("beyond", "false"), [(-0.001, "reproduced"), (0, "not_reproduced")])
def test_a_claim_at_the_edge_of_its_tolerance_is_seldom_misjudged(graded_with, draw, beyond, false):
    [claim] = (claim for claim in load_paper().claims if claim.id == "C1")
    tolerance = [limit / 100 for limit in claim.tolerance]
    runs = (graded_with({"reams": draw(tolerance[0] + beyond)}) for _ in range(REPEATS))
    intervals = (claims._rule(graded, claim).measured.interval for graded in runs)
    assert is_seldom([claims.decide(each, tolerance) == false for each in intervals], 0.025)


def test_reams_is_seldom_called_clearly_unlike_any_of_its_equal_controls(graded_with, draw):
    def headline():
        graded = graded_with({method: draw(0.4) for method in ("reams", *CONTROLS)})
        leads = [gain(graded, "mathq", "reams", control) for control in CONTROLS]
        return prose.ranking(graded, leads, secondary_tests(graded, (), None))

    assert is_seldom([is_ranked(headline()) for _ in range(REPEATS)])


def test_contamination_is_seldom_found_where_there_is_none(graded_with, draw):
    def headline():
        graded = graded_with({"zero-shot": draw(0.4), ("mathq-varied", "zero-shot"): draw(0.4)})
        results = SimpleNamespace(variations=variations(graded))
        return next(contamination.TOPIC.section(graded, results)).lead

    assert is_seldom([bool(re.search("raised|lowered", headline())) for _ in range(REPEATS)])


def test_equal_runs_are_seldom_told_apart_and_trainings_never(graded_with, draw):
    def run():
        graded = graded_with({"resample": draw(0.4, 3), PPO: draw(0.4, 3, 0.1)})
        return "run", pairing.RunScores(1, scores(graded), fingerprints(graded))

    tables = [pairing.pair(run(), [run()]) for _ in range(REPEATS // 2)]
    assert is_seldom([any((row.p_holm or 1) < 0.05 for row in rows) for rows in tables])
    tested = {row.method for rows in tables for row in rows if row.p or row.interval}
    assert tested == {"resample"}


def test_a_missed_retry_that_could_close_the_gap_leaves_no_winner(graded_with):
    solved = np.arange(N)[None] < 12
    graded = graded_with({"reams": solved, "resample": solved & False})
    assert gain(graded, "mathq", "reams", "resample").p < 0.001

    grades = graded.grades["mathq", "resample"][0]
    grades |= {name: replace(grades[name], missed_retry=True) for name in list(grades)[:10]}

    found = gain(graded, "mathq", "reams", "resample")
    assert found.interval[0] < 0 and found.p == pytest.approx(0.5)


@pytest.mark.parametrize("baseline", [WARM, "codet5"])
def test_one_training_gets_no_p_value_no_interval_and_no_winner(make_run, graded_of, baseline):
    arms = {baseline: 0.1, PPO: 0.9}
    manifest = read_manifest(folder := make_run([("mathq", N, [*arms])], chance=arms, seeds=(0,)))
    planned = PrimaryTest(set="mathq", a=PPO, b=baseline)
    profile = manifest.profile.model_copy(update={"primary": planned, "comparisons": (planned,)})
    write_manifest(folder, manifest.model_copy(update={"profile": profile}))
    graded = graded_of(folder)

    results = Results(graded)

    rows = (results.primary.whole, *results.gains, *results.comparisons)
    assert {(row.interval, row.p) for row in rows} == {(None, None)} and not results.secondary
    assert rate(graded, "mathq", PPO).interval is None
    said = " ".join(map(repr, compose(graded, results).blocks))
    assert "rl.seeds" in said and not is_ranked(said)
    assert not re.search(r"points? \(95% CI|p [=<] 0|as claimed", said)


def test_the_split_that_chose_the_checkpoints_gives_no_test(make_run, graded_of):
    arms = {WARM: 0.1, PPO: 0.9}
    graded = graded_of(make_run([("rl-validation", N, list(arms))], chance=arms))
    found = gain(graded, "rl-validation", PPO, WARM)
    assert (len(found.seeds), found.interval, found.p) == (3, None, None)
    assert not is_ranked(prose.ranking(graded, [found]))


@pytest.mark.parametrize(("saved", "is_tested"), [([WARM], True), ([WARM, PPO], False)])
def test_a_saved_adapter_is_tested_only_against_several_trainings(
    graded_with, draw, monkeypatch, saved, is_tested
):
    graded = graded_with({WARM: draw(0.1), PPO: draw(0.9, 3 if is_tested else 1)})
    for name in saved:
        monkeypatch.setitem(graded.run.manifest.profile.methods, name, OwnMethod(adapter="saved"))
    assert (gain(graded, "mathq", PPO, WARM).p is not None) == is_tested
