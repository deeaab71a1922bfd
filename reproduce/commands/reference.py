"""`reams export` and `reams verify`: save a run under results/, and confirm those there."""

from pathlib import Path
from typing import Annotated

import typer

from reproduce.commands.options import IsolationOption


def export(run: Path, name: str) -> None:
    """Save a finished run as results/NAME, without the public data."""
    from reproduce.host import reference
    from reproduce.store.folder import REFERENCES

    reference.export(run, REFERENCES / name)


def verify(
    references: Annotated[list[Path] | None, typer.Argument()] = None,
    keep: Annotated[Path | None, typer.Option(help="Keep the new runs and reports here.")] = None,
    isolation: IsolationOption = "auto",
) -> None:
    """Execute and judge the saved programs again, and confirm the committed numbers."""
    from reproduce.host import verification

    verification.verify(references or (), keep, isolation)
