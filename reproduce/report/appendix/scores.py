"""Every score, what it cost, and why the other problems failed."""

from collections.abc import Iterator, Sequence

from reams.methods.interface import MOST_CUT_OFF
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.estimates import LENIENT, rate
from reproduce.analysis.measures.programs import Cost, Stage
from reproduce.analysis.measures.splits import Split
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Cell, Column, Paragraph, Table
from reproduce.report.writing import cells
from rl_codet5.data.sets import RL_SETS

# The rest of the split by category is in tables/all-scores.csv.
MOST_METHODS = 5
MOST_CATEGORIES = 30


def all_scores(graded: GradedRun, results: Results) -> Iterator[Block]:
    rows: list[tuple[str, cells.Row]] = []
    for set_name, method in graded.grades:
        if method not in graded.replays and (found := rate(graded, set_name, method)):
            score = cells.rate_text(found)
            sides = ["", score] if graded.gated(method) else [score, ""]
            lenient = rate(graded, set_name, method, solved=LENIENT) or found
            counts = [*map(cells.counts, (found, lenient)), cells.crashes(graded, set_name, method)]
            rows.append((set_name, [cells.linked(graded, set_name, method), *sides, *counts]))
    if rows:
        yield Table(
            "scores",
            "Every method on every set. With several seeds, the rate is their mean.",
            [cells.METHOD]
            + [Column(t, group="Solve rate (95% CI)") for t in ("Blind", "Answer-gated")]
            + [Column(t, group="Solved, by seed") for t in ("Strict", "Lenient")]
            + [Column("Programs that crashed")],
            cells.under_sets(rows),
            cells.ran(graded, [m for name in graded.sets for m in graded.methods(name)]),
        )
    if results.unfinished:
        yield Table(
            "unfinished",
            "Work that is not finished. Part of an experiment is not scored, since a method may "
            "close its solved problems first.",
            [cells.METHOD, Column("Seed"), Column("Problems done")],
            cells.under_sets(
                (u.set, [u.method, str(u.seed), f"{u.done}/{u.planned}"])
                for u in results.unfinished
            ),
        )
    if graded.benchmark and graded.benchmark not in RL_SETS:
        yield from _by_category(graded, graded.benchmark)


def _by_category(graded: GradedRun, set_name: str) -> Iterator[Table]:
    parts: dict[str, list[str]] = {}
    for name, problem in graded.problems[set_name].items():
        parts.setdefault(problem.category or "(none)", []).append(name)
    if 1 < len(parts) <= MOST_CATEGORIES:
        sizes = {m: len(graded.shared(set_name, [m])) for m in graded.methods(set_name)}
        methods = [method for method, size in sizes.items() if size == max(sizes.values())]
        splits = [
            Split(set_name, method, category, found)
            for category, among in parts.items()
            for method in methods[:MOST_METHODS]
            if (found := rate(graded, set_name, method, among))
        ]
        caption = "The main methods by category. tables/all-scores.csv has every method and set."
        yield from cells.split_tables(graded, "by-category", caption, "Category", splits)


def cost_and_failures(graded: GradedRun, results: Results) -> Iterator[Block]:
    if not results.costs:
        return
    set_name = results.costs[0].set
    yield Paragraph(
        "Costs are means for one problem. A first stage that methods share is charged to each of "
        "them, and training to none. A model's seconds are its share of a batch's time on the "
        "machine that wrote the reply, which need not be the same for all. Tokens compare anywhere."
    )
    own: dict[str, Cost] = {}
    for cost in results.costs:
        own.setdefault(cost.method, cost)
    yield Table(
        "cost",
        f"The cost of a problem of {set_name}.",
        [cells.METHOD, Column("Problems")]
        + [Column(title, group="Tokens") for title in ("Written", "Read")]
        + [Column(title, group="Seconds") for title in ("Model", "Programs")],
        [
            [
                cells.named(graded, c.method),
                str(c.rate.n),
                *map(
                    digits.rounded, (c.tokens, c.prompt_tokens, c.model_seconds, c.program_seconds)
                ),
            ]
            for c in own.values()
        ],
        cells.ran(graded, own),
    )
    yield from _failures(graded, results, set_name)
    if results.stages:
        yield _stages(graded, results.stages)


def _stages(graded: GradedRun, stages: Sequence[Stage]) -> Table:
    def row(stage: Stage) -> cells.Row:
        share = stage.cut_off / stage.replies
        cut_off = f"{stage.cut_off} ({digits.percent(share, stage.replies)})"
        return [
            cells.named(graded, stage.method),
            f"{'retry' if stage.retry else 'first try'}, {stage.role}",
            str(stage.replies),
            Cell(cut_off, tone="strong" if share > MOST_CUT_OFF else ""),
            *map(str, (stage.looping, stage.timed_out)),
        ]

    return Table(
        "limits",
        "What the limits cost at each stage, under all seeds: replies cut off at the token limit, "
        "replies stopped because they began to repeat, and programs that ran out of time. Bold is "
        f"over {MOST_CUT_OFF:.0%}. A first try that methods share is counted under zero-shot.",
        [cells.METHOD, Column("Stage and model", "left")]
        + [Column(title) for title in ("Replies", "Cut off", "Repeating", "Out of time")],
        cells.under_sets((stage.set, row(stage)) for stage in stages),
        cells.ran(graded, [stage.method for stage in stages]),
    )


def _failures(graded: GradedRun, results: Results, set_name: str) -> Iterator[Block]:
    failures = [found for found in results.failures if found.set == set_name]
    causes = [cause for cause in failures[0].causes if any(f.causes[cause] for f in failures)]
    if not causes:
        return
    note = cells.ran(graded, [found.method for found in failures])
    yield Table(
        "failures",
        f"Failures on {set_name} by cause, under each method's first seed. “Cut short” means that "
        "the reply ran out of tokens or began to repeat.",
        [cells.METHOD, Column("Problems"), *(Column(cause.capitalize()) for cause in causes)],
        [
            [cells.named(graded, f.method), str(f.n), *(str(f.causes[cause]) for cause in causes)]
            for f in failures
        ],
        note,
    )
