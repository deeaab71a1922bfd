"""Saves a run under results/, and confirms the runs that are there."""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from reams.base.changes import differences
from reams.base.errors import InputError, ReamsError
from reproduce.analysis.ledger import read_ledger
from reproduce.analysis.pairing import REFERENCES
from reproduce.analysis.results import RESULTS, analyse
from reproduce.commands.options import IsolationOption
from reproduce.host import session
from reproduce.reference import archive
from reproduce.report import write_report
from reproduce.store.folder import MANIFEST, Run, load_run


def export(run: Path, name: str) -> None:
    """Save a finished run as results/NAME."""
    archive.export(run, REFERENCES / name)


def report(name: str) -> None:
    """Write the report of results/NAME into runs/NAME-reference. No program is run."""
    if not (REFERENCES / name / MANIFEST).is_file():
        known = ", ".join(path.parent.name for path in sorted(REFERENCES.glob(f"*/{MANIFEST}")))
        raise InputError(f"There is no reference run called {name!r}. There are {known}.")
    archive.restore(REFERENCES / name, out := Path("runs", f"{name}-reference"))
    print(write_report(out))


def verify(
    references: Annotated[list[Path] | None, typer.Argument()] = None,
    keep: Annotated[Path | None, typer.Option(help="Keep the new runs and reports here.")] = None,
    isolation: IsolationOption = "auto",
) -> None:
    """Execute and judge the saved programs again, and confirm the committed numbers."""
    references = references or sorted(path.parent for path in REFERENCES.glob(f"*/{MANIFEST}"))
    if not references:
        raise InputError(f"There is no reference run in {REFERENCES}.")
    for reference in references:
        with TemporaryDirectory() as scratch:
            restored, again = Path(scratch, "restored"), (keep or Path(scratch)) / reference.name
            archive.restore(reference, restored)
            session.regrade(restored, again, isolation, report=keep is not None)
            run, faults = _compared(load_run(restored), load_run(again))
            saved, now = (reference / RESULTS).read_text("utf-8"), analyse(read_ledger(run))
            faults += differences(_numbers(saved), _numbers(now.as_json()))
        if faults:
            raise ReamsError(f"{reference} is not confirmed:\n" + "\n".join(faults[:20]))
        print(f"Confirmed {reference.name}: {len(run.records)} verdicts, and every score and test.")


def _compared(saved: Run, again: Run) -> tuple[Run, list[str]]:
    """The run to score, and the verdicts that changed.

    A program near the time limit may finish on one machine and not on another. If it fails either
    way, what was saved of it stands.
    """
    records, faults, excused = [], [], set()
    for old, new in zip(saved.records, again.records, strict=True):
        name = f"{new.method} on {new.problem}"
        if (old.status == "timeout") != (new.status == "timeout"):
            name += ", which ran out of time in only one of the two runs,"
            if "correct" not in (old.verdict, new.verdict):
                print(f"{name} fails either way.")
                excused.add(old.key[:4])
                new = old
        if old.verdict != new.verdict:
            faults.append(f"{name} was {old.verdict} and is now {new.verdict}")
        records.append(new)
    kept = {outcome.key: outcome for outcome in saved.outcomes if outcome.key in excused}
    outcomes = tuple(kept.get(outcome.key, outcome) for outcome in again.outcomes)
    return replace(again, records=tuple(records), outcomes=outcomes), faults


def _numbers(text: str) -> dict[str, Any]:
    results = json.loads(text)
    return {part: results[part] for part in ("scores", "comparisons", "claims")}
