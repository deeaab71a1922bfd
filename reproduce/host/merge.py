"""Joins the shards of a run into the run that one process would have made."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reams.base.changes import changes
from reams.base.errors import InputError
from reams.base.files import whole_lines
from reproduce.store.atomic import atomic_folder
from reproduce.store.damage import COPY_AGAIN
from reproduce.store.folder import (
    COMPLETIONS,
    MANIFEST,
    OUTCOMES,
    OVERRULES,
    PLOTS,
    PROBLEMS,
    RECORDS,
    SAVES,
    TRAINING,
    Run,
    load_run,
    read_manifest,
    write_lines,
    write_manifest,
)
from reproduce.store.records import Manifest
from reproduce.store.resume import fixed_inputs, fixed_settings, fixed_software, is_finished
from reproduce.store.steps import all_steps

# Of a long list of missing shards.
MOST_NAMED = 20


def merge(folders: Sequence[Path], out: Path) -> None:
    """The shards are not changed, and `out` appears whole or not at all."""
    shards = _checked([load_run(folder) for folder in folders])
    manifest = shards[0].manifest.model_copy(
        update={
            "shard": None,
            "models": {
                role: facts.refusing(f for s in shards for f in s.manifest.models[role].refused)
                for role, facts in shards[0].manifest.models.items()
            },
            "created": min(shard.manifest.created for shard in shards),
            "resumed_with": tuple(s for shard in shards for s in shard.manifest.resumed_with),
            "merged_from": tuple(
                shard.manifest.hardware | {"commit": shard.manifest.commit or ""}
                for shard in shards
            ),
        }
    )
    if (out / MANIFEST).is_file() and read_manifest(out) == manifest:
        # Written again, since an earlier merge may have been of a damaged shard.
        _write(shards, manifest, out)
        return
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not empty. Give --out a new or empty folder.")
    with atomic_folder(out.resolve()) as folder:
        _write(shards, manifest, folder)


def _checked(runs: Sequence[Run]) -> list[Run]:
    """The runs in the order of their shards, if they are all the finished parts of one run."""
    by_index: dict[int, list[Run]] = defaultdict(list)
    for run in runs:
        if run.manifest.shard is None:
            raise InputError(f"{run.folder} is a whole run, not a shard. Leave it out.")
        by_index[run.manifest.shard.index].append(run)
        count = run.manifest.shard.count
    if unfinished := [str(run.folder) for run in runs if not is_finished(run.folder)]:
        raise InputError(f"Not finished: {', '.join(unfinished)}. `reams resume` finishes a shard.")

    identities = [_identity(run.manifest) for run in runs]
    # The stranger is the one that differs from most of the others.
    usual = max(identities, key=identities.count)
    for run, identity in zip(runs, identities, strict=True):
        if changed := changes(usual, identity):
            other = runs[identities.index(usual)].folder
            raise InputError(f"{run.folder} is a shard of another run than {other}: {changed}.")
        if any(run.folder.glob(SAVES)):
            raise InputError(f"{run.folder} has an {OVERRULES}. Move it to the merged run instead.")
        for name in (figure.png for record in run.records for figure in record.figures):
            if name and not _is_whole(run.folder / name):
                raise InputError(f"{run.folder / name} is missing or damaged. {COPY_AGAIN}.")

    faults = [
        f"Shard {index}/{count} is given twice: {' and '.join(str(run.folder) for run in same)}."
        for index, same in sorted(by_index.items())
        if len(same) > 1
    ]
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in by_index]:
        more = ", ..." * (len(missing) > MOST_NAMED)
        faults.append(f"Missing: shard {', '.join(missing[:MOST_NAMED])}{more}.")
    if faults:
        raise InputError(" ".join(faults))
    return [by_index[index][0] for index in sorted(by_index)]


def _is_whole(picture: Path) -> bool:
    return picture.is_file() and hashlib.sha256(picture.read_bytes()).hexdigest() == picture.stem


def _identity(manifest: Manifest) -> dict[str, Any]:
    assert manifest.shard
    identity = fixed_settings(manifest.profile) | {
        "shards": manifest.shard.model_dump(exclude={"index"}),
        "inputs": fixed_inputs(manifest),
        "regraded": manifest.regraded_from is not None,
    }
    return identity | fixed_software(manifest)


def _write(shards: Sequence[Run], manifest: Manifest, out: Path) -> None:
    keys = [key for step in all_steps(manifest) for key in step.outcome_keys()]
    outcomes = {outcome.key: outcome for shard in shards for outcome in shard.outcomes}
    places = {key: place for place, key in enumerate(keys)}
    records = [record for shard in shards for record in shard.records]
    records.sort(key=lambda record: (places[record.key[:4]], record.attempt))

    write_lines(out / PROBLEMS, shards[0].problems)
    write_lines(out / RECORDS, records)
    write_lines(out / OUTCOMES, (outcomes[key] for key in keys))
    with (out / COMPLETIONS).open("wb") as joined:
        for shard in shards:
            joined.writelines(whole_lines(shard.folder / COMPLETIONS))
            for name in (PLOTS, TRAINING):
                if (shard.folder / name).is_dir():
                    shutil.copytree(shard.folder / name, out / name, dirs_exist_ok=True)
    write_manifest(out, manifest)
