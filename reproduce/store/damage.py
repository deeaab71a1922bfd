"""Finds what a run's files have lost or gained, as in a copy that was cut short or mixed up."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic_core import from_json

from reams.base.errors import InputError
from reproduce.store.records import Manifest, Record, StoredOutcome, StoredProblem
from reproduce.store.steps import own_steps

COPY_AGAIN = "Copy the folder again from where it ran"


def without_their_records(
    outcomes: Sequence[StoredOutcome], records: Collection[Record], records_file: Path
) -> list[StoredOutcome]:
    """The outcomes that rest on attempts which the records lack. A kill alone leaves none."""
    keys = {record.key for record in records}
    held = Counter(key[:4] for key in keys)
    torn = _torn_key(records_file)
    return [
        outcome
        for outcome in outcomes
        if held[outcome.key] < outcome.attempts
        or outcome.key == torn
        or (outcome.attempt is not None and (*outcome.key, outcome.attempt) not in keys)
    ]


def check_problems(file: Path, manifest: Manifest, problems: Sequence[StoredProblem]) -> None:
    held = {(problem.set, problem.id) for problem in problems}
    for experiment in manifest.experiments:
        if missing := [name for name in experiment.problems if (experiment.set, name) not in held]:
            raise InputError(f"{file} is damaged: it lacks {missing[0]}. {COPY_AGAIN}.")


def check_own(
    file: Path,
    lines: Sequence[Record] | Sequence[StoredOutcome],
    manifest: Manifest,
    problems: Sequence[StoredProblem],
) -> None:
    """Raise for a line that is there twice, or that belongs to another run or shard."""
    own = {key for step in own_steps(manifest, problems) for key in step.outcome_keys()}
    for key, count in Counter(line.key for line in lines).items():
        if count > 1 or key[:4] not in own:
            fault = "twice" if count > 1 else "though that is no part of its work"
            raise InputError(
                f"{file} is damaged: it has {key[2]} on {key[1]} {fault}. {COPY_AGAIN}."
            )


def _torn_key(records_file: Path) -> tuple[object, ...] | None:
    """Whose attempt a torn last line was. Outcomes of earlier releases do not count theirs."""
    with suppress(OSError, ValueError, LookupError, TypeError), records_file.open("rb") as file:
        start = from_json(next((x for x in file if not x.endswith(b"\n")), b""), allow_partial=True)
        return tuple(start[name] for name in ("set", "problem", "method", "seed"))
    return None
