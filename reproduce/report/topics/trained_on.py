"""Section 5.2 as it reads: PPO on the very problems that are scored."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.results import Results
from reproduce.analysis.rl.trained_on import TrainedOn
from reproduce.report.render.document import Block, Paragraph, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic

_SIDES = {True: "trained on", False: "not trained on"}


def _finding(graded: GradedRun, results: Results) -> Paragraph | None:
    """The study's first page has these scores among its systems."""
    return _gains(results) if results.trained_on and not graded.is_study else None


def _gains(results: Results) -> Paragraph:
    first, *others = results.trained_on
    rows = [first, *(row for row in others if row.arms == first.arms)]
    said = [
        f"On {digits.counted(row.gain.n, 'problem')} of {prose.problem_set(row.gain.set)} "
        f"{'that it was' if row.gain.set == first.gain.set else 'whose originals it was'} "
        f"{_SIDES[row.trained]}, the policy went from {cells.level(row.untrained)} to "
        f"{cells.level(row.rate)}, a difference of {prose.points(row.gain)}."
        for row in rows
    ]
    if first.untrained_pass_at_k is not None:
        said.append(
            f"With no training, one of {first.k} samples is right for "
            f"{digits.percent(first.untrained_pass_at_k, first.gain.n)} of the trained problems."
        )
    lead = (
        f"A policy was trained on {prose.problem_set(first.gain.set)} itself, as a test of memory."
    )
    return Paragraph(" ".join(said), lead)


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    if not results.trained_on:
        return
    yield Paragraph(
        "The paper names no training data but the problems that it scores, so its gain from PPO "
        "may be remembered successes. A method whose name begins with “trained-on” was rewarded "
        "on scored problems, and its score is no measure of ability. Only a gain on problems that "
        "it was not trained on shows that it learnt something else."
    )
    if graded.is_study:
        yield _gains(results)
    yield Table(
        "trained-on",
        "Greedy solve rates after training on a scored set, or on each half of its categories. A "
        "varied problem goes with its original. “Over unseen” is the lead over the policy that "
        "trained on the other half. Pass@k is the share that plain sampling solves, where k is "
        "at most the rollouts of each trained problem.",
        [
            *cells.left("Problems"),
            *cells.centred("Greedy", "Pass@k", under="Untrained"),
            *cells.centred("Rollouts", "Rate (95% CI)", "Gain", "Over unseen", under="Trained"),
        ],
        cells.under_sets((digits.listed(row.arms), _row(row)) for row in results.trained_on),
        cells.ran(graded, results.trained_on[0].arms),
    )


def _row(row: TrainedOn) -> cells.Row:
    n, at_k = row.gain.n, row.untrained_pass_at_k
    return [
        f"{row.gain.set}, {_SIDES[row.trained]} ({n})",
        cells.level(row.untrained),
        "–" if at_k is None else f"{digits.percent(at_k, n)} (k = {row.k})",
        str(row.rollouts),
        cells.rate_text(row.rate),
        cells.gain_text(row.gain),
        cells.gain_text(row.over_unseen) if row.over_unseen else "–",
    ]


TOPIC = Topic("trained-on", "Training on the scored problems", _finding, _section, is_result=True)
