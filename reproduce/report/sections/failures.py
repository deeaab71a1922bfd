"""Why the problems that were not solved failed."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.measures.programs import cause_of, exception_of
from reproduce.analysis.results import Results
from reproduce.report.render import charts
from reproduce.report.render.document import Block, Chart, Heading, Paragraph
from reproduce.report.sections.front import focus
from reproduce.report.writing import cells, prose

MOST_METHODS, MOST_EXCEPTIONS = 6, 3
_IN_WORDS = {
    "wrong answer": "a wrong answer",
    "raised an error": "a program that raised an error",
    "syntax error": "a program that was not valid Python",
    "cut short": "a reply that ran out of tokens or began to repeat",
    "out of time": "a program that ran out of time",
    "size limit": "a program that passed a limit on size",
    "no answer shown": "an output with no answer in it",
    "filtered": "a reply that the server's content filter withheld",
    "abstained": "an abstention",
    "approximate": "a simulation's estimate of an exact value",
    "unjudgeable": "an output that cannot be judged",
}


def failures(graded: GradedRun, results: Results) -> Iterator[Block]:
    set_name, methods = focus(graded, results) or ("", [])
    own = {f.method: f for f in results.failures if f.set == set_name and f.method in methods}
    failing = [method for method in own if any(own[method].causes.values())]
    if not failing:
        return
    first = next((m for m in ("reams", "codet5-ppo") if m in failing), failing[0])
    causes = Counter(own[first].causes)
    (cause, count), *others = (+causes).most_common(3)
    text = f"It accounts for {count} of the {digits.counted(causes.total(), 'failure')}"
    seeded = ", under its first seed" * (len(graded.grades[set_name, first]) > 1)
    text += f" on {prose.problem_set(set_name)}{seeded}."
    if others:
        text += f" Next came {digits.listed(f'{_IN_WORDS[c]} ({n})' for c, n in others)}."
    raised = Counter(
        exception_of(grade.chosen)
        for grade in graded.each(set_name, first)
        if grade.chosen and not grade.solved and cause_of(grade) == "raised an error"
    )
    if raised:
        named = (f"{name} ({n})" for name, n in raised.most_common(MOST_EXCEPTIONS))
        lead = "The commonest errors were" if len(raised) > 1 else "The only kind of error was"
        text += f" {lead} {digits.listed(named)}."
    yield Heading("What went wrong")
    yield Paragraph(
        text,
        f"The commonest cause of failure for {prose.method(graded, first)} was {_IN_WORDS[cause]}.",
        see=["failures", "limits"],
        explore={
            words: cells.filters(graded, set_name, first) | {"verdict": verdict}
            for words, verdict in (("wrong answers", "wrong"), ("no answer", "no_answer"))
            if any(grade.verdict == verdict for grade in graded.each(set_name, first))
        },
    )
    shown = list(own.values())[:MOST_METHODS]
    shares = {
        cells.named(graded, f.method): {c: count / f.n for c, count in f.causes.items()}
        for f in shown
    }
    yield Chart(
        "failures",
        f"Failures on {prose.problem_set(set_name)} by cause, for each method's last attempt under "
        f"its first seed. {cells.ran(graded, [f.method for f in shown])}",
        partial(charts.stacked_bars, shares=shares, axis="Share of the problems (%)"),
        0.85 + 0.16 * len(shares),
    )
