"""Whether the models may have memorized mathQ."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.results import Results
from reproduce.analysis.statistics import ALPHA
from reproduce.report.render.document import Block, Paragraph, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    if not results.variations:
        return
    first, varied = next(iter(results.variations.items()))
    change = "raised" if varied.difference > 0 else "lowered"
    change = change if varied.p is not None and varied.p < ALPHA else "did not clearly change"
    yield Paragraph(
        "mathQ and Codex's programs were public before these models were trained, and a model "
        "that had memorized them would do worse with other numbers.",
        f"Other numbers {change} the score of {prose.method(graded, first)}.",
    )
    yield Table(
        "varied",
        "Problems solved as published and with other numbers (mathq-varied), under the first "
        "seed. The difference is in points, and p is from McNemar's exact test.",
        [
            cells.METHOD,
            *cells.centred(
                "n", "Original", "Varied", "Only original", "Only varied", "Difference", "p"
            ),
        ],
        [
            [
                cells.named(graded, method),
                *map(str, (v.n, v.solved_b, v.solved_a, v.only_b, v.only_a)),
                cells.difference(v.difference, v.interval, v.n),
                digits.p_value(v.p),
            ]
            for method, v in results.variations.items()
        ],
        cells.ran(graded, results.variations),
    )


TOPIC = Topic("contamination", "Contamination", section=_section, is_result=True)
