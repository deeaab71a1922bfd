"""The paper's section 5.2: PPO's curves, the ablation, and what a point of accuracy cost."""

from collections.abc import Iterator, Sequence
from functools import partial

from reproduce.analysis import digits
from reproduce.analysis.estimates import rate
from reproduce.analysis.ledger import Ledger, method_order
from reproduce.analysis.results import Results
from reproduce.analysis.training import Training, TrainingGain, read_left_out, read_logs
from reproduce.report import cells, charts
from reproduce.report.document import Block, Cell, Chart, Column, Heading, Paragraph, Table, absent
from rl_codet5.arms import ARMS, UNTRAINED
from rl_codet5.data.sets import RL_SETS

_CURVES = {
    "reward": "Reward",
    "solve_rate": "Rollouts solved (share)",
    "kl": "KL from the start (nats)",
    "entropy": "Entropy (nats)",
    "clip_fraction": "Clip fraction",
    "explained_variance": "Explained variance",
}


def training(ledger: Ledger, results: Results) -> Iterator[Block]:
    yield Heading("Reinforcement learning")
    facts = ledger.run.manifest.methods
    methods = sorted((m for m in facts if "codet5" in facts[m].roles), key=method_order)
    if not methods:
        yield absent("The experiment of the paper's section 5.2 did not run.")
        return
    yield Paragraph(
        "The paper reports that PPO gave CodeT5 “a 10% increment”, without saying whether that is "
        "in points or relative, so both are given. Checkpoints are chosen on rl-validation, so "
        "scores there are optimistic. rl-held-out has new problems of the kinds trained on, and "
        "rl-unseen has templates that were never trained on. Intervals resample seeds and "
        "templates."
    )
    note = cells.ran(ledger, methods)
    yield from _curves(ledger, results.trainings, note)
    sets = [s for s in dict.fromkeys((*RL_SETS, ledger.benchmark)) if s and s in ledger.sets]
    sets = [s for s in sets if {*methods} & {*ledger.methods(s)}]
    if sets:
        yield Table(
            "ablation",
            "The ablation: the mean solve rate, with each seed's count.",
            [cells.METHOD, *map(Column, sets)],
            [[m, *(cells.rate_cell(rate(ledger, name, m)) for name in sets)] for m in methods],
            note,
        )
    if gains := [g for name in sets for g in results.training_gains if g.gain.set == name]:
        yield _gains(ledger, gains, note)
    if results.trainings:
        yield _costs(results.trainings, note)
    if left_out := read_left_out(ledger.run.folder):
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


def _curves(ledger: Ledger, trainings: Sequence[Training], note: str) -> Iterator[Block]:
    logs = read_logs(ledger.run.folder)
    draw = partial(
        charts.curves, methods=list(dict.fromkeys(["codet5-ppo", *(m for m, _ in logs)]))
    )
    ppo: dict[str, dict[str, list[charts.Curve]]] = {}
    for field, title in _CURVES.items():
        for (method, _), steps in logs.items():
            if curve := {s.step: value for s in steps if (value := getattr(s, field)) is not None}:
                ppo.setdefault(title, {}).setdefault(method, []).append(curve)
    if ppo:
        caption = f"PPO, step by step, with a line for each seed. {note}"
        yield Chart("ppo-curves", caption, partial(draw, panels=ppo), 3.2)
    else:
        yield absent("This run's folder holds no log of PPO, so there are no curves.")

    finished = {(t.method, t.seed): t for t in trainings}
    panels: dict[str, dict[str, list[charts.Curve]]] = {}
    for (method, seed), steps in logs.items():
        curve = {step.step: 100 * step.validation for step in steps if step.validation is not None}
        start = (method in ARMS and ARMS[method].start) or UNTRAINED
        if (before := finished.get((start, seed))) and before.validation is not None:
            curve = {0: 100 * before.validation} | curve
        if curve:
            panels.setdefault(f"Starting from {start}", {}).setdefault(method, []).append(curve)
    if panels:
        caption = f"The greedy solve rate on rl-validation, with a line for each seed. {note}"
        yield Chart(
            "validation-curves", caption, partial(draw, panels=panels, axis="Solved (%)"), 2.2
        )


def _gains(ledger: Ledger, gains: Sequence[TrainingGain], note: str) -> Table:
    def row(found: TrainingGain) -> cells.Row:
        gain = found.gain
        each = [(a - b) / gain.n for a, b in zip(gain.only_a, gain.only_b, strict=True)]
        return [
            cells.pair_named(ledger, gain),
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
        + [Column(title, group="Gain") for title in ("Points", "By seed", "Relative")]
        + [Column(title, group="For a point") for title in ("Seconds", "Tokens")],
        cells.under_sets((found.gain.set, row(found)) for found in gains),
        note,
    )


def _costs(trainings: Sequence[Training], note: str) -> Table:
    titles = (
        "Seed",
        "Steps",
        "Step chosen",
        "Tokens",
        "Seconds",
        "CPU seconds",
        "In the reward",
    )
    return Table(
        "training-cost",
        "Each training's own cost, without validation and without the training that it starts "
        "from. The reward's share of the time is that of running and judging programs.",
        [cells.METHOD, *map(Column, titles), Column("Warnings", "left")],
        [
            [
                t.method,
                *map(str, (t.seed, t.steps, t.chosen_step)),
                *map(digits.rounded, (t.tokens, t.seconds, t.cpu_seconds)),
                f"{t.reward_seconds / t.seconds:.0%}" if t.reward_seconds and t.seconds else "–",
                ", ".join(t.warnings) or "none",
            ]
            for t in trainings
        ],
        note,
    )
