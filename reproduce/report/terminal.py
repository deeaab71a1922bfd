"""What the terminal shows of a run, and of a comparison between runs."""

from collections.abc import Sequence
from pathlib import Path

from reproduce.analysis import digits
from reproduce.analysis.claims import rulings
from reproduce.analysis.estimates import rate
from reproduce.analysis.ledger import read_ledger
from reproduce.report import cells
from reproduce.report.document import Table
from reproduce.report.sections.findings import cautions, tally
from reproduce.run import load_run


def summarise(folder: Path) -> str:
    ledger = read_ledger(load_run(folder))
    rows = cells.under_sets(
        (
            set_name,
            [
                method,
                *(("", cell) if ledger.gated(method) else (cell, "")),
                digits.listed(ledger.models(method)),
            ],
        )
        for set_name, method in ledger.marks
        if (found := rate(ledger, set_name, method))
        for cell in [f"{cells.counts(found)}: {cells.rate_text(found)}"]
    )
    header = ["", "blind (95% interval)", "answer-gated", "model"]
    scores = _aligned([header, *([str(cell) for cell in row] for row in rows)]) if rows else []
    notices = [f"{caution.lead} {caution.text}" for caution in cautions(ledger)]
    return "\n".join([*scores, "", tally(rulings(ledger)), *notices]).strip("\n")


def as_text(table: Table) -> str:
    header = [" ".join(filter(None, (column.group, column.title))) for column in table.columns]
    rows = [[f"{c.text} ({c.detail})" if c.detail else c.text for c in row] for row in table.cells]
    return "\n".join([table.caption, *_aligned([header, *rows]), table.note])


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A row of one cell is a heading. A user's text cannot move the cursor."""
    rows = [["".join(c if c.isprintable() else "?" for c in text) for text in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*(r for r in rows if r[1:]), strict=True)]
    return [
        ("  " + "  ".join(map(str.ljust, row, widths))).rstrip() if row[1:] else row[0]
        for row in rows
    ]
