"""How far the judge can be trusted, and how far the scores rest on our rules and our key."""

import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from reams.base.files import DATA
from reams.judge.lenient import RULES, Rule
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.grades.overrules import item_of
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Cell, Column, Paragraph, Table
from reproduce.report.writing import cells
from reproduce.report.writing.topic import Topic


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


def _finding(graded: GradedRun, results: Results) -> Paragraph:
    """The other tests are easier, or were written for the purpose, so none is pooled with it."""
    real = measurements()[0]
    return Paragraph(
        "Our judge is a program that compares each output with the answer key. Of a model's real "
        f"outputs on mathQ ({real.labels}), it refused {1 - real.right_accepted / real.right:.1%} "
        f"of {real.right} right ones and accepted {real.wrong_accepted / real.wrong:.1%} of "
        f"{real.wrong} wrong ones. Lenient grading gives a generous bound, by also accepting such "
        "things as a simulation or a partial answer.",
        "Grading is automatic.",
    )


def _disputes(graded: GradedRun) -> Counter[Rule]:
    """How many distinct outputs each rule accepts."""
    grades = (grade for key in graded.grades for grade in graded.every(*key))
    return Counter({item_of(record): rule for g in grades for record, rule in g.disputed}.values())


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    text = (
        "Each program runs in a sandbox. The judge picks out its final answer without looking at "
        "the key, and then compares the two. A plot is judged from the figure's data. This strict "
        "grading gives every score, unless a table says otherwise. A person grading by eye may be "
        "kinder, so lenient rules give an upper bound. In this run they accept "
        f"{digits.counted(_disputes(graded).total(), 'output')} that the judge refuses. “reams "
        "review” shows such outputs to a reviewer, whose verdicts then replace ours."
    )
    if faulty := sum("fault" in p.tags for p in graded.problems.get(MATHQ, {}).values()):
        text += (
            f" For {faulty} of this run's mathQ problems, the published answer is wrong, "
            "incomplete or corrupted, or the question is garbled. Our key corrects them. The "
            "corrections are model-labelled, and each has a program that derives it."
        )
    yield Paragraph(text)
    yield Table(
        "judge-accuracy",
        "The judge's accuracy on outputs that were new to it. Every report quotes the same tests, "
        "and each was measured before the judge was corrected on it.",
        [
            Column("Outputs", "left", width=2),
            Column("Labels", "left", width=1),
            *cells.centred("Right ones", "Wrong ones", under="Accepted"),
        ],
        [
            [r.outputs, r.labels, f"{r.right_accepted}/{r.right}", f"{r.wrong_accepted}/{r.wrong}"]
            for r in measurements()
        ],
    )


def _appendix(graded: GradedRun, results: Results) -> Iterator[Block]:
    counts = _disputes(graded)
    yield Table(
        "lenient-rules",
        "The lenient rules, and how many distinct outputs each was the first to accept.",
        [Column("Rule", "left"), Column("It accepts if", "left", width=1), Column("Outputs")],
        [[rule, words, str(counts[rule])] for rule, words in RULES.items()],
    )
    yield from cells.split_tables(
        graded,
        "sensitivity",
        "Solve rates under other rules, and without the problems of mathQ that are at fault. A "
        "literal is a program that only prints a constant, which we accept and flag. results.json "
        "has every set.",
        "Rule",
        [s for s in results.sensitivity if s.set == graded.benchmark or s.method in graded.replays],
    )
    if results.overrules:
        yield _overrules(graded, results)


def _overrules(graded: GradedRun, results: Results) -> Table:
    rows: list[cells.Row] = []
    for o in results.overrules:
        problem = Cell(
            o.problem, f"{o.set}, item {o.item}", explore={"set": o.set, "problem": o.problem}
        )
        verdicts = (verdict.replace("_", " ") for verdict in (o.judge, o.verdict))
        rows.append([problem, ", ".join(o.methods), *verdicts, o.reason])
    return Table(
        "overrules",
        "A reviewer's verdicts. Every number in this report follows the reviewer.",
        [
            Column("Problem", "left", width=3),
            Column("Methods", "left", width=3),
            *cells.centred("Judge", "Reviewer"),
            Column("Reason", "left", width=4),
        ],
        rows,
        cells.ran(graded, [method for o in results.overrules for method in o.methods]),
    )


TOPIC = Topic("grading", "Grading", _finding, _section, _appendix)
