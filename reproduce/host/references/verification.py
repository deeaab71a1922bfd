"""Executes and judges a reference's programs again, and confirms its numbers."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reams.base.changes import differences
from reams.base.errors import InputError, ReamsError
from reams.base.files import whole_lines
from reproduce.analysis.grades.graded_run import grade_run
from reproduce.analysis.results import RESULTS, Results
from reproduce.config.job import TIMING_MARGIN, Isolation
from reproduce.host import session
from reproduce.host.references.archive import reference_names, restore
from reproduce.store.folder import RECORDS, REFERENCES, Run, load_run, read_manifest


def verify(references: Sequence[Path], keep: Path | None, isolation: Isolation) -> None:
    references = references or [REFERENCES / name for name in reference_names()]
    if not references:
        raise InputError(f"There is no reference run in {REFERENCES}.")
    for reference in references:
        with TemporaryDirectory() as scratch:
            restored, again = Path(scratch, "restored"), (keep or Path(scratch)) / reference.name
            restore(reference, restored)
            if faults := disagreements(reference, restored, again, isolation):
                raise ReamsError(f"{reference} is not confirmed:\n" + "\n".join(faults[:20]))
            if keep:
                session.report(again)
            verdicts = sum(1 for _ in whole_lines(again / RECORDS))
        print(f"Confirmed {reference.name}: {verdicts} verdicts, and every score and test.")


def disagreements(
    reference: Path,
    restored: Path,
    again: Path,
    isolation: Isolation,
    brief_seconds: float | None = None,
) -> list[str]:
    """Regrades the restored reference into `again`, and compares that with what is saved."""
    limit = read_manifest(restored).profile.sandbox.cpu_seconds
    brief_seconds = brief_seconds or limit / TIMING_MARGIN
    session.regrade(restored, again, isolation, with_report=False, brief_seconds=brief_seconds)
    run, faults = _compared(load_run(restored), load_run(again))
    saved = _numbers((reference / RESULTS).read_text("utf-8"))
    return [*faults, *differences(saved, _held(_numbers(Results(grade_run(run)).as_json()), saved))]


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


def _held(now: Any, saved: Any) -> Any:
    """Today's results, less the claims and the fields that came after the saved ones."""
    if isinstance(now, dict) and isinstance(saved, dict):
        return {key: _held(now.get(key), value) for key, value in saved.items()}
    if isinstance(now, list) and isinstance(saved, list) and len(now) == len(saved):
        return list(map(_held, now, saved))
    return now


def _numbers(text: str) -> dict[str, Any]:
    results = json.loads(text)
    claims = {claim["id"]: claim for claim in results["claims"]}
    return {"scores": results["scores"], "comparisons": results["comparisons"], "claims": claims}
