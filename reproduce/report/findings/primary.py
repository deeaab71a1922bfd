"""The one test that the profile fixed as the run's purpose."""

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.estimates import LENIENT, STRICT, Gain, Solved, in_parts, rates_in
from reproduce.analysis.inference.primary import Primary
from reproduce.analysis.results import Results
from reproduce.analysis.statistics import ALPHA
from reproduce.report.render.document import Column, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Finding


def finding(graded: GradedRun, results: Results) -> Finding | None:
    if (primary := results.primary) is None:
        return None
    whole = primary.whole
    detail = (
        f"The profile named this comparison, of {whole.a} with {whole.b}, before the run. It is "
        "the only test that needs no correction for multiple comparisons.",
        "The rows for the courses and MATH describe it, and are not further tests."
        if primary.parts
        else None,
        _under_lenient_grading(primary) if whole.p is not None else None,
    )
    return Finding(
        "primary",
        "The primary test",
        headline(graded, primary),
        in_numbers(graded, primary),
        prose.sentences(detail),
        [_table(graded, primary)],
        explore={"where they disagree": cells.filters(graded, whole.set, whole.a, whole.b)},
    )


def headline(graded: GradedRun, primary: Primary) -> str:
    return prose.outcome(graded, primary.whole, primary.whole.p)


def in_numbers(graded: GradedRun, primary: Primary) -> str:
    whole = primary.whole
    text = (
        f"This was the run's primary test, chosen in advance. {prose.on(whole.n, whole.set)}, "
        f"{prose.both_solved(graded, whole, p=True)}."
    )
    parts = [f"{digits.points(g.value, g.n)} on {name}" for name, g in primary.parts.items()]
    return prose.sentences(
        (
            text,
            f"It was {digits.listed(parts)}." if parts else None,
            None if _agree(whole, primary.lenient) else _under_lenient_grading(primary),
        )
    )


def _winner(gain: Gain) -> str | None:
    if gain.p is None or gain.p >= ALPHA:
        return None
    return gain.a if gain.value > 0 else gain.b


def _agree(strict: Gain, lenient: Gain) -> bool:
    return _winner(strict) == _winner(lenient)


def _under_lenient_grading(primary: Primary) -> str:
    if _agree(primary.whole, primary.lenient):
        return "Grading both methods leniently does not change the conclusion."
    return (
        "The conclusion depends on the grading: with both graded leniently, the difference is "
        f"{prose.points(primary.lenient, p=True)}."
    )


def _table(graded: GradedRun, primary: Primary) -> Table:
    whole, pair = primary.whole, (primary.whole.a, primary.whole.b)

    def row(label: str, found: Gain, among: list[str] | None, solved: Solved = STRICT) -> cells.Row:
        return [
            label,
            str(found.n),
            *map(cells.level_cell, rates_in(graded, found, among, solved)),
            cells.gain_text(found),
            digits.p_value(found.p),
        ]

    parts = in_parts(graded, whole.set)
    return Table(
        "primary",
        f"The primary test on {prose.problem_set(whole.set)}. Under each solve rate is the count "
        "for each seed. The difference is in points.",
        [Column("Problems", "left"), Column("n")]
        + [Column(cells.named(graded, method)) for method in pair]
        + [Column("Difference (95% CI)"), Column("p")],
        [
            row("All", whole, None),
            *(row(f"Only {name}", found, parts[name]) for name, found in primary.parts.items()),
            row("All, graded leniently", primary.lenient, None, LENIENT),
        ],
        cells.ran(graded, pair),
    )
