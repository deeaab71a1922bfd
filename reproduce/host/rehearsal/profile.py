"""Turns a profile into its rehearsal: the same steps, each cut short, on random weights."""

from pathlib import Path
from typing import Any

from reams.base.errors import InputError
from reams.base.progress import say
from reams.models.gpu import find_gpu
from reams.models.spec import ModelSpec
from reproduce.config.profile import Profile
from reproduce.config.registry import trained_arms
from reproduce.config.rehearsal import SHORT_LIMITS, Rehearsal
from reproduce.host.planning.plan import Plan, make_plan
from reproduce.host.rehearsal.random_weights import random_model
from rl_codet5.arms import lineage
from rl_codet5.config import TrainingSettings

WEIGHTS = "random-weights"
PROBLEMS = 2
# The second step is the first to meet the optimizer's state.
TRAINING_STEPS = 2
GENERATED_PROBLEMS = 260


def rehearsal_of(profile: Profile, out: Path) -> Profile:
    """The weights are written beside `out`, where a cluster's job can write too."""
    if profile.rehearsal:
        raise InputError(f"The profile {profile.name} is a rehearsal already.")
    say("A rehearsal: the weights are random, and replies are cut off on purpose.")
    plan = make_plan(profile)
    has_gpu = find_gpu() is not None
    table = profile.model_dump(mode="json")
    look_alikes = []
    for role, spec in plan.models.items():
        on_gpu = has_gpu and spec.device == "cuda"
        folder, alike = random_model(
            spec, role, on_gpu or spec.is_8_bit_on_a_cpu, out.resolve().parent / WEIGHTS
        )
        table["models"][role] = _with_weights(spec, folder, on_gpu)
        look_alikes += [spec.name] * alike

    adapters = {name for name, method in profile.methods.items() if method.adapter}
    arms = trained_arms(profile, plan.manifest.methods)
    adapters |= {name for name in arms if arms[lineage(name, arms)[0]].adapter}
    if left_out := sorted(adapters & plan.manifest.methods.keys()):
        say(f"A saved adapter needs its real model, so this leaves out {', '.join(left_out)}.")
    table["experiments"] = [
        experiment | {"methods": methods, "limit": min(experiment["limit"] or PROBLEMS, PROBLEMS)}
        for experiment in table["experiments"]
        if (methods := [name for name in experiment["methods"] if name not in adapters])
    ]
    if not table["experiments"]:
        raise InputError("Nothing is left to rehearse. Try the real run, with --limit.")
    trains_on_gpu = table["models"].get("codet5", {}).get("device") == "cuda"
    table["rl"] = _short_training(profile.rl, trains_on_gpu) | {"seeds": profile.rl.seeds[:1]}
    table["arms"] = {
        # Each member of a sweep becomes an arm, with all of its settings cut short.
        member: own.model_dump(mode="json")
        | {"rl": _short_training(arms[member].config, trains_on_gpu)}
        for name, own in profile.arms.items()
        for member in profile.expanded([name])
        if member in arms
    }
    table["comparisons"] = [
        p for p in table["comparisons"] if {*p.values()} <= plan.manifest.methods.keys()
    ]
    table["settings"] |= SHORT_LIMITS
    table["seeds"] = table["seeds"][:1]
    table["rehearsal"] = _real_run(plan, tuple(dict.fromkeys(look_alikes)))
    return Profile.model_validate(table)


def _with_weights(spec: ModelSpec, folder: Path, on_gpu: bool) -> dict[str, Any]:
    if spec.server:
        return {"name": str(folder), "chat": spec.chat}
    table = spec.model_dump(mode="json") | {"name": str(folder), "revision": None, "adapter": None}
    if spec.device == "cuda" and not on_gpu:
        table |= {"device": "cpu", "engine": "generate"}
    return table


def _short_training(rl: TrainingSettings, real_batches: bool) -> dict[str, Any]:
    """On a GPU the batches stay as they are, since they decide the memory and the time."""
    table = rl.model_dump(mode="json", exclude={"seeds", "trackers"})
    table["data"]["generated"] = min(rl.data.generated, GENERATED_PROBLEMS)
    table["data"]["validation"] = min(rl.data.validation, PROBLEMS * rl.processes)
    table["warm"]["steps"] = table["ppo"]["steps"] = TRAINING_STEPS
    # Random weights earn one reward throughout, and no group would be left to train on.
    table["select"] = "all" if isinstance(rl.select, str) else table["select"]
    if not real_batches:
        table["warm"]["batch"] = PROBLEMS * rl.processes
        table["ppo"]["batch"] = PROBLEMS * rl.processes * rl.ppo.samples
        table["ppo"]["minibatch"] = rl.processes * max(rl.ppo.samples, 2)
    return table


def _real_run(plan: Plan, look_alikes: tuple[str, ...]) -> Rehearsal:
    repeats: dict[str, dict[str, float]] = {}
    for experiment in plan.manifest.experiments:
        times = max(len(experiment.problems) / PROBLEMS, 1)
        for name in experiment.methods:
            repeats.setdefault(experiment.set, {})[name] = times * len(
                plan.manifest.methods[name].seeds
            )
    seeds, arms = plan.located.rl.seeds, trained_arms(plan.located, plan.manifest.methods)
    return Rehearsal(
        look_alikes=look_alikes,
        token_limits={name: getattr(plan.located.settings, name) for name in SHORT_LIMITS},
        repeats=repeats,
        training_steps={name: arm.steps * len(seeds) for name, arm in arms.items()},
    )
