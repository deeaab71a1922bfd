"""The paper's three systems on the same problems: REAMS, the few-shot baseline and PPO."""

from collections.abc import Iterator
from dataclasses import dataclass

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GATED_SYSTEMS, MATHQ, GradedRun
from reproduce.analysis.inference.estimates import Gain, Rate, gain, rate
from reproduce.analysis.quoted import encoder_decoder
from reproduce.analysis.results import Results
from reproduce.analysis.rl.trained_on import TrainedOn
from reproduce.report.render.document import Block, Column, Paragraph, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic
from rl_codet5.arms import PPO

_LABELS = dict(zip((*GATED_SYSTEMS, PPO), ("REAMS", "few-shot", "PPO"), strict=True))
_SIDES = {True: "that it was trained on", False: "that it never saw"}


@dataclass(frozen=True)
class System:
    title: str
    label: str
    """Short enough for a figure."""
    rate: Rate
    behind: tuple[Gain, ...] = ()
    """The lead over it of each of `GATED_SYSTEMS` that comes before it."""


def systems(graded: GradedRun, results: Results) -> list[System]:
    """Empty, unless REAMS and the few-shot baseline both ran."""
    name, _ = graded.main_methods
    if not (names := graded.shared(name, GATED_SYSTEMS)):
        return []
    found = []
    for place, (method, label) in enumerate(_LABELS.items()):
        if own := rate(graded, name, method, names):
            leads = (gain(graded, name, other, method, names) for other in GATED_SYSTEMS[:place])
            found.append(System(prose.method(graded, method), label, own, (*filter(None, leads),)))
    for row in _halves(results, name):
        side = "trained on" if row.trained else "unseen"
        title = f"PPO on problems {_SIDES[row.trained]}"
        found.append(System(title, f"PPO,\n{side}", row.rate, row.behind))
    if graded.is_study:
        small, model = encoder_decoder().score(MATHQ, PPO), encoder_decoder().model
        title = f"the stand-in {model} after {small.learns_by} on word problems"
        found.append(System(title, "RL,\nsmall T5", small.greedy))
    return found


def _halves(results: Results, set_name: str) -> list[TrainedOn]:
    rows = results.trained_on
    return [row for row in rows if (row.gain.set, row.arms) == (set_name, rows[0].arms)]


def _finding(graded: GradedRun, results: Results) -> Paragraph | None:
    if not (found := systems(graded, results)):
        return None
    lead = found[1].behind[0]
    text = prose.comparison(graded, lead)
    if alone := rate(graded, lead.set, "zero-shot", graded.shared(lead.set, GATED_SYSTEMS)):
        text += f" The code model alone solved {cells.level(alone)}."
    if (halves := _halves(results, lead.set)) and halves[0].untrained == halves[-1].untrained:
        ends = (
            f"{cells.level(row.rate)} on problems {_SIDES[row.trained]}"
            + (f", a difference of {prose.points(row.gain)}" if row.trained else "")
            for row in halves
        )
        text += (
            f" PPO took {digits.listed(graded.models(halves[0].arms[0]))} from "
            f"{cells.level(halves[0].untrained)} to {', and to '.join(ends)}."
        )
    elif policies := [f"{each.title} solved {cells.level(each.rate)}" for each in found[2:]]:
        text += f" Of the same problems, {digits.listed(policies)}."
    if graded.is_study and not results.trained_on:
        text += " PPO on these problems themselves has not been run."
    view = cells.filters(graded, lead.set, *GATED_SYSTEMS)
    headline = prose.ranking(graded, [lead], results.secondary)
    return Paragraph(text, headline, explore={"where they disagree": view})


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    if not (found := systems(graded, results)):
        return
    yield Paragraph(
        "The first two systems share a code model and its first try, and each gets one more try "
        "where the key says that it failed. A policy is a far smaller model with a single try, so "
        "a lead over it says nothing about reinforcement learning itself."
    )
    yield Table(
        "systems",
        "The systems on the same problems. Each lead is a paired difference in points, with its "
        "95% CI and its uncorrected p-value. A policy from another run is given no test.",
        [
            Column("System", "left", width=1),
            *cells.centred("Solved, by seed", "Rate (95% CI)"),
            *cells.centred(*(each.label for each in found[:2]), under="The lead over it of"),
        ],
        [
            [each.title, cells.counts(each.rate), cells.rate_text(each.rate), *_leads(each)]
            for each in found
        ],
        cells.ran(
            graded, [*GATED_SYSTEMS, PPO, *(arm for row in results.trained_on for arm in row.arms)]
        ),
    )


def _leads(system: System) -> list[str]:
    leads = [
        cells.gain_text(lead) + ("" if lead.p is None else f", {prose.p_value(lead.p)}")
        for lead in system.behind
    ]
    return leads + ["–"] * (len(GATED_SYSTEMS) - len(leads))


TOPIC = Topic("systems", "The three systems", _finding, _section, is_result=True)
