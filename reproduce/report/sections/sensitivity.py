"""How far the scores rest on our rules, our key and our judge."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.estimates import Rate
from reproduce.analysis.ledger import MATHQ, REPLAYS, Ledger
from reproduce.analysis.results import Results
from reproduce.report import cells
from reproduce.report.document import Block, Cell, Column, Heading, Paragraph, Table, absent


def sensitivity(ledger: Ledger, results: Results) -> Iterator[Block]:
    yield Heading("Other ways to score")
    shown = ledger.benchmark or MATHQ
    rates: dict[tuple[str, str], dict[str, Rate]] = {}
    for split in results.sensitivity:
        if split.set == shown:
            rates.setdefault((split.set, split.method), {})[split.part] = split.rate
    if rates:
        text = (
            "An approximate answer is a simulation's estimate of an exact value, which the paper "
            "accepts. A literal is a program that only prints a constant, which we accept and flag."
        )
        if shown == MATHQ:
            text += (
                " The later columns leave out the problems whose published answer we changed, "
                "those whose question is garbled, and the second of each pair of duplicates."
            )
        yield Paragraph(text + " results.json has the intervals, and the other sets.")
        parts = list(dict.fromkeys(part for row in rates.values() for part in row))
        rows = {key: [_brief(row.get(part)) for part in parts] for key, row in rates.items()}
        scored = {key: row for key, row in rows.items() if key[1] not in REPLAYS}
        caption = "Solve rates under other rules"
        yield from cells.score_tables(ledger, "sensitivity", caption, parts, scored)
        if replayed := [[key[1], *row] for key, row in rows.items() if key[1] in REPLAYS]:
            columns = [cells.METHOD, *map(Column, parts)]
            note = cells.ran(ledger, REPLAYS)
            yield Table("sensitivity-replay", f"{caption}: the replay.", columns, replayed, note)
    else:
        yield absent("There is no score yet.")
    yield Heading("Overrules", 2)
    yield from _overrules(ledger, results)


def _brief(rate: Rate | None) -> Cell:
    if rate is None:
        return Cell("no problems", tone="muted")
    return Cell(cells.level(rate), cells.counts(rate))


def _overrules(ledger: Ledger, results: Results) -> Iterator[Block]:
    if overrules := results.overrules:
        changed = sum(overrule.verdict != overrule.judge for overrule in overrules)
        yield Table(
            "overrules",
            f"A reviewer's {digits.counted(len(overrules), 'verdict')}, of which {changed} "
            f"{'differs' if changed == 1 else 'differ'} from the judge's. Every number in this "
            "report follows the reviewer.",
            [
                Column("Problem", "left", width=3),
                Column("Methods", "left", width=3),
                Column("Judge"),
                Column("Reviewer"),
                Column("Reason", "left", width=4),
            ],
            [
                [
                    Cell(o.problem, f"{o.set}, item {o.item}", problem=(o.set, o.problem)),
                    ", ".join(o.methods),
                    *(verdict.replace("_", " ") for verdict in (o.judge, o.verdict)),
                    o.reason,
                ]
                for o in overrules
            ],
            cells.ran(ledger, [m for o in overrules for m in o.methods]),
        )
    else:
        yield absent("No verdict was overruled. “reams review” draws a sample for a reviewer.")
    if bounded := [score for score in results.scores if score.missed_retries]:
        yield Table(
            "bounds",
            "Answer-gated methods that stopped on an answer which no longer stands, and so missed "
            "a retry. Their scores are bounds, here and wherever they are shown.",
            [cells.METHOD, *map(Column, ("Seed", "Missed retries", "At least", "At most"))],
            cells.under_sets(
                (
                    s.set,
                    [cells.named(ledger, s.method), str(s.seed), str(s.missed_retries)]
                    + [f"{count}/{s.n}" for count in (s.solved, s.solved + s.missed_retries)],
                )
                for s in bounded
            ),
            cells.ran(ledger, [score.method for score in bounded]),
        )
