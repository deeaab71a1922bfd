"""Whether a run is finished, and whether it may go on with these settings."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reams.errors import InputError
from reproduce.config.profile import Profile
from reproduce.store.folder import MANIFEST, OUTCOMES, PROBLEMS, read_lines, read_manifest
from reproduce.store.records import StoredOutcome

SHOWN_DIFFERENCES = 6
SHOWN_CHARACTERS = 80


def is_finished(folder: Path) -> bool:
    manifest = read_manifest(folder)
    closed = {outcome.key for outcome in read_lines(folder / OUTCOMES, StoredOutcome)}
    return all(
        (experiment.set, problem, method, seed) in closed
        for experiment in manifest.experiments
        for method in experiment.methods
        for seed in manifest.methods[method].seeds
        for problem in experiment.problems
    )


def has_begun(folder: Path) -> bool:
    """A start that failed before any work leaves nothing to resume, and binds no setting."""
    kept = (path for path in folder.iterdir() if not path.name.startswith("."))
    return any(path.name not in (MANIFEST, PROBLEMS) for path in kept)


def fixed_settings(profile: Profile) -> dict[str, Any]:
    """The settings that a run must keep. How a model is reached may change."""
    free = {"batch", "memory_gb", "key_variable", "concurrency", "retries", "timeout"}
    table = profile.model_dump(mode="json", exclude={"models": {"__all__": free}})
    for model in table["models"].values():
        model["server"] = model["server"] and "a server"
    return table


def refuse_changes(folder: Path, before: dict[str, Any], now: dict[str, Any]) -> None:
    """Raise, naming each difference, unless a run is being resumed as it was started."""
    if found := differences(before, now):
        more = len(found) - SHOWN_DIFFERENCES
        listed = "; ".join(found[:SHOWN_DIFFERENCES]) + (f"; and {more} more" if more > 0 else "")
        raise InputError(
            f"The run in {folder.name} was started with other settings: {listed}. "
            "Go back to those to resume it, or start a new run with --out."
        )


def differences(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return list(_differences(before, now, ""))


def _differences(before: Any, now: Any, place: str) -> Iterator[str]:
    lists = isinstance(before, list | tuple) and isinstance(now, list | tuple)
    if lists and all(isinstance(item, dict) for item in (*before, *now)):
        before, now = dict(enumerate(before)), dict(enumerate(now))
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from _differences(before.get(key), now.get(key), f"{place}.{key}")
    elif before != now:
        yield f"{place[1:]} was {_shown(before)} and is now {_shown(now)}"


def _shown(value: Any) -> str:
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "..."
