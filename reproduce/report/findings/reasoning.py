"""Whether it is the reasoning that helps: REAMS against other kinds of second try."""

from functools import partial

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.comparisons import CONTROLS
from reproduce.analysis.inference.estimates import Gain, gain
from reproduce.analysis.measures.reasoning import Workflow
from reproduce.analysis.results import Results
from reproduce.analysis.statistics import ALPHA
from reproduce.report.render import charts
from reproduce.report.render.document import Chart
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Finding, corrected_p

MOST_OTHER_SETS = 2


def finding(graded: GradedRun, results: Results) -> Finding | None:
    if not results.workflows:
        return None
    flow, *others = results.workflows
    rescued = (
        f"REAMS's second try rescued {flow.rescued} of {digits.counted(flow.retried, 'failure')}."
    )
    leads = control_leads(graded, flow.set)
    if not flow.retried:
        headline, text = "REAMS never needed its second try.", "So the reasoning was not tested."
    elif not leads:
        headline, text = rescued, "Any second try can rescue some, and no control for that ran."
    else:
        headline, text = _headline(graded, results, leads), rescued
    primary = results.primary.whole.pair if results.primary else None
    is_tested = bool(flow.retried and leads)
    marginal = [
        prose.method(graded, lead.b)
        for lead in leads
        if (lead.p or 0) < ALPHA <= (corrected_p(results, lead) or 0)
    ]
    caveat = (
        f" The difference from {digits.listed(marginal)} is significant only before the correction "
        "for multiple tests."
        if marginal and len(leads) > 1  # With one control, the headline has said so.
        else ""
    )
    rivals = [lead for lead in leads if lead.pair != primary and is_tested]
    elsewhere = [
        f"On {prose.problem_set(other.set)}: {_headline(graded, results, own)}"
        for other in others[:MOST_OTHER_SETS]
        if other.retried and (own := control_leads(graded, other.set))
    ]
    return Finding(
        "reasoning",
        "Does the reasoning help?",
        headline,
        f"{text} It {prose.scored(graded, rivals[:2])}{caveat}" if rivals else text,
        prose.sentences([_WHY if is_tested else None, text, _stated(flow), *elsewhere]),
        [_forest(graded, leads)] if is_tested else [],
        ["comparisons", "controls", "stated-answers"],
        {"the rescues": cells.filters(graded, flow.set, "reams", "zero-shot")}
        if (flow.set, "zero-shot") in graded.grades
        else {},
        on_first_page=not is_tested or bool(rivals),
    )


_WHY = (
    "REAMS tries again only where it is told that it failed, so any second try would raise its "
    "score. Each control gets the same second chance, without the explanation."
)


def control_leads(graded: GradedRun, set_name: str) -> list[Gain]:
    ordered = sorted(CONTROLS, key=lambda name: name != "resample")
    return [lead for control in ordered if (lead := gain(graded, set_name, "reams", control))]


def _headline(graded: GradedRun, results: Results, leads: list[Gain]) -> str:
    if len(leads) == 1:
        return prose.outcome(graded, leads[0], corrected_p(results, leads[0]))
    clear = [g for g in leads if (p := corrected_p(results, g)) is not None and p < ALPHA]
    ahead, behind = sum(g.value > 0 for g in clear), sum(g.value < 0 for g in clear)
    controls = f"the {len(leads)} other kinds of second try"
    if not clear:
        which = "either" if len(leads) == 2 else "any"
        return f"REAMS was not clearly better or worse than {which} of {controls}."
    if ahead == len(leads):
        return f"REAMS did clearly better than each of {controls}."
    if ahead == len(clear) == len(leads) - 1:
        [level] = (prose.method(graded, g.b) for g in leads if g not in clear)
        return f"REAMS did clearly better than each other kind of second try, except {level}."
    worse = f", and clearly worse than {behind}" * bool(behind)
    return f"REAMS did clearly better than {ahead or 'none'} of {controls}{worse}."


def _stated(flow: Workflow) -> str | None:
    if not flow.retried:
        return None
    within = f"In {flow.stated} of the rescues, the explanation had already stated the answer. "
    return within * bool(flow.rescued) + (
        f"On {digits.counted(flow.stated_in_vain, 'problem')} the explanation stated the answer "
        "and the program still failed."
    )


def _forest(graded: GradedRun, leads: list[Gain]) -> Chart:
    rows = [charts.Estimate(f"{g.b} (n = {g.n})", g.value, g.interval) for g in leads]
    return Chart(
        "lead-over-controls",
        f"REAMS's lead over each control on {prose.problem_set(leads[0].set)}, with 95% confidence "
        "intervals that are not corrected for the number of controls. "
        f"{cells.ran(graded, ['reams', *(lead.b for lead in leads)], dagger=False)}",
        partial(charts.dots, rows=rows, axis="REAMS's solve rate less the control's (points)"),
        charts.dots_height(rows, legend=False),
    )
