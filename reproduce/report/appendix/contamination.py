"""Whether the models may have seen mathQ and its published programs."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.measures.contamination import FEWEST_TOKENS, NEAR_COPY
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Column, Table
from reproduce.report.writing import cells


def contamination(graded: GradedRun, results: Results) -> Iterator[Block]:
    if results.variations:
        titles = ("n", "Original", "Varied", "Only original", "Only varied", "Difference", "p")
        yield Table(
            "varied",
            "Problems solved as published and with other numbers (mathq-varied), under the first "
            "seed. The difference is in points, and p is from McNemar's exact test.",
            [cells.METHOD, *map(Column, titles)],
            [
                [
                    cells.named(graded, v.method),
                    *map(str, (v.n, v.solved_original, v.solved_varied)),
                    *map(str, (v.only_original, v.only_varied)),
                    cells.difference(v.difference, v.interval, v.n),
                    digits.p_value(v.p),
                ]
                for v in results.variations
            ],
            cells.ran(graded, [variation.method for variation in results.variations]),
        )
    if results.nearness:
        yield Table(
            "nearness",
            "How near each method's programs come to Codex's: the median share of tokens in "
            "common, without comments and imports. Another problem's program shows what style "
            f"alone gives. A near copy shares {NEAR_COPY:.0%} with a program of {FEWEST_TOKENS} "
            "tokens or more. For an answer-gated method, the retries are compared.",
            [cells.METHOD, Column("Programs")]
            + [Column(title, group="Similarity to") for title in ("Its problem's", "Another's")]
            + [Column("Near copies")],
            cells.under_sets(
                (
                    near.set,
                    [
                        cells.named(graded, near.method),
                        str(near.n),
                        *(f"{share:.2f}" for share in (near.to_own, near.to_other)),
                        str(len(near.near_copies)),
                    ],
                )
                for near in results.nearness
            ),
            cells.ran(graded, [near.method for near in results.nearness]),
        )
