"""Whether a run is finished, and whether it may go on with these settings."""

from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from reams.changes import changes
from reams.errors import InputError
from reproduce.config.profile import Profile, with_paths
from reproduce.store.folder import MANIFEST, OUTCOMES, PROBLEMS, read_lines, read_manifest
from reproduce.store.records import Manifest, StoredOutcome, StoredProblem
from reproduce.store.steps import own_steps

# How a model is reached does not change what it writes.
FREE_SETTINGS = {"batch", "memory_gb", "key_variable", "concurrency", "retries", "timeout"}
# Another version of one of these can change a completion or a verdict midway through a run.
DECISIVE_PACKAGES = ("torch", "transformers", "peft", "trl", "sympy", "numpy", "scipy")


def is_finished(folder: Path) -> bool:
    steps = own_steps(read_manifest(folder), read_lines(folder / PROBLEMS, StoredProblem))
    closed = {outcome.key for outcome in read_lines(folder / OUTCOMES, StoredOutcome)}
    return all(key in closed for step in steps for key in step.outcome_keys())


def has_begun(folder: Path) -> bool:
    """A start that failed before any work leaves nothing to resume, and fixes no setting."""
    kept = (path for path in folder.iterdir() if not path.name.startswith("."))
    return any(path.name not in (MANIFEST, PROBLEMS) for path in kept)


def fixed_settings(profile: Profile) -> dict[str, Any]:
    """The settings that a run must keep. A file may move, since its digest is kept too."""
    table = profile.model_dump(mode="json", exclude={"models": {"__all__": FREE_SETTINGS}})
    for model in table["models"].values():
        model["server"] = model["server"] and "a server"
    return dict(with_paths(table, lambda path, _: _wherever(path)))


def fixed_inputs(manifest: Manifest) -> dict[str, Any]:
    """The problems, files and weights that a run must keep."""
    data: dict[str, str] = {}
    for name, digest in manifest.data.items():
        data[_wherever(name)] = data.get(_wherever(name), "") + digest
    return manifest.model_dump(include={"methods", "experiments"}) | {
        "data": data,
        "models": {
            role: {"revision": facts.revision, "precision": facts.precision}
            for role, facts in manifest.models.items()
        },
    }


def fixed_software(manifest: Manifest) -> dict[str, Any]:
    contained = manifest.isolation is not None and manifest.isolation.containerized
    return {"--isolation": "docker" if contained else "local"} | {
        name: manifest.packages.get(name) for name in DECISIVE_PACKAGES
    }


def refuse_changes(folder: Path, before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Raise, naming each difference, unless a run is being resumed as it was started."""
    if changed := changes(before, now):
        raise InputError(
            f"The run in {folder.name} was started with other settings: {changed}. "
            f"`reams resume {folder}` finishes it on the settings stored in it, given the same "
            "files and libraries. Or start a new run with --out."
        )


def _wherever(name: str) -> str:
    return PurePath(name).name if PurePath(name).is_absolute() else name
