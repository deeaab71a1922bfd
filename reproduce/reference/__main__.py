"""What `nox -s export` and `nox -s verify` run."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from reams.changes import differences
from reams.errors import InputError, ReamsError
from reproduce.analysis.pairing import REFERENCES
from reproduce.analysis.results import RESULTS
from reproduce.commands.options import IsolationOption
from reproduce.exits import one_message
from reproduce.host import session
from reproduce.reference import archive
from reproduce.store.folder import MANIFEST, load_run

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def export(run: Path, name: str) -> None:
    """Save a finished run as results/NAME."""
    archive.export(run, REFERENCES / name)


@app.command()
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
            session.regrade(restored, again, isolation)
            records = load_run(again).records
            faults = [
                f"{new.method} on {new.problem} was {old.verdict} and is now {new.verdict}"
                for old, new in zip(load_run(restored).records, records, strict=True)
                if old.verdict != new.verdict
            ] + differences(_numbers(reference), _numbers(again))
        if faults:
            raise ReamsError(f"{reference} is not confirmed:\n" + "\n".join(faults[:20]))
        print(f"Confirmed {reference.name}: {len(records)} verdicts, and every score and test.")


def _numbers(folder: Path) -> dict[str, Any]:
    results = json.loads((folder / RESULTS).read_bytes())
    return {part: results[part] for part in ("scores", "comparisons", "claims")}


if __name__ == "__main__":
    with one_message():
        app()
