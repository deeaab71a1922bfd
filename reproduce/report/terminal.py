"""What the terminal shows of a run, and of a comparison between runs."""

from collections.abc import Sequence
from pathlib import Path

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import grade_run
from reproduce.analysis.inference.estimates import LENIENT, rate
from reproduce.analysis.inference.primary import primary
from reproduce.analysis.measures.programs import stages
from reproduce.analysis.measures.replay import replays
from reproduce.analysis.verdicts.claims import assessments
from reproduce.report.findings import primary as primary_finding
from reproduce.report.findings import replay as replay_finding
from reproduce.report.render.document import Table
from reproduce.report.sections.front import cautions, tally
from reproduce.report.sections.rehearsal import rehearsal_notices
from reproduce.report.writing import cells
from reproduce.store.folder import load_run


def summarise(folder: Path) -> str:
    graded = grade_run(load_run(folder))
    if graded.run.manifest.is_rehearsal:
        return "\n".join(map(" ".join, rehearsal_notices(graded.run)))
    rows = []
    for set_name in graded.sets:
        rows += [[set_name]] * bool(graded.methods(set_name))
        for method in graded.methods(set_name):
            if found := rate(graded, set_name, method):
                lenient = rate(graded, set_name, method, solved=LENIENT) or found
                score = [cells.counts(found), cells.rate_text(found), cells.level(lenient)]
                name = method + " *" * graded.gated(method)
                rows.append(
                    [
                        name,
                        *score,
                        cells.crashes(graded, set_name, method),
                        digits.listed(graded.models(method)),
                    ]
                )
    header = ["", "solved", "rate (95% CI)", "lenient bound", "crashed", "model"]
    lines = _aligned([header, *rows]) if rows else []
    if any(graded.gated(method) for _, method in graded.grades):
        lines.append("* Answer-gated: it is told whether its answer is right, and tries again.")
    lines += [""] * bool(lines)
    if first := primary(graded):
        outcome = primary_finding.headline(graded, first)
        lines.append(f"{outcome} {primary_finding.in_numbers(graded, first)}")
    if replayed := replays(graded):
        lines.append(f"Codex's programs are published. {replay_finding.in_numbers(replayed[-1])}")
    lines.append(tally(graded, assessments(graded)))
    lines += [f"{caution.lead} {caution.text}" for caution in cautions(graded, stages(graded))]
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
