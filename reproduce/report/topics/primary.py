"""The one test that the profile fixed as the run's purpose."""

from collections.abc import Iterator

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.primary import Primary
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Paragraph, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic


def outcome(graded: GradedRun, primary: Primary) -> Paragraph:
    whole, lenient = primary.whole, primary.lenient
    text = (
        f"This was the primary test, chosen in advance. {prose.comparison(graded, whole, whole.p)}"
    )
    if prose.standing(whole, whole.p) != prose.standing(lenient, lenient.p):
        text += (
            " The conclusion depends on the grading: with both graded leniently, the difference "
            f"is {prose.points(lenient, lenient.p)}."
        )
    view = cells.filters(graded, whole.set, whole.a, whole.b)
    return Paragraph(text, prose.ranking(graded, [whole]), explore={"where they disagree": view})


def _finding(graded: GradedRun, results: Results) -> Paragraph | None:
    return outcome(graded, results.primary) if results.primary else None


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    if (primary := results.primary) is None:
        return
    whole, pair = primary.whole, (primary.whole.a, primary.whole.b)
    parts = {f"Only {name}": found for name, found in primary.parts.items()}
    rows = {"All": whole, **parts, "All, graded leniently": primary.lenient}
    yield Paragraph(
        f"The profile named this comparison, of {whole.a} with {whole.b}, before the run. It is "
        "the only test that needs no correction for multiple comparisons. The rows after the "
        "first describe it, and are not further tests."
    )
    yield Table(
        "primary",
        f"The primary test on {prose.problem_set(whole.set)}. The difference is in points.",
        cells.left("Problems") + cells.comparing(*(cells.named(graded, m) for m in pair)),
        [[label, *cells.compared(found)] for label, found in rows.items()],
        cells.ran(graded, pair),
    )


TOPIC = Topic("primary", "The primary test", _finding, _section, is_result=True)
