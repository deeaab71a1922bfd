"""What the terminal shows of a run, and of a comparison between runs."""

from collections.abc import Sequence
from pathlib import Path

from reproduce.analysis import digits
from reproduce.analysis.claims import assessments
from reproduce.analysis.estimates import LENIENT, rate
from reproduce.analysis.ledger import read_ledger
from reproduce.analysis.primary import primary
from reproduce.analysis.programs import stages
from reproduce.analysis.replay import replays
from reproduce.report import cells
from reproduce.report.document import Table
from reproduce.report.findings import primary as primary_finding
from reproduce.report.findings import replay as replay_finding
from reproduce.report.sections.front import cautions, tally
from reproduce.report.sections.rehearsal import rehearsal_notices
from reproduce.store.folder import load_run


def summarise(folder: Path) -> str:
    ledger = read_ledger(load_run(folder))
    if ledger.run.manifest.is_rehearsal:
        return "\n".join(map(" ".join, rehearsal_notices(ledger.run)))
    rows = []
    for set_name in ledger.sets:
        rows += [[set_name]] * bool(ledger.methods(set_name))
        for method in ledger.methods(set_name):
            if found := rate(ledger, set_name, method):
                lenient = rate(ledger, set_name, method, solved=LENIENT) or found
                score = [cells.counts(found), cells.rate_text(found), cells.level(lenient)]
                name = method + " *" * ledger.gated(method)
                rows.append(
                    [
                        name,
                        *score,
                        cells.crashes(ledger, set_name, method),
                        digits.listed(ledger.models(method)),
                    ]
                )
    header = ["", "solved", "rate (95% CI)", "lenient bound", "crashed", "model"]
    lines = _aligned([header, *rows]) if rows else []
    if any(ledger.gated(method) for _, method in ledger.grades):
        lines.append("* Answer-gated: it is told whether its answer is right, and tries again.")
    lines += [""] * bool(lines)
    if first := primary(ledger):
        outcome = primary_finding.headline(ledger, first)
        lines.append(f"{outcome} {primary_finding.in_numbers(ledger, first)}")
    if replayed := replays(ledger):
        lines.append(f"Codex's programs are published. {replay_finding.in_numbers(replayed[-1])}")
    lines.append(tally(ledger, assessments(ledger)))
    lines += [f"{caution.lead} {caution.text}" for caution in cautions(ledger, stages(ledger))]
    return "\n".join(lines)


def as_text(table: Table) -> str:
    header = [" ".join(filter(None, (column.group, column.title))) for column in table.columns]
    rows = [[f"{c.text} ({c.detail})" if c.detail else c.text for c in row] for row in table.cells]
    # Windows cannot write a minus sign to a pipe.
    return "\n".join([table.caption, *_aligned([header, *rows]), table.note]).replace("−", "-")


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A row of one cell is a heading. A user's text cannot move the cursor."""
    rows = [["".join(c if c.isprintable() else "?" for c in text) for text in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*(r for r in rows if r[1:]), strict=True)]
    return [
        ("  " + "  ".join(map(str.ljust, row, widths))).rstrip() if row[1:] else row[0]
        for row in rows
    ]
