"""Writes a run's report. It loads no model, and the same records give the same bytes."""

from pathlib import Path

__all__ = ["summary", "write_report"]


def write_report(folder: Path) -> Path:
    """Write results.json, report.html, report.pdf, tables/ and figures/; give the HTML's path."""
    # SciPy and matplotlib take a second to import, which a dry run need not pay.
    from reproduce.report import build

    return build.write(folder)


def summary(folder: Path) -> str:
    """The scores and the verdicts in a few lines, for the terminal."""
    from reproduce.report import terminal

    return terminal.summarise(folder)
