"""Appends a run's records and outcomes, each once, so that a kill loses at most one line."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from reams.base.files import whole_lines, write_atomically
from reams.base.progress import progress
from reams.sandbox.execution import Execution, Figure, Sandbox
from reproduce.store.damage import without_their_records
from reproduce.store.folder import OUTCOMES, PLOTS, RECORDS, read_lines, write_lines
from reproduce.store.records import Record, StoredFigure, StoredOutcome

# Enough to keep every core busy, and few enough for the bar to move.
PROGRAMS_AT_ONCE = 64
# What is kept of each end of a stopped program's output, which may be a megabyte of one line.
KEPT_CHARACTERS = 2000


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.records = {record.key: record for record in read_lines(folder / RECORDS, Record)}
        outcomes = read_lines(folder / OUTCOMES, StoredOutcome)
        lost = set(without_their_records(outcomes, self.records.values(), folder / RECORDS))
        if lost:
            # Their methods run again, on the cached replies.
            write_lines(folder / OUTCOMES, (outcome for outcome in outcomes if outcome not in lost))
        self.closed = {outcome.key: outcome for outcome in outcomes if outcome not in lost}
        for path in filter(Path.exists, (folder / RECORDS, folder / OUTCOMES)):
            if (whole := sum(map(len, whole_lines(path)))) < path.stat().st_size:
                os.truncate(path, whole)

    def add(self, line: Record | StoredOutcome) -> None:
        is_record = isinstance(line, Record)
        held: dict[Any, Any] = self.records if is_record else self.closed
        if line.key in held:
            return
        with (self.folder / (RECORDS if is_record else OUTCOMES)).open("ab") as file:
            file.write(line.model_dump_json().encode() + b"\n")
            file.flush()
            # An outcome must never reach the disk before the record that it points to.
            if is_record:
                os.fsync(file.fileno())
        held[line.key] = line

    def store(self, figure: Figure) -> StoredFigure:
        if not figure.png:
            return StoredFigure(data=dict(figure.data))
        name = f"{PLOTS}/{hashlib.sha256(figure.png).hexdigest()}.png"
        if not (self.folder / name).exists():
            write_atomically(self.folder / name, figure.png)
        return StoredFigure(data=dict(figure.data), png=name)

    def executions(self) -> dict[str, Execution]:
        """What each recorded program did."""
        return {
            record.program: Execution(
                record.status,
                record.output,
                record.stderr,
                record.seconds,
                tuple(Figure(figure.data, self._picture(figure)) for figure in record.figures),
            )
            for record in self.records.values()
            if record.program is not None and record.status is not None
        }

    def _picture(self, figure: StoredFigure) -> bytes:
        path = self.folder / PLOTS / Path(figure.png or "none").name
        return path.read_bytes() if path.is_file() else b""


class RunOnce:
    """A sandbox that runs each program once. Methods that share a program share its result."""

    def __init__(self, sandbox: Sandbox, known: dict[str, Execution]) -> None:
        self._sandbox = sandbox
        self._known = known

    def run(self, programs: Sequence[str]) -> list[Execution]:
        new = [program for program in dict.fromkeys(programs) if program not in self._known]
        with progress("  programs", len(new)) as advance:
            for start in range(0, len(new), PROGRAMS_AT_ONCE):
                batch = new[start : start + PROGRAMS_AT_ONCE]
                for program, execution in zip(batch, self._sandbox.run(batch), strict=True):
                    # Of two threads that ran one program at once, the first decides.
                    self._known.setdefault(program, clipped(execution))
                advance(len(batch))
        return [self._known[program] for program in programs]


def clipped(execution: Execution) -> Execution:
    """A program that was stopped at a limit has no answer, so the middle of its output can go."""
    if execution.status not in ("timeout", "limit"):
        return execution
    return replace(execution, stdout=ends(execution.stdout), stderr=ends(execution.stderr))


def ends(text: str, each: int = KEPT_CHARACTERS) -> str:
    if (left_out := len(text) - 2 * each) < KEPT_CHARACTERS:
        return text
    return f"{text[:each]}\n[{left_out:,} characters left out]\n{text[-each:]}"
