"""How far the judge can be trusted, and what the lenient bound adds in this run."""

import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from reams.base.files import DATA
from reams.judge.lenient import RULES, Rule
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.grades.overrules import item_of
from reproduce.report.render.document import Block, Column, Heading, Paragraph, Table


@dataclass(frozen=True)
class Measurement:
    outputs: str
    labels: str
    right: int
    right_accepted: int
    wrong: int
    wrong_accepted: int


@cache
def measurements() -> tuple[Measurement, ...]:
    table = tomllib.loads((DATA / "judge-accuracy.toml").read_text("utf-8"))
    return tuple(Measurement(**row) for row in table["measurements"])


def accuracy_in_words() -> str:
    return (
        "Our judge is a program that compares each output with the answer key. "
        f"{_on_real_programs()} Lenient grading gives a generous bound, by also accepting such "
        "things as a simulation or a partial answer."
    )


def _on_real_programs() -> str:
    """The other tests are easier, or were written for the purpose, so none is pooled with it."""
    real = measurements()[0]
    return (
        f"Of a model's real outputs on mathQ ({real.labels}), the judge refused "
        f"{1 - real.right_accepted / real.right:.1%} of {real.right} right ones and accepted "
        f"{real.wrong_accepted / real.wrong:.1%} of {real.wrong} wrong ones."
    )


def disputes(graded: GradedRun) -> Counter[Rule]:
    """How many distinct outputs each rule accepts."""
    grades = (
        g for by_seed in graded.grades.values() for own in by_seed.values() for g in own.values()
    )
    return Counter({item_of(record): rule for g in grades for record, rule in g.disputed}.values())


def grading(graded: GradedRun) -> Iterator[Block]:
    yield Heading("How accurate is the judge?", name="grading")
    text = (
        "Every report quotes the same tests, and each was measured before the judge was corrected "
        "on it. The lenient rules accept any printed value, a simulation, output before a crash, "
        "looser rounding, another order, a part of the answer and a few rarer cases."
    )
    if counts := disputes(graded):
        text += (
            f" In this run they accept {digits.counted(counts.total(), 'output')} that the judge "
            "refuses. “reams review” shows those to a reviewer, whose verdicts then replace ours."
        )
    else:
        text += " In this run they accept no output that the judge refuses."
    yield Paragraph(text, _on_real_programs(), see=["judge-accuracy", "lenient-rules"])
    yield Table(
        "judge-accuracy",
        "The judge's accuracy on outputs that were new to it.",
        [Column("Outputs", "left", width=2), Column("Labels", "left", width=1)]
        + [Column(title, group="Accepted") for title in ("Right ones", "Wrong ones")],
        [
            [r.outputs, r.labels, f"{r.right_accepted}/{r.right}", f"{r.wrong_accepted}/{r.wrong}"]
            for r in measurements()
        ],
    )


def lenient_rules(graded: GradedRun) -> Table:
    counts = disputes(graded)
    return Table(
        "lenient-rules",
        "The lenient rules, and how many distinct outputs each was the first to accept.",
        [
            Column("Rule", "left"),
            Column("It accepts an attempt if", "left", width=1),
            Column("Outputs"),
        ],
        [[rule, words, str(counts[rule])] for rule, words in RULES.items()],
    )
