"""Says how long the whole run will take, from the rate that this machine has shown so far."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence

from reams.base.progress import duration, say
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

# A shorter wait is not worth a line.
LEAST_SECONDS = 60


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
    left = work_of(unfinished, profile, manifest, sizes)
    # A step that is resumed finds some of its replies in the cache, and would look fast.
    resumed = unfinished[:1] if (job.out / COMPLETIONS).exists() else []
    # The seconds and the work of the steps so far: by method, of all trainings, and of all.
    timed: dict[str, tuple[float, float]] = {}

    def kinds(step: MethodRun) -> tuple[str, str]:
        return "any training" if step.method in arms else step.method, "any method"

    def seconds_for(step: MethodRun) -> float:
        seconds, work = next(timed[kind] for kind in kinds(step) if kind in timed)
        return seconds * left[step] / work

    for step in steps:
        began = time.monotonic()
        yield step
        if (done := left.pop(step, None)) and step not in resumed:
            now = time.monotonic()
            for kind in kinds(step):
                seconds, work = timed.get(kind, (0, 0))
                timed[kind] = seconds + now - began, work + done
            if (wait := sum(map(seconds_for, left))) >= LEAST_SECONDS:
                say(f"At this machine's rate so far, the run has about {duration(wait)} left.")


def work_of(
    steps: Sequence[MethodRun], profile: Profile, manifest: Manifest, sizes: Mapping[str, float]
) -> dict[MethodRun, float]:
    arms = trained_arms(profile, manifest.methods)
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
        settings = profile.settings_of(step.method)
        # A retry shares its first program with `zero-shot`, so it too writes about one.
        reasoning = REASONING * settings.reasoning_tokens / settings.program_tokens
        shares = {"reason": reasoning, "embed": 0}
        each = sum(sizes[role] * shares.get(role, 1) for role in facts.roles) or REPLAYED_PROGRAM
        return count * each * (settings.rounds if facts.answer_gated else 1)

    return {step: work(step) for step in steps}
