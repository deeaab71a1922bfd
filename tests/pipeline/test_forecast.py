"""The estimate of a whole run's time."""

from types import SimpleNamespace

import pytest

from reams.base.progress import duration
from reproduce.config.profile import load_profile
from reproduce.runner import forecast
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


def test_each_kind_of_step_gets_its_own_rate_once_it_has_one(clock, monkeypatch, tmp_path):
    steps = [FIRST, TRAIN, AGAIN, RETRY]
    monkeypatch.setattr(forecast, "work_of", lambda *_: dict.fromkeys(steps, 10))
    methods = dict.fromkeys(step.method for step in steps)
    manifest = SimpleNamespace(profile=load_profile("quick"), models={}, methods=methods)
    walk = forecast.with_forecast(steps, manifest, SimpleNamespace(out=tmp_path), ())
    for _, minutes in zip(walk, [10, 30], strict=False):
        clock.now += 60 * minutes
    # Three more at the first one's rate. Then a training at its own, and a retry at the mean.
    assert [text.split()[-3] for text in clock.said] == ["30", "50"]


def test_a_run_gives_its_estimate_after_its_first_step(kit, scripted, clock):
    def slowly(request):
        clock.now += 20
        return "print(0)"

    kit.model = scripted(slowly)
    kit.run(kit.profile({"a": "1", "b": "2"}, ["zero-shot", "resample"], "seeds=[0, 1, 2]"))
    assert clock.said[:1] == ["At this machine's rate so far, the run has about 2 minutes left."]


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
