"""What was run, and where that departs from the paper."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.ledger import MATHQ, Ledger, method_order
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.config.registry import BUILT_IN
from reproduce.report import cells
from reproduce.report.document import Block, Cell, Column, Heading, Paragraph, Table

# The manifest lists them all.
_ROWS_SHOWN = 20


def set_up(ledger: Ledger, results: Results) -> Iterator[Block]:
    manifest, paper = ledger.run.manifest, load_paper()
    yield Heading("Set-up")
    yield Paragraph(
        "A method marked † is answer-gated: it is told whether its answer is right, and tries "
        "again if not. The others are blind. The two kinds never share a column of scores. No "
        "answer reaches a prompt or a program. A score counts only the verdict “correct”, over "
        "all the problems that the method was given, and sets of problems are never pooled."
    )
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
                    Cell(facts.known_as + " (stand-in)" * paper.is_stand_in(role, facts.known_as)),
                    facts.precision,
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
        "The methods.",
        [cells.METHOD, Column("What it does", "left", width=1), Column("Seeds")],
        [
            [
                cells.named(ledger, method),
                "Added by this run's profile."
                if method in manifest.profile.get("methods", ()) or method not in BUILT_IN
                else BUILT_IN[method].summary,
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
    yield from _readings(ledger)
    yield Heading("Departures from the paper", 2)
    yield from (Paragraph(text, lead, "point") for lead, text in _departures(ledger))


def _readings(ledger: Ledger) -> Iterator[Block]:
    rows: list[list[str]] = []
    for name, reading in ledger.run.manifest.readings.items():
        rows += ([name, f"Left out: {row}"] for row in reading.left_out[:_ROWS_SHOWN])
        if (more := len(reading.left_out) - _ROWS_SHOWN) > 0:
            rows.append([name, f"Left out: {more:,} more, which manifest.json lists."])
        rows += ([name, notice] for notice in reading.notices)
    if rows:
        columns = [Column("File", "left", width=1), Column("Remark", "left", width=3.4)]
        yield Table(
            "readings", "What was left out of, or found in, the run's files.", columns, rows
        )


def _departures(ledger: Ledger) -> Iterator[tuple[str, str]]:
    manifest, paper = ledger.run.manifest, load_paper()
    settings = manifest.profile.get("settings", {})
    yield (
        "Grading.",
        "The authors ran and graded programs by eye. Here a judge picks out a program's final "
        "answer before it looks at the key, and judges a plot from the figure's data.",
    )
    if problems := ledger.problems.get(MATHQ):
        faulty = sum("fault" in problem.tags for problem in problems.values())
        yield (
            "The key.",
            f"For {faulty} of this run's {len(problems)} mathQ problems the published answer is "
            "wrong, incomplete or corrupted, or the question is garbled. Our key corrects them; "
            "its audit is model-labelled. Models see the original question, never the edited one.",
        )
    most = max((len(ledger.shared(MATHQ, [m])) for m in ledger.methods(MATHQ)), default=0)
    if ledger.benchmark and most < paper.text.problems:
        yield (
            "Problems.",
            f"The models ran on {most or 'none'} of the paper's {paper.text.problems}.",
        )
    if cells.stand_ins(ledger, manifest.methods):
        text = "Those marked above are stand-ins for the paper's."
        if "reason" in manifest.models and manifest.models["reason"] == manifest.models.get("code"):
            text += " One model both reasons and writes programs, where the paper has two."
        yield "Models.", text
    if {"zero-shot", "reams"} & manifest.methods.keys():
        limits = [
            f"{settings[key]} tokens for {words}"
            for key, words in (("program_tokens", "a program"), ("reasoning_tokens", "reasoning"))
            if key in settings
        ]
        rounds = settings.get("rounds", 1)
        yield (
            "Prompts.",
            "The paper gives no prompts or decoding settings, so ours follow its description. "
            f"Decoding is greedy{f', up to {digits.listed(limits)}' if limits else ''}. Algorithm "
            f"1 has one round of reasoning and Figure 2 repeats it; this run has {rounds}.",
        )
    if "codex-few-shot" in manifest.methods:
        yield "Codex.", "It is withdrawn, so its few-shot procedure runs on this run's code model."
    if any(method.startswith("codet5-") for method in manifest.methods):
        yield (
            "Training.",
            "The paper gives no data or settings for PPO, and mentions no warm start. Ours trains "
            "LoRA adapters on problems that are in no scored set.",
        )
