"""What the results mean, and the threats to their validity."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.inference.estimates import gain
from reproduce.analysis.measures.programs import cost
from reproduce.analysis.results import Results
from reproduce.analysis.statistics import ALPHA, POWER, detectable_like
from reproduce.report.findings.reasoning import control_leads
from reproduce.report.render.document import Block, Heading, Paragraph
from reproduce.report.sections.front import focus
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import corrected_p


def discussion(graded: GradedRun, results: Results) -> Iterator[Block]:
    yield Heading("Discussion and threats to validity")
    if text := prose.sentences([_thesis(graded, results), _sharpening(results)]):
        yield Paragraph(text)
    yield from (Paragraph(text, lead, "point") for lead, text in _threats(graded, results))


def _thesis(graded: GradedRun, results: Results) -> str | None:
    if not (flows := results.workflows) or not flows[0].retried:
        return None
    name = flows[0].set
    second, lead = (gain(graded, name, "reams", other) for other in ("zero-shot", "resample"))
    if second is None or lead is None or lead.interval is None:
        return None
    text = (
        "The paper credits its gain to the explanation, and has no control for the second try "
        f"itself. Here the second try added {prose.points(second)}. "
    )
    p = corrected_p(results, lead)
    if p is not None and p < ALPHA and lead.value > 0:
        text += "A plain second sample added less, which supports the paper's account."
        if level := [
            prose.method(graded, rival.b)
            for rival in control_leads(graded, name)
            if rival.value <= 0 or (corrected_p(results, rival) or 0) >= ALPHA
        ]:
            text += (
                f" But REAMS did not clearly beat {digits.listed(level)}, so the run does not show "
                "that an explanation is the best help."
            )
        return text
    if p is not None and p < ALPHA:
        return text + "A plain second sample added more, which goes against the paper's account."
    low, high = (digits.points(limit, lead.n) for limit in lead.interval)
    return text + (
        "We cannot tell that apart from what a plain second sample adds. The explanation's own "
        f"share is likely to lie between {low} and {high} points."
    )


def _sharpening(results: Results) -> str | None:
    scores = {(score.set, score.method): score for score in results.policies}
    for (name, method), after in scores.items():
        before = scores.get((name, "codet5-warm"))
        if method == "codet5-ppo" and before and before.pass_at_k and after.pass_at_k:
            n = after.greedy.n
            return (
                "RL can raise a score merely by making the policy surer of programs that it could "
                f"already sample. That would raise pass@1 and not pass@{after.samples}. On "
                f"{prose.problem_set(name)}, PPO moved pass@1 from "
                f"{digits.percent(before.pass_at_1 or 0, n)} to "
                f"{digits.percent(after.pass_at_1 or 0, n)}, and pass@{after.samples} from "
                f"{cells.level(before.pass_at_k)} to {cells.level(after.pass_at_k)}."
            )
    return None


def _unequal_cost(graded: GradedRun, set_name: str) -> str | None:
    """Nothing needs saying where the control that is given as many tokens has run."""
    pair = ("reams", "resample")
    if gain(graded, set_name, *pair) is None or gain(graded, set_name, "reams", "resample-tokens"):
        return None
    among = tuple(graded.shared(set_name, pair))
    ours, control = (cost(graded, set_name, method, among) for method in pair)
    if ours is None or control is None or ours.tokens <= control.tokens:
        return None
    return (
        f"REAMS wrote {digits.rounded(ours.tokens)} tokens for a problem of "
        f"{prose.problem_set(set_name)}, and the plain second try "
        f"{digits.rounded(control.tokens)}. Their comparison does not show what more samples would "
        "solve with as many tokens."
    )


def sample_size(graded: GradedRun, results: Results, set_name: str) -> str | None:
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


def _threats(graded: GradedRun, results: Results) -> Iterator[tuple[str, str]]:
    if cells.stand_ins(graded, graded.run.manifest.methods):
        yield (
            "Other models.",
            "A stand-in may be weaker or stronger than the paper's models, and may gain more or "
            "less from an explanation or from training. No result here need carry over to them.",
        )
    if found := focus(graded, results):
        set_name = found[0]
        if text := sample_size(graded, results, set_name):
            yield "Sample size.", text
        if text := _unequal_cost(graded, set_name):
            yield "Unequal cost.", text
        yield (
            "Our reading of the paper.",
            "Prompts, decoding and training are our own choices where the paper is silent, and "
            "other choices would give other scores. So may another processor or batch size.",
        )
        yield (
            "Contamination.",
            "mathQ has been public since 2022 with its answers, and MATH, SVAMP and GSM8K for "
            "longer. Any later model, the paper's included, may have been trained on them.",
        )
    text = "It reads results and not derivations, so it accepts an answer that is right by luck."
    if MATHQ in graded.problems:
        text += (
            " Our corrections to mathQ's answers are model-labelled. Each has a program that "
            "derives it, and the appendix gives the scores without those problems."
        )
    yield "The judge.", text
