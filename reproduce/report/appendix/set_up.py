"""What was run."""

from collections.abc import Iterator
from pathlib import PurePath

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun, method_order
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.analysis.rl.training import arms_in
from reproduce.config.built_in import BUILT_IN
from reproduce.report.render.document import Block, Cell, Column, Paragraph, Table
from reproduce.report.writing import cells
from rl_codet5.arms import leaves, members

# The manifest lists them all.
_ROWS_SHOWN = 20


def set_up(graded: GradedRun, results: Results) -> Iterator[Block]:
    manifest, paper = graded.run.manifest, load_paper()
    names = {role: paper.name_for(role, facts) for role, facts in manifest.models.items()}
    if manifest.models:
        yield Table(
            "models",
            "The models that ran, and those that the paper names.",
            [Column(title, "left") for title in ("Role", "In the paper")]
            + [Column("In this run", "left"), Column("Precision", "left")],
            [
                [
                    role,
                    paper.models[role].named if role in paper.models else "none",
                    Cell(facts.known_as + " (stand-in)" * paper.is_stand_in(role, names[role])),
                    facts.precision
                    if facts.stated_precision is None
                    else f"{facts.stated_precision}, as stated in the profile",
                ]
                for role, facts in manifest.models.items()
            ],
        )
    for role, facts in manifest.models.items():
        if facts.served and facts.served != facts.name:
            yield Paragraph(
                f"For the {role} model the profile asks for {facts.name}, and the server answered "
                f"as {facts.served}. This report goes by the server's name."
            )
        if facts.refused:
            yield Paragraph(
                f"The {role} model's server refused these fields of a request, so the run went "
                f"without them: {', '.join(facts.refused)}."
                + " Its replies were not greedy."
                * ("temperature" in facts.refused)
            )
    yield Table(
        "methods",
        "The methods. One marked † is answer-gated: it is told whether its answer is right, and "
        "tries again if not. No answer reaches a prompt or a program.",
        [cells.METHOD, Column("What it does", "left", width=1), Column("Seeds")],
        [
            [
                cells.named(graded, method),
                _summary(graded, method),
                cells.by_seed(manifest.methods[method].seeds),
            ]
            for method in sorted(manifest.methods, key=method_order)
        ],
    )
    yield Table(
        "experiments",
        "The experiments. Methods are compared only on the problems that they share.",
        [Column("Set", "left"), Column("Problems"), Column("Methods", "left", width=1)],
        [[e.set, str(len(e.problems)), ", ".join(e.methods)] for e in manifest.experiments],
    )
    for set_name, reason in manifest.omitted.items():
        yield Paragraph(reason, f"{set_name} was left out.")
    yield from _readings(graded)


def _readings(graded: GradedRun) -> Iterator[Block]:
    rows: list[list[str]] = []
    for name, reading in graded.run.manifest.readings.items():
        rows += ([name, f"Left out: {row}"] for row in reading.left_out[:_ROWS_SHOWN])
        if (more := len(reading.left_out) - _ROWS_SHOWN) > 0:
            rows.append([name, f"Left out: {more:,} more, which manifest.json lists."])
        rows += ([name, notice] for notice in reading.notices)
    if rows:
        columns = [Column("File", "left", width=1), Column("Remark", "left", width=3.4)]
        yield Table(
            "readings", "What was left out of, or found in, the run's files.", columns, rows
        )


def _summary(graded: GradedRun, method: str) -> str:
    profile = graded.run.manifest.profile
    if method in BUILT_IN and method not in profile.methods:
        text = BUILT_IN[method].summary
    elif (own := profile.methods.get(method)) and own.base:
        changed = (f"{'.'.join(key)} = {_shown(value)}" for key, value in leaves(own.settings))
        text = f"As {own.base}, with {digits.listed(changed)}."
    else:
        text = "Added by this run's profile."
    for name, table in profile.arms.items():
        if (changes := members(name, table).get(method)) is not None:
            said = (f" {'.'.join(key)} = {_shown(value)}." for key, value in changes.items())
            return arms_in(graded)[method].summary + "".join(said)
    return text


def _shown(value: object) -> str:
    return PurePath(value).name if isinstance(value, str) and value.startswith("/") else str(value)
