"""Says how long the whole run will take, from the rate that this machine has shown so far."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from reams.base.progress import duration, say, watching
from reams.models.hub import parameters_in
from reproduce.config.job import Job
from reproduce.config.profile import Profile
from reproduce.config.registry import is_replay, trained_arms, uses_policy
from reproduce.store.folder import COMPLETIONS
from reproduce.store.records import Manifest
from reproduce.store.steps import MethodRun

# Work is counted in programs written by a model of a billion weights. These rough shares are from
# the reference runs. They count only until a step of the same kind has been timed.
REASONING = 1.5  # An explanation fills more of its token limit than a program does.
POLICY_REPLY = 0.3
TRAINING_EXAMPLE = 0.4
# The rollouts of a problem share its encoding, so their number matters little.
PROBLEM_WITH_ROLLOUTS = 1.6
REPLAYED_PROGRAM = 0.05

SAY_EVERY_SECONDS = 300
# A shorter wait is not worth a line.
LEAST_SECONDS = 60
# Before this much of a step is done, the replies that are half written distort its rate.
LEAST_SHARE = 0.25


def with_forecast(
    steps: Sequence[MethodRun], manifest: Manifest, job: Job, closed: Collection[object]
) -> Iterator[MethodRun]:
    """Yield each step, and time what the caller does with it."""
    profile = manifest.profile
    # A server does not say how large its model is.
    sizes = {
        role: 1.0 if spec.server else parameters_in(job.inputs[spec.name]) / 1e9 or 1.0
        for role, spec in profile.models.items()
        if role in manifest.models
    }
    arms = trained_arms(profile, manifest.methods)
    unfinished = [s for s in steps if not all(key in closed for key in s.outcome_keys())]
    forecast = Forecast(work_of(unfinished, profile, manifest, sizes), arms)
    # A step that is resumed finds some of its replies in the cache, and would look fast.
    resumed = unfinished[:1] if (job.out / COMPLETIONS).exists() else []
    for step in steps:
        if step in unfinished and step not in resumed:
            one_stage = not manifest.methods[step.method].answer_gated and step.method not in arms
            with watching(forecast.begin(step, one_stage)):
                yield step
            forecast.end(step)
        else:
            yield step
            forecast.left.pop(step, None)


def work_of(
    steps: Sequence[MethodRun], profile: Profile, manifest: Manifest, sizes: Mapping[str, float]
) -> dict[MethodRun, float]:
    settings, arms = profile.settings, trained_arms(profile, manifest.methods)
    trained: set[tuple[str, int]] = set()

    def training(name: str | None, seed: int) -> float:
        if name not in arms or (name, seed) in trained:
            return 0
        trained.add((name, seed))
        arm = arms[name]
        is_supervised = arm.algorithm == "supervised"
        each = TRAINING_EXAMPLE if is_supervised else PROBLEM_WITH_ROLLOUTS / arm.config.ppo.samples
        return arm.steps * arm.batch * each + training(arm.start, seed)

    def work(step: MethodRun) -> float:
        facts, count = manifest.methods[step.method], len(step.problems)
        if is_replay(step.method):
            return count * REPLAYED_PROGRAM
        if uses_policy(step.method, profile):
            return (count * POLICY_REPLY + training(step.method, step.seed)) * sizes["codet5"]
        # A retry shares its first program with `zero-shot`, so it too writes about one.
        reasoning = REASONING * settings.reasoning_tokens / settings.program_tokens
        shares = {"reason": reasoning, "embed": 0}
        each = sum(sizes[role] * shares.get(role, 1) for role in facts.roles) or REPLAYED_PROGRAM
        return count * each * (settings.rounds if facts.answer_gated else 1)

    return {step: work(step) for step in steps}


class Forecast:
    def __init__(self, work: Mapping[MethodRun, float], arms: Collection[str] = ()) -> None:
        self.left, self._arms = dict(work), arms
        self._seconds: dict[str, float] = defaultdict(float)
        self._work: dict[str, float] = defaultdict(float)
        self._began = 0.0
        self._under_way = False
        self._said: float | None = None

    def begin(self, step: MethodRun, one_stage: bool) -> Callable[[float], None]:
        """Returns what to tell of the step's progress, since the first one may take an hour."""
        self._began = time.monotonic()

        def note(share: float) -> None:
            if not self._under_way and not share:
                # Importing torch and the first loading of a model do not come again.
                self._began = time.monotonic()
            self._under_way = True
            spent = time.monotonic() - self._began
            if one_stage and self._said is None and share >= LEAST_SHARE and spent >= LEAST_SECONDS:
                self._say(spent / share / self.left[step] * sum(self.left.values()) - spent)

        return note

    def end(self, step: MethodRun) -> None:
        self.add(step, time.monotonic() - self._began)
        if self._said is None or time.monotonic() - self._said >= SAY_EVERY_SECONDS:
            self._say(self.seconds_left())

    def add(self, step: MethodRun, seconds: float) -> None:
        work = self.left.pop(step)
        for kind in self._kinds(step):
            self._seconds[kind] += seconds
            self._work[kind] += work

    def seconds_left(self) -> float:
        def rate(step: MethodRun) -> float:
            kind = next(kind for kind in self._kinds(step) if self._work[kind])
            return self._seconds[kind] / self._work[kind]

        return sum(work * rate(step) for step, work in self.left.items())

    def _say(self, seconds: float) -> None:
        if seconds >= LEAST_SECONDS:
            self._said = time.monotonic()
            say(f"At this machine's rate so far, the whole run has about {duration(seconds)} left.")

    def _kinds(self, step: MethodRun) -> tuple[str, ...]:
        """What a step is like, the closest first."""
        return ("any trained policy" if step.method in self._arms else step.method, "any method")
