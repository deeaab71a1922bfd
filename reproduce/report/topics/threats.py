"""What could make the results wrong, or keep them from carrying over."""

from collections.abc import Iterator

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.primary import focus
from reproduce.analysis.results import Results
from reproduce.analysis.statistics import POWER, detectable_like
from reproduce.report.render.document import Block, Paragraph
from reproduce.report.writing import prose
from reproduce.report.writing.topic import Topic


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    set_name, _ = focus(graded, results.primary)
    threats = {"Sample size.": _sample_size(graded, results, set_name)}
    if graded.is_study:
        threats["The design was not blind."] = (
            "A trial on half of mathQ decided which methods run and which test is primary, and the "
            "judge had been corrected on this model's earlier outputs. That trial also suggested "
            "the solver with no key, which was built once the other scores were known. Its rules "
            "and the prompt were chosen on other problems."
        )
    if set_name:
        threats["Our reading of the paper."] = (
            "Prompts, decoding and training are our own choices where the paper is silent, and "
            "other choices would give other scores. So may another processor or batch size."
        )
        threats["Contamination."] = (
            "mathQ has been public since 2022 with its answers, and MATH, SVAMP and GSM8K for "
            "longer. Any later model, the paper's included, may have been trained on them."
        )
    threats["The judge."] = (
        "It reads results and not derivations, so it accepts an answer that is right by luck."
    )
    return (Paragraph(text, lead, "point") for lead, text in threats.items() if text)


def _sample_size(graded: GradedRun, results: Results, set_name: str) -> str | None:
    """Of the primary test, or else of the first on this set."""
    tests = [results.primary.whole] if results.primary else []
    tests += [test.gain for test in results.secondary if test.gain.set == set_name]
    test = next((each for each in tests if each.p is not None), None)
    if test is None or test.interval is None:
        return None
    smallest = detectable_like(test.interval, test.n)
    text = (
        f"{prose.on(test.n, test.set)}, the test of {prose.method(graded, test.a)} against "
        f"{prose.method(graded, test.b)}"
    )
    if smallest is None:
        return f"{text} can find no difference at all."
    return (
        f"{text} needs a true difference of about {100 * smallest:.0f} points to find it "
        f"{POWER:.0%} of the time."
    )


TOPIC = Topic("threats", "Threats to validity", section=_section)
