"""What the terminal shows of a run, and of a comparison between runs."""

import io
from collections.abc import Sequence

import rich.table
from rich.console import Console

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.pairing import Pairing
from reproduce.analysis.results import Results
from reproduce.report.frame.cautions import cautions
from reproduce.report.frame.front import box
from reproduce.report.render.document import Table
from reproduce.report.topics.claims import bears_on_the_paper, tally
from reproduce.report.topics.primary import outcome
from reproduce.report.topics.rates import score_table
from reproduce.report.topics.replay import in_numbers
from reproduce.report.writing import cells

# Windows cannot write a minus sign to a pipe.
_PLAIN = str.maketrans("−†\N{NO-BREAK SPACE}", "-* ")


def summary(graded: GradedRun, results: Results) -> str:
    """The scores and the verdicts in a few lines."""
    lines = []
    if not graded.run.manifest.is_rehearsal:
        if scored := [(name, method) for name in graded.sets for method in graded.methods(name)]:
            lines += [_as_text(score_table(graded, "scores", scored, {})), ""]
        if results.primary:
            finding = outcome(graded, results.primary)
            lines.append(f"{finding.lead} {finding.text}")
        lines += map(in_numbers, results.replays[-1:])
        lines += [tally(results.claims)] * bears_on_the_paper(graded, results)
    lines += [f"{notice.lead} {notice.text}" for notice in (*cautions(graded), *box(graded))]
    return "\n".join(lines)


def compared(rows: Sequence[Pairing]) -> str:
    """The rows of one pair of runs, for `reams compare`."""

    def shown(row: Pairing) -> cells.Row:
        return [
            f"{row.method}†" if row.answer_gated else row.method,
            *map(str, (row.seed, row.n, row.solved_a, row.solved_b, row.only_a, row.only_b)),
            cells.difference(row.difference, row.interval, row.n),
            digits.p_value(row.p_holm),
        ]

    titles = ("Seed", "n", "Solved in a", "Solved in b", "Only a", "Only b", "a − b", "Holm's p")
    models_a = digits.listed(dict.fromkeys(m for row in rows for m in row.models_a))
    models_b = digits.listed(dict.fromkeys(m for row in rows for m in row.models_b))
    table = Table(
        "compared",
        f"{rows[0].a} (a) and {rows[0].b} (b), on the problems that they share. Differences are in "
        "points, and † marks an answer-gated method.",
        [cells.METHOD, *cells.centred(*titles)],
        cells.under_sets((row.set, shown(row)) for row in rows),
        f"Models in a: {models_a}. Models in b: {models_b}.",
    )
    return _as_text(table)


def _as_text(table: Table) -> str:
    grid = rich.table.Table(*(f"{c.group} {c.title}".strip() for c in table.columns), box=None)
    for first, *others in table.cells:
        texts = [f"  {first.text}" if others else first.text, *(cell.text for cell in others)]
        # A user's text cannot move the cursor.
        grid.add_row(*("".join(c if c.isprintable() else "?" for c in text) for text in texts))
    text = io.StringIO()
    Console(file=text, width=1000, color_system=None, markup=False, emoji=False).print(grid)
    lines = map(str.rstrip, text.getvalue().splitlines())
    return "\n".join([table.caption, *lines, table.note]).translate(_PLAIN)
