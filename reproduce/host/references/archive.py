"""Exports a run for committing, and restores it from the downloads."""

import gzip
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from baselines.codex_replay import AS_SCRIPT
from reams.base.errors import InputError
from reams.base.files import write_atomically
from reams.problems import sets
from reams.sandbox.notebook import as_notebook_cell
from reproduce.analysis.results import RESULTS
from reproduce.config.registry import is_replay
from reproduce.store.folder import (
    BESIDE_THE_RECORDS,
    MANIFEST,
    OUTCOMES,
    PROBLEMS,
    RECORDS,
    REFERENCES,
    Run,
    copy_files,
    load_run,
)
from reproduce.store.quotes import Quotes
from reproduce.store.records import StoredProblem
from reproduce.store.resume import is_finished

Line = dict[str, Any]


def reference_names() -> list[str]:
    return sorted(path.parent.name for path in REFERENCES.glob(f"*/{MANIFEST}"))


def opened(run: Path) -> Path:
    """A run's folder as it is. A reference, by its folder or its name, is unpacked into runs/."""
    packed = REFERENCES / run if not run.exists() and str(run) in reference_names() else run
    if not (packed / f"{RECORDS}.gz").is_file():
        return run
    restore(packed, out := Path("runs", f"{packed.resolve().name}-reference"))
    return out


def export(source: Path, target: Path) -> None:
    run = load_run(source)
    if not is_finished(source):
        raise InputError(f"The run in {source} is not finished. Resume it first.")
    if target.exists() and any(target.iterdir()):
        raise InputError(f"{target} is not empty. Remove it first.")
    pack(run, target)


def pack(run: Run, target: Path) -> None:
    """Leaves out the public questions, the Codex programs, the pictures and the weights."""
    # A model can write one of the Codex programs itself, letter for letter.
    written = "\n".join(r.program or "" for r in run.records if not is_replay(r.method))
    echoed = {name: code for name, code in _codex(run.problems).items() if code in written}
    quotes = Quotes(_questions(run.problems) | echoed)
    problems = [
        p.model_dump(include={"set", "id"} if sets.sources_of([p.set]) else None)
        for p in run.problems
    ]
    records = []
    for record in run.records:
        # Running the programs again gives back the figures, and the tracebacks that quote Codex's.
        line = record.model_dump(mode="json")
        line["figures"] = [{"data": {}, "png": figure.png} for figure in record.figures]
        if is_replay(record.method):
            line |= {"program": None, "stderr": record.last_error.partition(":")[0]}
        records.append(quotes.remove(line))
    outcomes = [outcome.model_dump() for outcome in run.outcomes]
    for name, lines in {PROBLEMS: problems, RECORDS: records, OUTCOMES: outcomes}.items():
        write_atomically(target / f"{name}.gz", gzip.compress(_text(lines).encode(), mtime=0))
    copy_files(run.folder, target, (MANIFEST, RESULTS, "report.pdf", *BESIDE_THE_RECORDS))
    for log in target.glob("training/*/*/log.jsonl"):
        # The sample programs come with their questions, some of which are GSM8K's.
        steps = (json.loads(line) for line in log.read_bytes().splitlines())
        write_atomically(log, _text({k: v for k, v in s.items() if k != "samples"} for s in steps))


def restore(source: Path, target: Path) -> None:
    stored = _lines(source, PROBLEMS)
    public = {
        (name, entry.problem.id): StoredProblem.of(name, entry)
        for name in dict.fromkeys(line["set"] for line in stored)
        if sets.sources_of([name])
        for entry in sets.load_problems(name)
    }
    problems = [public.get((line["set"], line["id"])) or StoredProblem(**line) for line in stored]
    records = Quotes(_questions(problems) | _codex(problems)).restore(_lines(source, RECORDS))
    for record in records:
        if is_replay(record["method"]):
            code = public[record["set"], record["problem"]].published_program or ""
            record["program"] = (
                code if record["method"] == AS_SCRIPT.name else as_notebook_cell(code)
            )
    write_atomically(target / PROBLEMS, _text(problem.model_dump() for problem in problems))
    write_atomically(target / RECORDS, _text(records))
    write_atomically(target / OUTCOMES, _text(_lines(source, OUTCOMES)))
    copy_files(source, target, (MANIFEST, *BESIDE_THE_RECORDS))


def _questions(problems: Iterable[StoredProblem]) -> dict[str, str]:
    return {f"{p.set}/{p.id}": p.question for p in problems if sets.sources_of([p.set])}


def _codex(problems: Iterable[StoredProblem]) -> dict[str, str]:
    return {
        f"codex/{p.id}": p.published_program.strip()
        for p in problems
        if p.published_program is not None
    }


def _text(lines: Iterable[Line]) -> str:
    return "".join(json.dumps(line) + "\n" for line in lines)


def _lines(folder: Path, name: str) -> list[Line]:
    content = gzip.decompress((folder / f"{name}.gz").read_bytes())
    return [json.loads(line) for line in content.splitlines()]
