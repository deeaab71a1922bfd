"""Every comparison but the primary one, each in one row."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.estimates import Gain
from reproduce.analysis.results import Results
from reproduce.analysis.statistics import ALPHA
from reproduce.report.render.document import Block, Cell, Column, Table
from reproduce.report.writing import cells
from reproduce.report.writing.topic import Topic

_QUESTIONS = {
    "reasoning": "Is it the reasoning that helps?",
    "training": "What does training add?",
    "no key": "Is the answer key needed?",
    "no program": "Is a program better than the other approaches?",
    "own": "How do the profile's own methods compare?",
}


def _appendix(graded: GradedRun, results: Results) -> Iterator[Block]:
    def row(found: Gain, corrected: float | None) -> cells.Row:
        is_clear = corrected is not None and corrected < ALPHA
        return [
            cells.linked(graded, found.set, found.a, found.b),
            *cells.compared(found),
            Cell(digits.p_value(corrected), tone="strong" if is_clear else ""),
        ]

    listed = [(_QUESTIONS[test.question], test.gain, test.p_holm) for test in results.secondary]
    untested = (found for found in results.gains if found.p is None)
    rows = [*listed, *(("No test applies.", found, None) for found in untested)]
    if rows:
        yield Table(
            "comparisons",
            "The secondary tests, one for each pair over all its seeds. Holm's correction runs "
            f"within each block, and a corrected p-value under {ALPHA} is bold. Differences are in "
            "points, and their intervals are not corrected. Where a begins as b and cannot lose, "
            "the problems that only a solved are its rescues.",
            [Column("a − b", "left"), *cells.comparing("a", "b"), Column("Corrected")],
            cells.under_sets((f"{g.set}: {question}", row(g, p)) for question, g, p in rows),
            cells.ran(graded, [method for _, g, _ in rows for method in (g.a, g.b)]),
        )


TOPIC = Topic("comparisons", "Comparisons", appendix=_appendix)
