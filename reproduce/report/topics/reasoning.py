"""Whether it is the reasoning that helps: REAMS against other kinds of second try."""

from collections.abc import Iterator
from functools import partial
from statistics import fmean

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import Grade, GradedRun
from reproduce.analysis.inference.comparisons import CONTROLS
from reproduce.analysis.inference.estimates import Gain, gain, rates_in
from reproduce.analysis.results import Results
from reproduce.report.render import charts
from reproduce.report.render.document import Block, Chart, Paragraph
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic
from reproduce.store.records import Record


def _leads(graded: GradedRun, set_name: str) -> list[Gain]:
    return [lead for control in CONTROLS if (lead := gain(graded, set_name, "reams", control))]


def _of_variants(graded: GradedRun, results: Results, set_name: str) -> list[Gain]:
    """The profile's comparisons of REAMS under other settings."""
    base_of = graded.run.manifest.profile.base_of
    return [g for g in results.gains if g.set == set_name and g.a != base_of(g.a) == "reams"]


def _retries(graded: GradedRun) -> tuple[str, list[Record], list[Grade]]:
    """The first set that REAMS ran on, if any, with its rescues and its unsolved problems."""
    set_name = next((name for name in graded.sets if (name, "reams") in graded.grades), "")
    grades = list(graded.each(set_name, "reams"))
    rescues = [g.chosen for g in grades if g.solved and g.chosen and g.chosen.attempt > 0]
    return set_name, rescues, [grade for grade in grades if not grade.solved]


def _finding(graded: GradedRun, results: Results) -> Paragraph | None:
    set_name, rescues, unsolved = _retries(graded)
    if not set_name:
        return None
    retried = len(rescues) + sum(len(grade.attempts) > 1 for grade in unsolved)
    rescued = f"REAMS's second try rescued {len(rescues)} of {digits.counted(retried, 'failure')}."
    text = "Any second try can rescue some, and no control for that ran."
    if leads := _leads(graded, set_name):
        text = prose.ranking(graded, leads, results.secondary)
    profile = graded.run.manifest.profile
    for found in _of_variants(graded, results, set_name):
        if (rounds := profile.settings_of(found.a).rounds) > 1:
            solved, rival = map(cells.level, rates_in(graded, found))
            text += (
                f" In a secondary test with {rounds} rounds, REAMS solved {solved} and "
                f"{prose.method(graded, profile.base_of(found.b))} {rival}, "
                f"a difference of {prose.points(found)}."
            )
    views = {}
    if (set_name, "zero-shot") in graded.grades:
        views["the rescues"] = cells.filters(graded, set_name, "reams", "zero-shot")
    return Paragraph(text, rescued, explore=views)


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    set_name, rescues, unsolved = _retries(graded)
    if not set_name:
        return
    stated = sum(bool(record.reasoning_states_answer) for record in rescues)
    in_vain = sum(any(r.reasoning_states_answer for r in grade.attempts) for grade in unsolved)
    yield Paragraph(
        "REAMS tries again only where it is told that it failed, so any second try would raise its "
        "score. The paper has no control for that. Each of ours gets the same second chance. "
        f"Of the {len(rescues)} rescues, the explanation had already stated the answer in "
        f"{stated}, and the program only printed a literal in {sum(r.literal for r in rescues)}. "
        f"On {digits.counted(in_vain, 'problem')} the explanation stated the answer and the "
        "program still failed.",
        see=["comparisons"],
    )
    said = [prose.comparison(graded, found) for found in _of_variants(graded, results, set_name)]
    said += _of_the_controls(graded, set_name)
    if said:
        yield Paragraph(" ".join(said))
    if leads := _leads(graded, set_name):
        rows = {f"{cells.named(graded, lead.b)} (n = {lead.n})": lead for lead in leads}
        yield Chart(
            "lead-over-controls",
            f"REAMS's lead over each control on {prose.problem_set(set_name)}, with 95% confidence "
            "intervals that are not corrected for the number of controls. "
            f"{cells.ran(graded, ['reams', *(lead.b for lead in leads)])}",
            partial(
                charts.forest, gains=rows, axis="REAMS's solve rate less the control's (points)"
            ),
            0.55 + 0.155 * len(rows),
        )


def _of_the_controls(graded: GradedRun, set_name: str) -> Iterator[str]:
    """Where a control had less than its name promises."""
    retries = (r for grade in graded.each(set_name, "codex-few-shot") for r in grade.attempts[1:])
    if examples := [record.calls[-1].examples for record in retries if record.calls]:
        yield (
            f"The retries of codex-few-shot had {fmean(examples):.1f} examples on average. These "
            "are the model's own solutions in the same category, and a failure with none has "
            "no retry."
        )
    if any(record.notes.get("same_model") for record in graded.run.records):
        yield (
            "One model has both roles here, so reasoner-codes only repeats the zero-shot program, "
            "and says nothing about a second model."
        )


TOPIC = Topic("reasoning", "Does the reasoning help?", _finding, _section, is_result=True)
