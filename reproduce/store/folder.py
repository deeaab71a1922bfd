"""The files of a run's folder."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from reams.base.config_table import first_fault
from reams.base.errors import InputError
from reams.base.files import KIT, whole_lines, write_atomically
from reproduce.store import damage
from reproduce.store.migrations import migrated
from reproduce.store.records import FORMAT, Manifest, Record, Stored, StoredOutcome, StoredProblem

# The finished runs that come with the kit.
REFERENCES = KIT / "results"

MANIFEST = "manifest.json"
PROBLEMS = "problems.jsonl"
RECORDS = "records.jsonl"
OUTCOMES = "outcomes.jsonl"
COMPLETIONS = "completions.jsonl"
OVERRULES, SAVES = "overrules.toml", "overrules*.toml"
REHEARSAL = "rehearsal.json"
PLOTS = "plots"
TRAINING = "training"
# What else the report reads.
BESIDE_THE_RECORDS = (SAVES, f"{TRAINING}/*/*/log.jsonl", f"{TRAINING}/*/*/summary.json")

Line = TypeVar("Line", bound=Stored)
Kind = TypeVar("Kind")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: Manifest
    problems: tuple[StoredProblem, ...]
    records: tuple[Record, ...]
    outcomes: tuple[StoredOutcome, ...]


def load_run(folder: Path) -> Run:
    run = read_run(folder)
    if lost := damage.without_their_records(run.outcomes, run.records, folder / RECORDS):
        raise InputError(
            f"{folder / RECORDS} is damaged: it lacks an attempt of {lost[0].method} on "
            f"{lost[0].problem}. {damage.COPY_AGAIN}, or let `reams resume` write it again."
        )
    return run


def read_run(folder: Path) -> Run:
    """As `load_run`, but it allows the damage that resuming fixes."""
    manifest, problems = read_manifest(folder), read_lines(folder / PROBLEMS, StoredProblem)
    # In this order, since a run that is going on writes an outcome after its records.
    outcomes = read_lines(folder / OUTCOMES, StoredOutcome)
    records = read_lines(folder / RECORDS, Record)
    damage.check_problems(folder / PROBLEMS, manifest, problems)
    damage.check_own(folder / RECORDS, records, manifest, problems)
    damage.check_own(folder / OUTCOMES, outcomes, manifest, problems)
    return Run(folder, manifest, problems, records, outcomes)


class _Versioned(Stored):
    format: int
    profile: dict[str, Any] = Field({})


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    for name in (MANIFEST, PROBLEMS):
        if not (folder / name).is_file():
            raise InputError(f"{folder} is not a run's folder: it has no {name}.")
    text = path.read_bytes()
    stored = parsed(text, _Versioned, path)
    if (found := stored.format) > FORMAT:
        raise InputError(
            f"{path} has format {found}, and this kit reads up to {FORMAT}. Upgrade the kit."
        )
    if found < FORMAT:
        table = json.loads(text)
        table["migrated_from"] = table.get("migrated_from") or found
        table |= {"format": FORMAT, "profile": migrated(stored.profile, found)}
        text = json.dumps(table).encode()
    return parsed(text, Manifest, path)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_atomically(folder / MANIFEST, manifest.model_dump_json(indent=1) + "\n")


def write_lines(path: Path, lines: Iterable[Stored]) -> None:
    write_atomically(path, "".join(line.model_dump_json() + "\n" for line in lines))


def copy_files(source: Path, target: Path, patterns: Iterable[str]) -> None:
    for pattern in patterns:
        for path in source.glob(pattern):
            write_atomically(target / path.relative_to(source), path.read_bytes())


def read_lines(path: Path, kind: type[Line]) -> tuple[Line, ...]:
    lines = enumerate(whole_lines(path), 1)
    return tuple(parsed(line, kind, f"{path}, line {n}") for n, line in lines if line.strip())


def parsed(text: bytes, kind: type[Kind], where: object) -> Kind:
    """JSON that the kit stored."""
    try:
        found: Kind = _adapter(kind).validate_json(text)
    except ValidationError as error:
        raise InputError(f"{where} is damaged: {first_fault(error)}.") from None
    return found
