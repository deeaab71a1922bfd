"""Every policy on every set, the curves of training, and what a point of accuracy cost."""

from collections.abc import Iterator, Sequence
from functools import partial

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.results import Results
from reproduce.analysis.rl.training import Training, TrainingGain, read_left_out, read_logs
from reproduce.report.findings.training import MOST_ARMS, policy_tables
from reproduce.report.render import charts
from reproduce.report.render.document import Block, Cell, Chart, Column, Table
from reproduce.report.writing import cells

_CURVES = {
    "reward": "Reward",
    "solve_rate": "Rollouts solved (share)",
    "kl": "KL from the start (nats)",
    "entropy": "Entropy (nats)",
    "no_signal_rate": "Groups with no signal (share)",
    "clip_fraction": "Clip fraction",
    "explained_variance": "Explained variance",
}


def training(graded: GradedRun, results: Results) -> Iterator[Block]:
    if not (methods := list(filter(graded.is_policy, graded.run.manifest.methods))):
        return
    note, sets = cells.ran(graded, methods), list(dict.fromkeys(s.set for s in results.policies))
    if sets[1:] or not results.training_gains or len(methods) > MOST_ARMS:
        yield from policy_tables(graded, results, sets, "all-policies")
    if gains := [found for found in results.training_gains if found.gain.set in sets]:
        yield _gains(graded, gains, note)
    yield from _curves(graded, note)
    if results.trainings:
        yield _costs(results.trainings, note)
    if left_out := read_left_out(graded.run.folder):
        yield Table(
            "training-left-out",
            "The problems that were not trained on.",
            [
                cells.METHOD,
                Column("Source", "left"),
                Column("Problems"),
                Column("Why", "left", width=1),
            ],
            [[method, source, f"{count:,}", reason] for method, source, reason, count in left_out],
        )


def _curves(graded: GradedRun, note: str) -> Iterator[Chart]:
    logs = read_logs(graded.run.folder)
    panels: dict[str, dict[str, list[charts.Curve]]] = {}
    for field, title in _CURVES.items():
        for (method, _), steps in logs.items():
            if curve := {s.step: value for s in steps if (value := getattr(s, field)) is not None}:
                panels.setdefault(title, {}).setdefault(method, []).append(charts.smoothed(curve))
    if panels:
        yield Chart(
            "ppo-curves",
            "The arms that learn from rollouts, with a line for each seed. A long training is "
            f"shown as means over blocks of steps. {note}",
            partial(charts.curves, panels=panels, methods=[method for method, _ in logs]),
            0.4 + 1.4 * -(-len(panels) // 3),
        )


def _gains(graded: GradedRun, gains: Sequence[TrainingGain], note: str) -> Table:
    def row(found: TrainingGain) -> cells.Row:
        gain = found.gain
        each = [(a - b) / gain.n for a, b in zip(gain.only_a, gain.only_b, strict=True)]
        return [
            cells.pair_named(graded, gain),
            cells.gain_text(gain),
            cells.by_seed(digits.points(value, gain.n) for value in each),
            "undefined" if gain.relative is None else f"{digits.points(gain.relative, gain.n)}%",
            *(
                Cell("–", tone="muted") if cost is None else digits.rounded(cost)
                for cost in (found.seconds_per_point, found.tokens_per_point)
            ),
        ]

    return Table(
        "training-gains",
        "What each training gained over its start, and the compute for each point of that gain. A "
        "relative gain over zero is undefined. There is no cost for a point where nothing was "
        "gained, or between two rival trainings.",
        [Column("", "left")]
        + [Column(title, group="Gain") for title in ("Points (95% CI)", "By seed", "Relative")]
        + [Column(title, group="For a point") for title in ("Seconds", "Tokens")],
        cells.under_sets((found.gain.set, row(found)) for found in gains),
        note,
    )


def _costs(trainings: Sequence[Training], note: str) -> Table:
    titles = (
        "Seed",
        "Steps",
        "Step chosen",
        "Rollouts",
        "Tokens",
        "CPU seconds",
        "In the reward",
    )
    return Table(
        "training-cost",
        "Each training's own cost, without validation and without the training that it starts "
        "from. The reward's share of the time is that of running and judging programs.",
        [cells.METHOD, *map(Column, titles), Column("Warnings", "left", width=1)],
        [
            [
                t.method,
                *map(str, (t.seed, t.steps, t.chosen_step)),
                f"{t.rollouts:,}" if t.rollouts else "–",
                *map(digits.rounded, (t.tokens, t.cpu_seconds)),
                f"{t.reward_seconds / t.seconds:.0%}" if t.reward_seconds and t.seconds else "–",
                ", ".join(t.warnings) or "none",
            ]
            for t in trainings
        ],
        note,
    )
