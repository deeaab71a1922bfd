"""How far the scores rest on our rules, our key and our judge."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Cell, Column, Paragraph, Table
from reproduce.report.sections.grading import lenient_rules
from reproduce.report.writing import cells


def sensitivity(graded: GradedRun, results: Results) -> Iterator[Block]:
    models: dict[tuple[str, str], dict[str, Cell]] = {}
    replays: dict[str, dict[str, Cell]] = {}
    for split in results.sensitivity:
        cell = Cell(cells.level(split.rate), cells.counts(split.rate))
        if split.method in graded.replays:
            replays.setdefault(split.method, {})[split.part] = cell
        elif split.set == graded.benchmark:
            models.setdefault((split.set, split.method), {})[split.part] = cell
    text = "A literal is a program that only prints a constant, which we accept and flag. "
    if MATHQ in graded.sets:
        text += (
            "For mathq, the later columns leave out the problems whose published answer we "
            "changed, those whose question is garbled, and the second of each pair of duplicates. "
        )
    if results.sensitivity:
        yield lenient_rules(graded)
        yield Paragraph(text + "results.json has the intervals, and every set.")

    caption = "Solve rates under other rules"
    parts = list(dict.fromkeys(part for row in models.values() for part in row))
    rows = {key: [row.get(part, cells.NOT_RUN) for part in parts] for key, row in models.items()}
    yield from cells.score_tables(graded, "sensitivity", caption, parts, rows)
    if replays:
        yield Table(
            "sensitivity-replay",
            f"{caption}: the replay.",
            [cells.METHOD, *map(Column, next(iter(replays.values())))],
            [[method, *row.values()] for method, row in replays.items()],
            cells.ran(graded, replays),
        )
    yield from _overrules(graded, results)


def _overrules(graded: GradedRun, results: Results) -> Iterator[Block]:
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
                    Cell(
                        o.problem,
                        f"{o.set}, item {o.item}",
                        explore={"set": o.set, "problem": o.problem},
                    ),
                    ", ".join(o.methods),
                    *(verdict.replace("_", " ") for verdict in (o.judge, o.verdict)),
                    o.reason,
                ]
                for o in overrules
            ],
            cells.ran(graded, [m for o in overrules for m in o.methods]),
        )
    if bounded := [score for score in results.scores if score.missed_retries]:
        yield Table(
            "bounds",
            "Answer-gated methods that stopped on an answer which no longer stands, and so missed "
            "a retry. Their scores are bounds, here and wherever they are shown.",
            [cells.METHOD, *map(Column, ("Seed", "Missed retries", "At least", "At most"))],
            cells.under_sets(
                (
                    s.set,
                    [cells.named(graded, s.method), str(s.seed), str(s.missed_retries)]
                    + [f"{count}/{s.n}" for count in (s.solved, s.solved + s.missed_retries)],
                )
                for s in bounded
            ),
            cells.ran(graded, [score.method for score in bounded]),
        )
