"""Why the problems that were not solved failed, and what the limits cost."""

from collections import Counter
from collections.abc import Iterator

from reams.methods.interface import MOST_CUT_OFF
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.primary import focus
from reproduce.analysis.measures.programs import Stage, cause_of, exception_of
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Cell, Column, Paragraph, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic
from rl_codet5.arms import PPO

MOST_METHODS, MOST_EXCEPTIONS = 14, 3


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    set_name, methods = focus(graded, results.primary)
    own = {f.method: f for f in results.failures if f.set == set_name and f.method in methods}
    if not (failing := [method for method in own if own[method].causes][:MOST_METHODS]):
        return
    first = next((method for method in ("reams", PPO) if method in failing), failing[0])
    unsolved = [grade for grade in graded.each(set_name, first) if not grade.solved]
    cause, count = next(iter(own[first].causes.items()))
    text = (
        f"The commonest cause of failure for {prose.method(graded, first)} was “{cause}”, with "
        f"{count} of {len(unsolved)}."
    )
    if raised := Counter(
        exception_of(g.chosen) for g in unsolved if g.chosen and cause_of(g) == "raised an error"
    ):
        named = (f"{name} ({n})" for name, n in raised.most_common(MOST_EXCEPTIONS))
        text += f" Its programs most often raised {digits.listed(named)}."
    yield Paragraph(text, explore={"its attempts": cells.filters(graded, set_name, first)})
    causes = dict.fromkeys(cause for method in failing for cause in own[method].causes)
    yield Table(
        "failures",
        f"Failures on {prose.problem_set(set_name)} by cause, for each method's last attempt under "
        "its first seed. “Cut short” means that the reply ran out of tokens or began to repeat.",
        [cells.METHOD, *cells.centred("Problems", *map(str.capitalize, causes))],
        [
            [cells.named(graded, m), str(own[m].n), *(str(own[m].causes.get(c, 0)) for c in causes)]
            for m in failing
        ],
        cells.ran(graded, failing),
    )


def _appendix(graded: GradedRun, results: Results) -> Iterator[Block]:
    if not (stages := results.stages):
        return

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

    yield Table(
        "limits",
        "What the limits cost at each stage, under all seeds: replies cut off at the token limit, "
        "replies stopped because they began to repeat, and programs that ran out of time. Bold is "
        f"over {MOST_CUT_OFF:.0%}. A first try that methods share is counted under zero-shot.",
        [
            cells.METHOD,
            Column("Stage and model", "left"),
            *cells.centred("Replies", "Cut off", "Repeating", "Out of time"),
        ],
        cells.under_sets((stage.set, row(stage)) for stage in stages),
        cells.ran(graded, [stage.method for stage in stages]),
    )


TOPIC = Topic("failures", "What went wrong", section=_section, appendix=_appendix)
