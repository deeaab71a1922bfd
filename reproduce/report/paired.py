"""This run against the reference runs that come with the kit."""

from collections.abc import Iterator, Sequence

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.pairing import Pairing, RunScores, pair, references
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Column, Table
from reproduce.report.writing import cells


def reference(graded: GradedRun, results: Results) -> Iterator[Block]:
    # The replay has no model, so it is the same in every run.
    scores = tuple(score for score in results.scores if score.method not in graded.replays)
    ours = "this run", RunScores(results.format, scores, results.problems)
    for name, theirs in references(besides=graded.run.manifest).items():
        rows = pair(ours, [(f"the reference “{name}”", theirs)])
        yield from paired_tables(f"reference-{name}", rows)


def paired_tables(name: str, rows: Sequence[Pairing]) -> Iterator[Table]:
    """The rows of one pair of runs: a table of the blind methods, then one of the gated."""
    titles = ("Seed", "n", "Solved in a", "Solved in b", "Only a", "Only b", "a − b", "Holm's p")
    for gated, kind in ((False, "blind"), (True, "answer-gated")):
        if not (own := [row for row in rows if row.answer_gated == gated]):
            continue
        models_a = digits.listed(dict.fromkeys(m for row in own for m in row.models_a))
        models_b = digits.listed(dict.fromkeys(m for row in own for m in row.models_b))
        yield Table(
            f"{name}-{kind}",
            f"The {kind} methods of {own[0].a} (a) and {own[0].b} (b), on the problems that they "
            "share. Differences are in points.",
            [cells.METHOD, *map(Column, titles)],
            cells.under_sets((row.set, _row(row)) for row in own),
            f"Models in a: {models_a}. Models in b: {models_b}.",
        )


def _row(row: Pairing) -> cells.Row:
    return [
        row.method,
        *map(str, (row.seed, row.n, row.solved_a, row.solved_b, row.only_a, row.only_b)),
        cells.difference(row.difference, row.interval, row.n),
        digits.p_value(row.p_holm),
    ]
