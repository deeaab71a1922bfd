"""Whether a run is finished, and whether it may go on with these settings."""

import shlex
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from reams.base.changes import changes
from reams.base.errors import InputError
from reams.base.progress import say
from reproduce.config.job import Job
from reproduce.config.profile import Profile, with_paths
from reproduce.store.damage import without_their_records
from reproduce.store.folder import MANIFEST, PROBLEMS, RECORDS, read_run
from reproduce.store.records import Manifest
from reproduce.store.steps import own_steps
from rl_codet5.arms import Arm

# How a model is reached does not change what it writes.
FREE_SETTINGS = {"batch", "memory_gb", "key_variable", "concurrency", "retries", "timeout"}
# Another version of one of these can change a completion or a verdict midway through a run.
DECISIVE_PACKAGES = ("torch", "transformers", "peft", "trl", "sympy", "numpy", "scipy")


def is_finished(folder: Path) -> bool:
    run = read_run(folder)
    closed = {outcome.key for outcome in run.outcomes}
    steps = own_steps(run.manifest, run.problems)
    return all(key in closed for step in steps for key in step.outcome_keys()) and not (
        without_their_records(run.outcomes, run.records, folder / RECORDS)
    )


def has_begun(folder: Path) -> bool:
    """A start that failed before any work leaves nothing to resume, and fixes no setting."""
    kept = (path for path in folder.iterdir() if not path.name.startswith("."))
    return any(path.name not in (MANIFEST, PROBLEMS) for path in kept)


def fixed_settings(profile: Profile) -> dict[str, Any]:
    """The settings that a run must keep. A file may move, since its digest is kept too."""
    table = profile.model_dump(mode="json", exclude={"models": {"__all__": FREE_SETTINGS}})
    for model in table["models"].values():
        if model["server"]:
            model |= {"server": "a server", "context": None}
    return dict(with_paths(table, lambda path, _: _wherever(path)))


def with_more_steps(stored: Profile, now: Profile) -> Profile:
    """The stored profile with today's trainings, if they differ in nothing but more steps."""

    def but_steps(arm: Arm) -> object:
        settings = arm.config.model_dump(exclude={"warm": {"steps"}, "ppo": {"steps"}})
        return arm.algorithm, arm.start, arm.adapter, settings

    before, after = stored.every_arm(), now.every_arm()
    is_longer = before.keys() == after.keys() and all(
        but_steps(arm) == but_steps(after[name]) and arm.steps <= after[name].steps
        for name, arm in before.items()
    )
    return stored.model_copy(update={"rl": now.rl, "arms": now.arms}) if is_longer else stored


def fixed_inputs(manifest: Manifest) -> dict[str, Any]:
    """The problems, files and weights that a run must keep."""
    data: dict[str, str] = {}
    for name, digest in manifest.data.items():
        data[_wherever(name)] = data.get(_wherever(name), "") + digest
    return {
        "methods": {
            name: {"roles": facts.roles, "answer_gated": facts.answer_gated, "seeds": facts.seeds}
            for name, facts in manifest.methods.items()
        },
        "experiments": [
            {"set": each.set, "methods": each.methods, "problems": each.problems}
            for each in manifest.experiments
        ],
        "data": data,
        "models": {
            role: facts.model_dump(include={"revision", "precision", "served"})
            for role, facts in manifest.models.items()
        },
    }


def fixed_software(manifest: Manifest) -> dict[str, Any]:
    contained = manifest.isolation is not None and manifest.isolation.containerized
    return {"--isolation": "docker" if contained else "local"} | {
        name: manifest.packages.get(name) for name in DECISIVE_PACKAGES
    }


def note_restart(job: Job, began: Manifest, now: Manifest) -> Manifest:
    """The manifest of a run that goes on, with whatever differs on this start from its first."""
    before, software = fixed_software(began), fixed_software(now)
    fixed = ["--isolation"] if job.any_libraries else before
    refuse_changes(job.out, {name: before[name] for name in fixed}, {n: software[n] for n in fixed})
    if changed := changes(before, software):
        say(f"The run goes on with other libraries, and its report will say so: {changed}.")
    before |= began.hardware | {"commit": began.commit}
    this_start = software | now.hardware | {"commit": job.commit}
    other = {name: its or "unknown" for name, its in this_start.items() if its != before.get(name)}
    if not other or other in began.resumed_with:
        return began
    return began.model_copy(update={"resumed_with": (*began.resumed_with, other)})


def refuse_changes(folder: Path, before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Raise, naming each difference, unless a run is being resumed as it was started."""
    if changed := changes(before, now):
        raise InputError(
            f"The run in {folder.resolve().name} was started with other settings: {changed}. "
            f"`reams resume {shlex.quote(str(folder))}` finishes it on the settings stored in it, "
            "given the same files and models. Or start a new run with --out."
        )


def _wherever(name: str) -> str:
    return PurePath(name).name if PurePath(name).is_absolute() else name
