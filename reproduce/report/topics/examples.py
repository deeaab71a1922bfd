"""One rescue and one failure, shown whole. A question is printed only if it is the kit's own."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from reams.problems.sets import SETS
from reproduce.analysis.grades.graded_run import Grade, GradedRun
from reproduce.analysis.inference.primary import focus
from reproduce.analysis.results import Results
from reproduce.report.explorer import answer_text
from reproduce.report.render.document import Block, Listing, Listings, Paragraph
from reproduce.report.writing import cells, prose
from reproduce.report.writing.listings import MOST_LINES, fitting, height
from reproduce.report.writing.topic import Topic
from reproduce.store.quotes import Quotes
from reproduce.store.records import Record

_OURS = (*(name for name, each in SETS.items() if not each.sources), "rl-held-out", "rl-unseen")


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    set_name, methods = focus(graded, results.primary)
    if not methods:
        return
    method = results.primary.whole.a if results.primary else methods[0]
    method = "reams" if results.workflows else method
    # The sets whose questions can be shown come first.
    sets = sorted(graded.sets, key=lambda name: (name not in _OURS, name != set_name))
    grades = [[g for g in graded.each(name, method) if g.attempts] for name in sets]
    is_gated = graded.gated(method)
    kinds = {
        "A rescue." if is_gated else "A success.": [
            [g for g in own if g.solved and g.chosen and g.chosen.attempt >= is_gated]
            for own in grades
        ],
        "A failure.": [[g for g in own if not g.lenient] for own in grades],
    }
    shown = {
        lead: _typical(own)
        for lead, by_set in kinds.items()
        if (own := next(filter(None, by_set), None))
    }
    if not shown:
        return
    text = (
        f"These are from {prose.method(graded, method)}. Each is of median length among those of "
        "its kind that fit the page, and was chosen by nothing else."
    )
    if any(grade.problem.set not in _OURS for grade in shown.values()):
        text += (
            " A question that is not ours to publish is named by its id, and […] stands where a "
            "model quoted it. The HTML report has the whole text."
        )
    yield Paragraph(text)
    for lead, grade in shown.items():
        problem = grade.problem
        question = f": “{_line(problem.question)}”" if problem.set in _OURS else "."
        view = cells.filters(graded, problem.set, method) | {"problem": problem.id}
        yield Paragraph(
            f"Problem {problem.id} of {prose.problem_set(problem.set)}{question} "
            f"Its answer key: {_line(answer_text(problem))}",
            lead,
            explore={"open it": view},
        )
        yield Listings([fitting(column) for column in _columns(grade)])


def _typical(grades: Sequence[Grade]) -> Grade:
    # Only a few hundred are measured, since a set may have many thousands.
    heights = {
        index: max(map(height, _columns(grades[index])))
        for index in range(0, len(grades), len(grades) // 300 + 1)
    }
    ordered = sorted(heights, key=heights.__getitem__)
    short = [index for index in ordered if heights[index] <= MOST_LINES] or ordered[:1]
    return grades[short[len(short) // 2]]


def _columns(grade: Grade) -> list[list[Listing]]:
    """The explanation beside the programs, or else each try in a column."""
    problem, last = grade.problem, grade.chosen or grade.attempts[-1]
    quotes = Quotes({} if problem.set in _OURS else {"question": problem.question})
    records = [grade.attempts[0], last] if last is not grade.attempts[0] else [last]
    titles = ("First program", "Program after the failure") if records[1:] else ("Program",)
    tries = [_try(title, record) for title, record in zip(titles, records, strict=True)]
    explained = [
        Listing("Explanation", re.sub(r"\n\s*\n", "\n", call.completion.strip()), is_code=False)
        for call in last.calls[:-1]
    ]
    columns = [[*tries[0], *tries[1]], explained] if explained and tries[1:] else tries
    return [[Listing(e.title, quotes.masked(e.text), e.is_code) for e in c] for c in columns]


def _try(title: str, record: Record) -> list[Listing]:
    result = record.output.strip("\n") or ("(a figure)" if record.figures else "(nothing)")
    if record.last_error:
        result = f"{record.output.strip()}\n{record.last_error}".strip("\n")
    verdict = record.verdict.replace("_", " ")
    if record.program is None:
        return [Listing(f"Reply ({verdict})", result, is_code=False)]
    program = re.sub(r"\n\s*\n", "\n", record.program)
    return [Listing(title, program), Listing(f"Its output ({verdict})", result)]


def _line(text: str) -> str:
    return textwrap.shorten(text, 400, placeholder=" …")


TOPIC = Topic("examples", "Examples", section=_section)
