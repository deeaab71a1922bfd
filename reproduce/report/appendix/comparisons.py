"""The secondary tests, and the pairs that need none."""

from collections.abc import Iterator, Sequence
from functools import partial

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.comparisons import Secondary
from reproduce.analysis.inference.estimates import Gain
from reproduce.analysis.results import Results
from reproduce.analysis.statistics import ALPHA
from reproduce.report.render import charts
from reproduce.report.render.document import Block, Cell, Chart, Column, Table
from reproduce.report.writing import cells

# Half a page. A longer forest is drawn in parts.
MOST_ROWS = 24


def comparisons(graded: GradedRun, results: Results) -> Iterator[Block]:
    if results.secondary:
        yield _tests(graded, results.secondary)
    if nested := [gain for gain in results.gains if gain.contained]:
        yield _rescues(graded, nested)
    if results.gains:
        yield from _forest(graded, results.gains)


def _note(graded: GradedRun, gains: Sequence[Gain]) -> str:
    note = cells.ran(graded, [method for gain in gains for method in (gain.a, gain.b)])
    if any(gain.missed_retries for gain in gains):
        note += " A missed retry counts as a failure, and the interval covers both of its outcomes."
    return note


def _tests(graded: GradedRun, tests: Sequence[Secondary]) -> Table:
    def row(test: Secondary) -> cells.Row:
        gain = test.gain
        return [
            cells.linked(graded, gain.set, gain.a, gain.b),
            str(gain.n),
            *map(cells.by_seed, (gain.only_a, gain.only_b)),
            cells.gain_text(gain),
            digits.p_value(gain.p),
            Cell(digits.p_value(test.p_holm), tone="strong" if test.p_holm < ALPHA else ""),
        ]

    return Table(
        "comparisons",
        "The secondary tests, one for each pair over all its seeds. Holm's correction runs within "
        f"each block, and a corrected p-value under {ALPHA} is bold. Differences are in points, "
        "and their intervals are not corrected.",
        [Column("a − b", "left"), Column("n")]
        + [Column(title, group="Solved, by seed, only by") for title in "ab"]
        + [*map(Column, ("Difference (95% CI)", "p", "Corrected"))],
        cells.under_sets((f"{test.gain.set}: {test.question}", row(test)) for test in tests),
        _note(graded, [test.gain for test in tests]),
    )


def _rescues(graded: GradedRun, gains: Sequence[Gain]) -> Table:
    def row(gain: Gain) -> cells.Row:
        rescued, failed = gain.only_a, [gain.n - solved for solved in gain.solved_b]
        if not graded.contains(gain.a, gain.b):
            rescued = gain.only_b
            failed = [f + b - a for f, a, b in zip(failed, gain.only_a, gain.only_b, strict=True)]
        counts = map(cells.by_seed, (dict.fromkeys(failed), rescued))
        return [
            cells.linked(graded, gain.set, gain.a, gain.b),
            str(gain.n),
            *counts,
            cells.gain_text(gain),
        ]

    titles = ("n", "First tries that failed", "Rescued, by seed", "Difference (95% CI)")
    return Table(
        "rescues",
        "Pairs in which one method begins as the other and cannot lose, so no test applies.",
        [Column("a − b", "left"), *map(Column, titles)],
        cells.under_sets((gain.set, row(gain)) for gain in gains),
        _note(graded, gains),
    )


def _forest(graded: GradedRun, gains: Sequence[Gain]) -> Iterator[Chart]:
    parts: list[list[charts.Estimate]] = [[]]
    for set_name in dict.fromkeys(gain.set for gain in gains):
        rows = [charts.Estimate(set_name)]
        for gain in (gain for gain in gains if gain.set == set_name):
            each = [(a - b) / gain.n for a, b in zip(gain.only_a, gain.only_b, strict=True)]
            label, ticks = cells.pair_named(graded, gain), each if each[1:] else []
            rows.append(charts.Estimate(label, gain.value, gain.interval, ticks=ticks))
        if parts[-1] and len(parts[-1]) + len(rows) > MOST_ROWS:
            parts.append([])
        parts[-1] += rows
    keys = ("difference, with 95% CI", "", "one seed")
    for index, rows in enumerate(parts):
        own = [gain for gain in gains if charts.Estimate(gain.set) in rows]
        yield Chart(
            "forest",
            f"The profile's comparisons{', continued' * bool(index)}. {_note(graded, own)}",
            partial(charts.dots, rows=rows, axis="Difference in solve rate (points)", keys=keys),
            charts.dots_height(rows),
        )
