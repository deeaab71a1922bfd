"""The audit of the Codex baseline."""

from collections.abc import Iterator

from baselines.codex_replay import AS_NOTEBOOK, AS_SCRIPT
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.measures.replay import Tally
from reproduce.analysis.results import Results
from reproduce.report.appendix.published import library_figure
from reproduce.report.findings.replay import NOTE
from reproduce.report.render.document import Block, Cell, Column, Paragraph, Table
from reproduce.report.writing import cells

_WAYS = {AS_SCRIPT.name: "Script", AS_NOTEBOOK.name: "Notebook"}


def replay(graded: GradedRun, results: Results) -> Iterator[Block]:
    if not (replays := results.replays):
        return
    last = replays[-1]
    yield Paragraph(
        "Each program was run as a plain script, and as a notebook would run it, with the usual "
        "imports present and the last expression shown. The programs were published because they "
        "worked, so they stay out of the comparisons between models."
    )
    columns = [
        Column(title, group=_WAYS[found.method])
        for found in replays
        for title in ("Strict", "With simulations", "Lenient")
    ]

    def row(label: str, tallies: list[Tally]) -> cells.Row:
        counts = [count for t in tallies for count in (t.correct, t.accepted, t.lenient)]
        return [label, str(tallies[-1].programs), *map(str, counts)]

    yield Table(
        "replay",
        "The programs that are right, by mathQ's label. “Edited” means that Codex was prompted "
        "with an extended or rewritten question.",
        [Column("", "left"), Column("Programs"), *columns],
        [row(label, [r.by_label[label] for r in replays]) for label in last.by_label],
        NOTE,
    )
    nothing = Tally(0, 0, 0, 0)
    yield Table(
        "replay-by-category",
        "The programs labelled automatic that are right, by category.",
        [Column("Category", "left"), Column("Programs"), *columns],
        [row(c, [r.by_category.get(c, nothing) for r in replays]) for c in last.by_category],
        NOTE,
    )
    causes = dict.fromkeys(cause for found in reversed(replays) for cause in found.causes)
    disputed = {cause for found in replays for cause in found.disputed}

    def view(cause: str) -> dict[str, str]:
        named = {"problem": ",".join(last.causes.get(cause, ()))}
        return cells.filters(graded, MATHQ, last.method) | named

    if causes:
        yield Table(
            "replay-causes",
            "Each program labelled automatic that the judge refuses, by cause.",
            [
                Column("The program", "left", width=3),
                *(Column(_WAYS[r.method]) for r in replays),
                Column(f"Problem numbers ({_WAYS[last.method].lower()})", "left", width=4),
            ],
            cells.under_sets(
                (
                    "Accepted by the lenient rules" if cause in disputed else "Refused by both",
                    [
                        cause,
                        *(str(len(found.causes.get(cause, ()))) for found in replays),
                        Cell(_ids(last.causes.get(cause, [])), explore=view(cause)),
                    ],
                )
                for cause in causes
            ),
            NOTE,
        )
    if figure := library_figure(graded, MATHQ, AS_SCRIPT.name):
        yield figure


def _ids(names: list[str]) -> str:
    """As in “18.01: 5, 12; Algebra: 3”."""
    numbers: dict[str, list[str]] = {}
    for name in names:
        course, _, number = name.removeprefix("MATH_").rpartition("_Question_")
        numbers.setdefault(course.replace("_", " "), []).append(number.lstrip("0"))
    return "; ".join(f"{course}: {', '.join(own)}" for course, own in numbers.items())
