"""The estimate of a whole run's time."""

from types import SimpleNamespace

import pytest

from reams.base.progress import duration, model_is_loaded, progress, watching
from reproduce.config.profile import load_profile
from reproduce.runner import forecast
from reproduce.runner.forecast import Forecast
from reproduce.store.steps import MethodRun

FIRST, RETRY, TRAIN, AGAIN = (
    MethodRun("set", method, seed, ("p",))
    for method, seed in (("zero-shot", 0), ("reams", 0), ("codet5-warm", 0), ("codet5-ppo", 1))
)


@pytest.fixture
def clock(monkeypatch):
    state = SimpleNamespace(now=0, said=[])
    monkeypatch.setattr(forecast, "time", SimpleNamespace(monotonic=lambda: state.now))
    monkeypatch.setattr(forecast, "say", state.said.append)
    return state


def test_a_long_first_step_gives_the_estimate_before_it_ends(clock):
    estimate = Forecast({FIRST: 10, RETRY: 30})
    with watching(estimate.begin(FIRST, one_stage=True)), progress("step", 100) as advance:
        clock.now += 500
        model_is_loaded()
        for _ in range(50):
            clock.now += 12
            advance(1)
    # 20 minutes for this step and 60 for the next, of which 5 had passed.
    assert clock.said == ["At this machine's rate so far, the whole run has about 75 minutes left."]


def test_each_kind_of_step_gets_its_own_rate_once_it_has_one():
    estimate = Forecast({FIRST: 10, TRAIN: 10, AGAIN: 10, RETRY: 10}, [TRAIN.method, AGAIN.method])
    estimate.add(FIRST, 100)
    assert estimate.seconds_left() == 300
    estimate.add(TRAIN, 900)
    assert estimate.seconds_left() == 900 + 500


def test_a_run_gives_its_estimate_after_its_first_step(kit, scripted, clock):
    def slowly(request):
        clock.now += 20
        return "print(0)"

    kit.model = scripted(slowly)
    kit.run(kit.profile({"a": "1", "b": "2"}, ["zero-shot", "resample"], "seeds=[0, 1, 2]"))
    assert clock.said == ["At this machine's rate so far, the whole run has about 2 minutes left."]


def test_a_length_of_time_is_rounded():
    said = [duration(seconds) for seconds in (5, 89 * 60, 2.54 * 3600, 30.2 * 3600)]
    assert said == ["1 minute", "89 minutes", "2.5 hours", "30 hours"]


def test_more_rollouts_of_the_same_problems_are_little_more_work():
    manifest = SimpleNamespace(methods={"codet5-ppo": None})

    def work(batch, samples):
        profile = load_profile("quick")
        ppo = profile.rl.ppo.model_copy(update={"batch": batch, "samples": samples})
        profile = profile.model_copy(update={"rl": profile.rl.model_copy(update={"ppo": ppo})})
        return forecast.work_of([AGAIN], profile, manifest, {"codet5": 1})[AGAIN]

    assert work(128, 16) == pytest.approx(work(32, 4))
    assert work(128, 4) > 2 * work(32, 4)
