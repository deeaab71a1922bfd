"""How many problems the language models solved, graded strictly and leniently."""

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.inference.estimates import LENIENT, in_parts, rate
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.report.render.document import Column, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Finding

MOST_METHODS = 14


def main_methods(graded: GradedRun) -> tuple[str, list[str]] | None:
    """The first set that language models ran on, and those that ran on the most of it."""
    for set_name in graded.sets:
        own = [method for method in graded.methods(set_name) if not graded.is_policy(method)]
        if sizes := {method: len(graded.shared(set_name, [method])) for method in own}:
            return set_name, [m for m in own if sizes[m] == max(sizes.values())][:MOST_METHODS]
    return None


def finding(graded: GradedRun, results: Results) -> Finding | None:
    if (found := main_methods(graded)) is None:
        return None
    set_name, methods = found
    first = "reams" if "reams" in methods else methods[0]
    strict, lenient = rate(graded, set_name, first), rate(graded, set_name, first, solved=LENIENT)
    if strict is None or lenient is None or strict.interval is None:
        return None
    headline = (
        f"{prose.subject(graded, first)} solved {cells.level(strict)} of "
        f"{digits.counted(strict.n, 'problem')} of {prose.problem_set(set_name)}."
    )
    parts = [
        f"{cells.level(part)} of the problems from {name}"
        for name, among in in_parts(graded, set_name).items()
        if (part := rate(graded, set_name, first, among))
    ]
    alone = rate(graded, set_name, "zero-shot") if first == "reams" else None
    summary = (
        f"The 95% CI is {digits.span(strict.interval, strict.n)}%, and the most lenient grading "
        f"gives {cells.level(lenient)}.",
        f"It solved {digits.listed(parts)}." if parts else None,
        f"The code model alone solved {cells.level(alone)}." if alone else None,
    )
    paper = load_paper().text
    detail = (
        f"The paper reports {paper.reams:g}% for REAMS and {paper.zero_shot:g}% for the code model "
        "alone" + ", with other models" * bool(cells.stand_ins(graded, methods)) + "."
        if set_name == MATHQ and "reams" in methods
        else None,
        "A method marked † uses the right answer to decide whether to try again, so its score "
        "cannot be had on a problem whose answer is unknown."
        if any(map(graded.gated, methods))
        else None,
        "The lenient score is an upper bound, which counts many outputs that are wrong.",
    )
    return Finding(
        "rates",
        "Solve rates",
        headline,
        prose.sentences(summary),
        prose.sentences(detail),
        [_table(graded, set_name, methods)],
        ["scores", "paper-table-1"],
        {"every attempt": cells.filters(graded, set_name, first)},
    )


def _table(graded: GradedRun, set_name: str, methods: list[str]) -> Table:
    parts = in_parts(graded, set_name)
    rows: list[cells.Row] = []
    for gated, kind in ((False, "Without the answer key"), (True, "Answer-gated")):
        own = [method for method in methods if graded.gated(method) == gated]
        rows += [[kind]] * bool(own)
        for method in own:
            strict = [rate(graded, set_name, method, among) for among in (None, *parts.values())]
            lenient = rate(graded, set_name, method, solved=LENIENT)
            rows.append(
                [
                    cells.linked(graded, set_name, method),
                    cells.counts(strict[0]) if strict[0] else cells.NOT_RUN,
                    *(cells.rate_text(found) if found else cells.NOT_RUN for found in strict),
                    cells.level(lenient) if lenient else cells.NOT_RUN,
                    cells.crashes(graded, set_name, method),
                ]
            )
    strictly = ["All", *(name[0].upper() + name[1:] for name in parts)]
    return Table(
        "solve-rates",
        f"Solve rates on {prose.problem_set(set_name)}. A method with several seeds has a count "
        "for each, and their mean as its rate.",
        [cells.METHOD, Column("Solved")]
        + [Column(title, group="Strict grading (95% CI)") for title in strictly]
        + [Column("Lenient bound"), Column("Programs that crashed")],
        rows,
        cells.ran(graded, methods),
    )
