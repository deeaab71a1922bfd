"""In the study's paper: what reinforcement learning did for a model of CodeT5's architecture."""

from collections.abc import Iterator

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.quoted import encoder_decoder
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Paragraph, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic
from rl_codet5.arms import ARMS


def _finding(graded: GradedRun, results: Results) -> Paragraph | None:
    if not graded.is_study:
        return None
    run = encoder_decoder()
    lead = run.primary.whole
    after, before, rival = (run.score(lead.set, arm) for arm in (lead.a, lead.b, "codet5-expert"))
    return Paragraph(
        f"{prose.on(lead.n, lead.set)}, {run.model} went from {cells.level(before.greedy)} to "
        f"{cells.level(after.greedy)}, a difference of {prose.points(lead)}. "
        f"Imitating its own right programs reached {cells.level(rival.greedy)}.",
        f"On word problems, {after.learns_by} {prose.standing(lead, lead.p)} its supervised start.",
    )


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    if not graded.is_study:
        return
    run = encoder_decoder()
    sets = list(dict.fromkeys(score.set for score in run.policies))
    rates = {(s.set, s.method): cells.rate_text(s.greedy) for s in run.policies}
    arms = {s.method: s.learns_by or "none" for s in run.policies}
    yield Paragraph(
        "The paper says that PPO (Schulman et al., 2017) gave CodeT5 “a 10% increment”, and gives "
        f"no data or settings. In the run rl-real, {run.model} stands in for that architecture. It "
        "first imitates a few programs, and is then rewarded for right answers to word problems "
        "(Patel et al., 2021). These figures are quoted from that run, which has its own report."
    )
    yield Table(
        "encoder-decoder",
        "Greedy solve rates, as means over the training seeds, with 95% confidence intervals.",
        [*cells.left("Arm", "Training"), *cells.centred(*sets)],
        [
            [arm, how + _reward(arm), *(rates.get((name, arm), "–") for name in sets)]
            for arm, how in arms.items()
        ],
        f"Model: {run.model} (stand-in).",
    )


def _reward(arm: str) -> str:
    return f", {ARMS[arm].reward} reward" if arm in ARMS and ARMS[arm].reward else ""


TOPIC = Topic("encoder-decoder", "Training an encoder-decoder", _finding, _section, is_result=True)
