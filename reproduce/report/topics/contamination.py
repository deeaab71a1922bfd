"""Whether the models may have memorized mathQ and its published programs."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.measures.contamination import FEWEST_TOKENS, NEAR_COPY
from reproduce.analysis.results import Results
from reproduce.analysis.statistics import ALPHA
from reproduce.report.render.document import Block, Paragraph, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    if not results.variations:
        return
    varied = results.variations[0]
    change = "raised" if varied.difference > 0 else "lowered"
    change = change if varied.p < ALPHA else "did not clearly change"
    yield Paragraph(
        "mathQ and Codex's programs were public before these models were trained, and a model "
        "that had memorized them would do worse with other numbers.",
        f"Other numbers {change} the score of {prose.method(graded, varied.method)}.",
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
                cells.named(graded, v.method),
                *map(
                    str, (v.n, v.solved_original, v.solved_varied, v.only_original, v.only_varied)
                ),
                cells.difference(v.difference, v.interval, v.n),
                digits.p_value(v.p),
            ]
            for v in results.variations
        ],
        cells.ran(graded, [variation.method for variation in results.variations]),
    )


def _appendix(graded: GradedRun, results: Results) -> Iterator[Block]:
    rows = []
    for near in results.nearness:
        numbers = (
            str(near.n),
            str(len(near.near_copies)),
            f"{near.to_own:.2f}",
            f"{near.to_other:.2f}",
        )
        rows.append((near.set, [cells.named(graded, near.method), *numbers]))
    if rows:
        yield Table(
            "nearness",
            "How near each method's programs come to Codex's: the median share of tokens in "
            "common, without comments and imports. Another problem's program shows what style "
            f"alone gives. A near copy shares {NEAR_COPY:.0%} with a program of {FEWEST_TOKENS} "
            "tokens or more. For an answer-gated method, the retries are compared.",
            [
                cells.METHOD,
                *cells.centred("Programs", "Near copies"),
                *cells.centred("Its problem's", "Another's", under="Similarity to"),
            ],
            cells.under_sets(rows),
            cells.ran(graded, [near.method for near in results.nearness]),
        )


TOPIC = Topic("contamination", "Contamination", None, _section, _appendix, is_result=True)
