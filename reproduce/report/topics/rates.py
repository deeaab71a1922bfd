"""How many problems the language models solved, graded strictly and leniently, and at what cost."""

from collections.abc import Iterator, Mapping, Sequence

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GATED_SYSTEMS, GradedRun
from reproduce.analysis.inference.estimates import LENIENT, in_parts, rate
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Column, Paragraph, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic

MOST_METHODS = 14


def score_table(
    graded: GradedRun, name: str, scored: Sequence[tuple[str, str]], parts: Mapping[str, list[str]]
) -> Table:
    """A row for each set and method. Blind and answer-gated scores stand in separate blocks."""
    rows: list[tuple[str, cells.Row]] = []
    for set_name, method in sorted(
        scored, key=lambda k: (graded.sets.index(k[0]), graded.gated(k[1]))
    ):
        whole = rate(graded, set_name, method)
        lenient = rate(graded, set_name, method, solved=LENIENT)
        if whole and lenient:
            strict = [whole, *(rate(graded, set_name, method, among) for among in parts.values())]
            row: cells.Row = [
                cells.linked(graded, set_name, method),
                cells.counts(whole),
                *(cells.rate_text(found) if found else cells.NOT_RUN for found in strict),
                cells.level(lenient),
                cells.crashes(graded, set_name, method),
            ]
            rows.append((f"{set_name}, answer-gated" if graded.gated(method) else set_name, row))
    return Table(
        name,
        "Solve rates. With several seeds there is a count for each, and the rate is their mean.",
        [
            cells.METHOD,
            Column("Solved"),
            Column("Strict (95% CI)"),
            *cells.centred(*parts, under="Strict, only on"),
            *cells.centred("Lenient bound", "Programs that crashed"),
        ],
        cells.under_sets(rows),
        cells.ran(graded, [method for _, method in scored]),
    )


def _finding(graded: GradedRun, results: Results) -> Paragraph | None:
    set_name, methods = graded.main_methods
    if not methods or graded.shared(set_name, GATED_SYSTEMS):
        return None
    first = "reams" if "reams" in methods else methods[0]
    strict, lenient = rate(graded, set_name, first), rate(graded, set_name, first, solved=LENIENT)
    assert strict and strict.interval and lenient
    text = (
        f"The 95% CI is {digits.span(strict.interval, strict.n)}%, and the most lenient grading "
        f"gives {cells.level(lenient)}."
    )
    if first == "reams" and (alone := rate(graded, set_name, "zero-shot")):
        text += f" The code model alone solved {cells.level(alone)}."
    headline = (
        f"{prose.subject(graded, first)} solved {cells.level(strict)} of "
        f"{digits.counted(strict.n, 'problem')} of {prose.problem_set(set_name)}."
    )
    return Paragraph(
        text, headline, explore={"every attempt": cells.filters(graded, set_name, first)}
    )


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    set_name, methods = graded.main_methods
    if methods:
        yield Paragraph(
            "An answer-gated method uses the right answer to decide whether to try again, so its "
            "score cannot be had on a problem whose answer is unknown. The lenient score is an "
            "upper bound, which counts many outputs that are wrong. tables/all-scores.csv has the "
            "scores by category."
        )
        scored = [(set_name, method) for method in methods[:MOST_METHODS]]
        yield score_table(graded, "solve-rates", scored, in_parts(graded, set_name))


def _appendix(graded: GradedRun, results: Results) -> Iterator[Block]:
    set_name, methods = graded.main_methods
    shown = [(set_name, method) for method in methods[:MOST_METHODS]]
    scored = [(s, m) for s in graded.sets for m in graded.methods(s) if not graded.is_policy(m)]
    if others := [key for key in scored if key not in shown]:
        yield score_table(graded, "scores", others, {})
    if benchmark := graded.benchmark:
        yield _costs(graded, benchmark)


def _costs(graded: GradedRun, set_name: str) -> Table:
    def row(method: str) -> cells.Row:
        grades = graded.every(set_name, method)
        attempts = [record for grade in grades for record in grade.attempts]
        calls = [call for record in attempts for call in record.calls]
        totals = (
            sum(call.tokens for call in calls),
            sum(call.prompt_tokens for call in calls),
            sum(call.seconds for call in calls),
            sum(record.seconds for record in attempts),
        )
        cut_off = sum(call.finish in ("length", "context") for call in calls)
        return [
            cells.named(graded, method),
            str(len({grade.problem.id for grade in grades})),
            *(digits.rounded(total / len(grades)) for total in totals),
            f"{cut_off:,} of {len(calls):,}",
        ]

    return Table(
        "cost",
        f"The mean cost of a problem of {set_name}. A first try that methods share is "
        "charged to each, and training to none. A model's seconds are its share of a batch's time "
        "on the machine that wrote the reply, which need not be the same for all.",
        [
            cells.METHOD,
            Column("Problems"),
            *cells.centred("Written", "Read", under="Tokens"),
            *cells.centred("Model", "Programs", under="Seconds"),
            Column("Replies cut off"),
        ],
        [row(method) for method in graded.methods(set_name)],
        cells.ran(graded, graded.methods(set_name)),
    )


TOPIC = Topic("rates", "Solve rates", _finding, _section, _appendix, is_result=True)
