"""Threats to validity, with this run's own figures."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.ledger import MATHQ, Ledger
from reproduce.analysis.results import Results
from reproduce.analysis.statistics import POWER, detectable_difference
from reproduce.report import cells
from reproduce.report.document import Block, Heading, Paragraph


def threats(ledger: Ledger, results: Results) -> Iterator[Block]:
    yield Heading("Threats to validity")
    yield from (Paragraph(text, lead, "point") for lead, text in _threats(ledger))


def _threats(ledger: Ledger) -> Iterator[tuple[str, str]]:
    if cells.stand_ins(ledger, ledger.run.manifest.methods):
        yield (
            "Other models.",
            "A stand-in may be too weak to reason, or to follow reasoning, where the paper's "
            "models are not. That a gain is absent here does not show that it is absent there.",
        )
    yield (
        "Contamination.",
        "mathQ has been public since 2022, with its answers and the Codex programs, and MATH, "
        "SVAMP and GSM8K for longer. Any later model, the paper's included, may have been trained "
        "on them.",
    )
    if set_name := ledger.benchmark:
        n = max(len(ledger.shared(set_name, [method])) for method in ledger.methods(set_name))
        smallest = detectable_difference(n) if n else None
        reach = (
            f"the smallest difference that a paired test finds {POWER:.0%} of the time is "
            f"{100 * smallest:.0f} points, at best"
            if smallest
            else "no paired test can find any difference"
        )
        yield (
            "Sample size.",
            f"With {digits.counted(n, 'problem')} of {set_name}, {reach}. The intervals treat the "
            "problems as a random sample of their kind. McNemar's test also treats them as "
            "independent, which problems from one template are not.",
        )
    ends = [grade for key in ledger.grades for grade in ledger.each(*key)]
    unjudged = {(m.problem.set, m.problem.id) for m in ends if m.verdict == "unjudgeable"}
    text = (
        "It can refuse a right answer in an odd form, and accept one that is right by luck, since "
        "it reads results and not derivations."
    )
    if unjudged:
        problems = digits.counted(len(unjudged), "problem")
        text += f" It could not judge an output on {problems}; such an output counts as unsolved."
    yield "The judge.", text
    if MATHQ in ledger.problems:
        yield (
            "The key.",
            "Our corrections to mathQ's answers are model-labelled. Each has a program that "
            "derives it, and the scores are also given without them.",
        )
    yield (
        "Our reading of the paper.",
        "Prompts, decoding, model variants and training are our own choices where the paper is "
        "silent, and other choices would give other scores.",
    )
    yield (
        "Hardware.",
        "Greedy decoding can change with the processor and the size of a batch, so another machine "
        "may not write the same programs.",
    )
