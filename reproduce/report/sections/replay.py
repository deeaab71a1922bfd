"""The audit of the Codex baseline."""

from collections.abc import Iterator

from baselines.codex_replay import AS_NOTEBOOK, AS_SCRIPT
from reproduce.analysis.estimates import share
from reproduce.analysis.ledger import MATHQ, Ledger
from reproduce.analysis.replay import AUTOMATIC, Tally
from reproduce.analysis.results import Results
from reproduce.report import cells
from reproduce.report.document import Block, Cell, Column, Heading, Paragraph, Table, absent
from reproduce.report.sections.tables import library_figure

_WAYS = {AS_SCRIPT.name: "Script", AS_NOTEBOOK.name: "Notebook"}
_NOTE = "Model: Codex, through the programs that Drori et al. published."


def replay(ledger: Ledger, results: Results) -> Iterator[Block]:
    yield Heading("The Codex programs, replayed")
    if not (replays := results.replays):
        yield absent("The published Codex programs were not replayed.")
        return
    last = replays[-1]
    yield Paragraph(
        f"Codex is withdrawn, but its programs are published. mathQ labels "
        f"{last.by_label[AUTOMATIC].programs} of these {last.n} as automatic solutions; the rest "
        "needed a person's help and do not count for Codex. Each was run as a plain script, and as "
        "a notebook would run it, with the usual imports present and the last expression shown. "
        "The programs were published because they worked, so they stay out of the comparisons "
        "between models. Today's libraries and our stricter key can both cost them a solution."
    )
    columns = [
        Column(title, group=_WAYS[found.method])
        for found in replays
        for title in ("Correct", "With simulations")
    ]

    def row(label: str, tallies: list[Tally], n: int = 0) -> cells.Row:
        counts = [(c, n or t.programs) for t in tallies for c in (t.correct, t.accepted)]
        return [label, str(tallies[-1].programs), *(_cell(*count) for count in counts)]

    whole = row(f"Codex's score, out of {last.n}", [r.by_label[AUTOMATIC] for r in replays], last.n)
    yield Table(
        "replay",
        "The published tally and what holds today. “Edited” means that Codex was prompted with an "
        "extended or rewritten question.",
        [Column("", "left"), Column("Programs"), *columns],
        [whole, *(row(label, [r.by_label[label] for r in replays]) for label in last.by_label)],
        _NOTE,
    )
    yield Table(
        "replay-by-category",
        "The programs labelled automatic, by category.",
        [Column("Category", "left"), Column("Programs"), *columns],
        [
            [category, str(tally.programs)]
            + [
                str(count)
                for own in (r.by_category.get(category, Tally(0, 0, 0)) for r in replays)
                for count in (own.correct, own.accepted)
            ]
            for category, tally in last.by_category.items()
        ],
        _NOTE,
    )
    causes = dict.fromkeys(cause for found in reversed(replays) for cause in found.causes)
    if causes:
        yield Table(
            "replay-causes",
            "Each program labelled automatic that is not correct today, by cause.",
            [
                Column("Cause", "left", width=2),
                *(Column(_WAYS[r.method]) for r in replays),
                Column(f"Problem numbers ({_WAYS[last.method].lower()})", "left", width=4),
            ],
            [
                [
                    cause,
                    *(str(len(found.causes.get(cause, ()))) for found in replays),
                    _ids(last.causes.get(cause, [])),
                ]
                for cause in causes
            ],
            _NOTE,
        )
    if figure := library_figure(ledger, MATHQ, AS_SCRIPT.name):
        yield figure


def _cell(count: int, n: int) -> Cell:
    found = share(count, n)
    return Cell(f"{count}: {cells.rate_text(found)}" if found else "0")


def _ids(names: list[str]) -> str:
    """As in “18.01: 5, 12; Algebra: 3”."""
    numbers: dict[str, list[str]] = {}
    for name in names:
        course, _, number = name.removeprefix("MATH_").rpartition("_Question_")
        numbers.setdefault(course.replace("_", " "), []).append(number.lstrip("0"))
    return "; ".join(f"{course}: {', '.join(own)}" for course, own in numbers.items())
