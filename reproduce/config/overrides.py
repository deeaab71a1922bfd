"""How --problems, --methods, --limit, --model and --field change a profile."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from reams.base.errors import InputError
from reams.problems.readers.names import check_roles
from reams.problems.readers.settings import FileSettings
from reproduce.config.profile import SET_NAMES, Override, PlannedExperiment, Profile, located_set
from reproduce.config.registry import check_name, is_replay

Table = TypeVar("Table", bound=FileSettings)


def model_overrides(choices: Sequence[str]) -> list[Override]:
    """Turn each ROLE=NAME, ROLE=NAME@REVISION or ROLE=NAME@URL into the table that it means."""
    overrides: list[Override] = []
    for choice in choices:
        role, _, model = choice.partition("=")
        if not role or not model:
            raise InputError(f"--model takes ROLE=NAME, such as reason=./my-model, not {choice!r}.")
        name, _, place = (model, "", "") if Path(model).is_dir() else model.partition("@")
        table = {"name": name} | (
            {"server" if "://" in place else "revision": place} if place else {}
        )
        overrides.append({"models": {role: table}})
    return overrides


def narrowed(
    profile: Profile, problems: str | None, methods: str | None, limit: int | None
) -> Profile:
    experiments = list(profile.experiments)
    if problems is not None:
        # All of the set that was asked for, with the methods of the main experiment.
        name, first = located_set(problems, Path.cwd()), experiments[0]
        experiments = [PlannedExperiment(set=name, methods=first.methods, samples=first.samples)]
    if methods is not None:
        given = (name.strip() for name in methods.split(",") if name.strip())
        names = list(dict.fromkeys(profile.expanded(given)))
        if not names:
            raise InputError(
                "--methods takes names with commas between them, such as reams,resample."
            )
        for name in names:
            check_name(name, profile)
        experiments = _only(experiments, names, free=problems is None)
    if limit is not None:
        experiments = [
            e.model_copy(update={"limit": min(limit, e.limit or limit)}) for e in experiments
        ]
    return profile.model_copy(update={"experiments": tuple(experiments)})


def with_file_settings(
    profile: Profile, fields: Mapping[str, str], skip_unreadable: bool
) -> Profile:
    """Skipping is for all the user's files. Fields are for those scored, or else for training's."""
    check_roles(fields)
    scores_a_file = any(e.set not in SET_NAMES for e in profile.experiments)
    trains_on_a_file = any(arm.config.data.file for arm in profile.every_arm().values())
    if fields and not (scores_a_file or trains_on_a_file):
        raise InputError(
            "--field is for a file of your own, and this run reads none. Name one with "
            "--problems FILE or --set rl.data.file=FILE."
        )

    def changed(table: Table, names: Mapping[str, str]) -> Table:
        skip = table.skip_unreadable or skip_unreadable
        return table.model_copy(
            update={"skip_unreadable": skip, "fields": {**table.fields, **names}}
        )

    experiments = tuple(
        e if e.set in SET_NAMES else changed(e, fields) for e in profile.experiments
    )
    rl = profile.rl
    if trains_on_a_file:
        rl = rl.model_copy(update={"data": changed(rl.data, {} if scores_a_file else fields)})
    return profile.model_copy(update={"experiments": experiments, "rl": rl})


def _only(
    experiments: Sequence[PlannedExperiment], names: Sequence[str], free: bool
) -> list[PlannedExperiment]:
    """Each method keeps its experiments. One that had none runs wherever `zero-shot` does."""
    new = [name for name in names if not any(name in e.methods for e in experiments)]
    replays = tuple(name for name in new if is_replay(name) and free)
    hosts = [e for e in experiments if "zero-shot" in e.methods] or experiments[:1]
    placed = [
        (
            e,
            tuple(
                n for n in names if n in e.methods or (n in new and n not in replays and e in hosts)
            ),
        )
        for e in experiments
    ]
    certain = {name for e, kept in placed if not e.optional for name in kept}
    return [
        # What was asked for by name is never left out in silence.
        e.model_copy(update={"methods": kept, "optional": e.optional and certain >= set(kept)})
        for e, kept in placed
        if kept
    ] + ([PlannedExperiment(set="mathq", methods=replays)] if replays else [])
