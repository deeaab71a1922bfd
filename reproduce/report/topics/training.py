"""The paper's section 5.2: what reinforcement learning added."""

from collections.abc import Iterator, Sequence
from functools import partial

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.inference.estimates import Gain
from reproduce.analysis.results import Results
from reproduce.analysis.rl.policies import VARIED, PolicyScore
from reproduce.analysis.rl.training import Training, TrainingGain, arms_in, read_left_out, read_logs
from reproduce.report.render import charts
from reproduce.report.render.document import Block, Cell, Chart, Column, Paragraph, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic
from rl_codet5.arms import ARMS, PPO, UNTRAINED, WARM
from rl_codet5.data.sets import VALIDATION

MOST_ARMS, MOST_RIVALS, MOST_OTHER_SETS = 9, 4, 3
_HELD_OUT = ("mawps-asdiv-held-out", "rl-held-out")
_CURVES = {
    "reward": "Reward",
    "solve_rate": "Rollouts solved (share)",
    "kl": "KL (nats)",
    "entropy": "Entropy (nats)",
    "no_signal_rate": "Groups with no signal (share)",
    "clip_fraction": "Clip fraction",
    "explained_variance": "Explained variance",
}


def _finding(graded: GradedRun, results: Results) -> Paragraph | None:
    if (main := _main_gain(results)) is None:
        return None
    gains = [found.gain for found in results.training_gains]
    rivals = [g for g in gains if (g.set, g.a) == (main.set, main.a) and g != main][:MOST_RIVALS]
    # The primary test has a finding of its own.
    is_told = results.primary and results.primary.whole == main
    said = [
        "A warm start teaches a model to write programs by imitation, and reinforcement learning "
        "then rewards those that print the right answer.",
        None if is_told else prose.comparison(graded, main),
        _fixed_rule(results, main.set, "On the primary test's set" if is_told else "There"),
        *_elsewhere(graded, results, main)[:1],
        _warm_start(graded, results),
    ]
    return Paragraph(
        " ".join(filter(None, said)),
        prose.ranking(graded, rivals if is_told and rivals else [main, *rivals], results.secondary),
        explore={"where they disagree": cells.filters(graded, main.set, main.a, main.b)},
    )


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    if (main := _main_gain(results)) is None:
        return
    said = [
        "The paper says that PPO (Schulman et al., 2017) gave CodeT5 “a 10% increment”, and gives "
        "no data or settings. Expert iteration instead imitates the model's own right programs.",
        *_elsewhere(graded, results, main)[1:MOST_OTHER_SETS],
    ]
    yield Paragraph(" ".join(said), see=["comparisons"])
    yield _policies(graded, results, "policies", _on_main_set(results))
    yield from _validation_curves(graded, results)


def _appendix(graded: GradedRun, results: Results) -> Iterator[Block]:
    shown = _on_main_set(results)
    if others := [score for score in results.policies if score not in shown]:
        yield _policies(graded, results, "all-policies", others)
    note = cells.ran(graded, filter(graded.is_policy, graded.run.manifest.methods))
    if gains := [found for found in results.training_gains if not found.gain.set.endswith(VARIED)]:
        yield _gains(graded, gains, note)
    yield from _curves(graded, note)
    if results.trainings:
        yield _costs(results.trainings, note)
    if left_out := read_left_out(graded.run.folder):
        yield Table(
            "training-left-out",
            "The problems that were not trained on.",
            [*cells.left("Method", "Source"), Column("Problems"), Column("Why", "left", width=1)],
            [[method, source, f"{count:,}", reason] for method, source, reason, count in left_out],
        )


def _main_gain(results: Results) -> Gain | None:
    """The primary test, or else the profile's own arm or PPO over its start, on a held-out set."""
    gains = [found.gain for found in results.training_gains]
    if results.primary and results.primary.whole in gains:
        return results.primary.whole

    def rank(g: Gain) -> tuple[bool, ...]:
        return g.set not in _HELD_OUT, g.set == VALIDATION, g.a in ARMS, g.a != PPO, g.a == WARM

    return min(gains, key=rank, default=None)


def _on_main_set(results: Results) -> list[PolicyScore]:
    main = _main_gain(results)
    return [score for score in results.policies if main and score.set == main.set][:MOST_ARMS]


def _elsewhere(graded: GradedRun, results: Results, main: Gain) -> list[str]:
    """The same comparison on each other test set."""
    gains = (found.gain for found in results.training_gains)
    return [
        f"{prose.comparison(graded, g)} {_fixed_rule(results, g.set)}".strip()
        for g in sorted(gains, key=lambda g: g.set == MATHQ)
        if (g.a, g.b) == (main.a, main.b)
        and g.set not in (main.set, VALIDATION)
        and not g.set.endswith(VARIED)
    ]


def _fixed_rule(results: Results, set_name: str, where: str = "There") -> str:
    """A gain means less where guessing from the numbers alone does as well."""
    return " ".join(
        f"{where}, a rule that ignores the words and always answers {rule.rule} solves "
        f"{digits.percent(rule.solved / rule.n, rule.n)}."
        for rule in results.fixed_rules
        if rule.set == set_name
    )


def _warm_start(graded: GradedRun, results: Results) -> str | None:
    if not (steps := [training.steps for training in results.trainings if training.method == WARM]):
        return None
    warm = arms_in(graded)[WARM].config.warm
    if not steps[0]:
        return "No training problem has a program, so the warm start is the untrained model."
    if warm.programs:
        return (
            f"The warm start sees the programs of at most {warm.programs:,} problems, and "
            "reinforcement learning has only the answers."
        )
    return (
        f"We stop the warm start after {steps[0] * warm.batch:,} examples, and a longer one would "
        "leave PPO less to gain."
    )


def _policies(
    graded: GradedRun, results: Results, name: str, scores: Sequence[PolicyScore]
) -> Table:
    def row(score: PolicyScore) -> cells.Row:
        n, at_k = score.greedy.n, score.pass_at_k
        return [
            cells.linked(graded, score.set, score.method),
            cells.counts(score.greedy),
            cells.rate_text(score.greedy),
            cells.crashes(graded, score.set, score.method),
            digits.percent(score.lost / score.successes, n) if score.successes else "–",
            "–" if score.pass_at_1 is None else digits.percent(score.pass_at_1, n),
            f"{cells.level(at_k)} (k = {score.samples})" if at_k else "–",
        ]

    rows = [(score.set, row(score)) for score in scores]
    for rule in results.fixed_rules:
        if any(score.set == rule.set for score in scores):
            counts = f"{rule.solved}/{rule.n}", digits.percent(rule.solved / rule.n, rule.n)
            rows.append((rule.set, [Cell("best fixed rule", rule.rule), *counts, "", "", "", ""]))
    return Table(
        name,
        "The policies' solve rates, as means over their training seeds. “Lost” is the share of "
        "successes that fail when the problem's numbers change. Pass@1 is the share of samples "
        "that are right, and pass@k that of problems with a right one among k. A policy that is "
        "only made surer of what it could already sample gains pass@1, and not pass@k.",
        [
            cells.METHOD,
            *cells.centred("Solved, by seed", "Rate (95% CI)", "Crashed", "Lost", under="Greedy"),
            *cells.centred("Pass@1", "Pass@k", under="Sampled"),
        ],
        cells.under_sets(rows),
        cells.ran(graded, [score.method for score in scores]),
    )


def _validation_curves(graded: GradedRun, results: Results) -> Iterator[Chart]:
    logs = read_logs(graded.run.folder)
    finished = {(t.method, t.seed): t for t in results.trainings}
    arms = arms_in(graded)
    panels: dict[str, dict[str, list[charts.Curve]]] = {}
    for (method, seed), steps in logs.items():
        curve = {step.step: 100 * step.validation for step in steps if step.validation is not None}
        start = (method in arms and arms[method].origin) or UNTRAINED
        if (before := finished.get((start, seed))) and before.validation is not None:
            curve = {0: 100 * before.validation} | curve
        if curve:
            panels.setdefault(f"Starting from {start}", {}).setdefault(method, []).append(curve)
    if panels := dict(list(panels.items())[:3]):
        methods = [method for lines in panels.values() for method in lines]
        trained = [method for method, _ in logs]
        yield Chart(
            "validation-curves",
            "The greedy solve rate on the validation split during training, with a line for each "
            f"seed. Each arm keeps its best step. {cells.ran(graded, methods)}",
            partial(charts.curves, panels=panels, methods=trained, axis="Solved (%)"),
            1.9 + 0.15 * (len(methods) // 5),
        )


def _curves(graded: GradedRun, note: str) -> Iterator[Chart]:
    logs = read_logs(graded.run.folder)
    panels: dict[str, dict[str, list[charts.Curve]]] = {}
    for field, title in _CURVES.items():
        for (method, _), steps in logs.items():
            if curve := {s.step: value for s in steps if (value := getattr(s, field)) is not None}:
                panels.setdefault(title, {}).setdefault(method, []).append(charts.smoothed(curve))
    # The binary reward is the solve rate.
    if panels.get(_CURVES["reward"]) == panels.get(_CURVES["solve_rate"]):
        panels.pop(_CURVES["reward"], None)
    if panels:
        yield Chart(
            "ppo-curves",
            "The arms that learn from rollouts, with a line for each seed. The KL is from each "
            f"arm's start. A long training is shown as means over blocks of steps. {note}",
            partial(charts.curves, panels=panels, methods=[method for method, _ in logs]),
            0.4 + 1.4 * -(-len(panels) // 3),
        )


def _gains(graded: GradedRun, gains: Sequence[TrainingGain], note: str) -> Table:
    def row(found: TrainingGain) -> cells.Row:
        own, costs = found.gain, (found.seconds_per_point, found.tokens_per_point)
        return [
            cells.linked(graded, own.set, own.a, own.b),
            cells.gain_text(own),
            "undefined" if own.relative is None else f"{digits.points(own.relative, own.n)}%",
            *("–" if each is None else digits.rounded(each) for each in costs),
        ]

    starts = {(name, arm.origin or UNTRAINED) for name, arm in arms_in(graded).items()}
    return Table(
        "training-gains",
        "What each training gained over its start, and the compute for each point of that gain.",
        cells.left("")
        + cells.centred("Points (95% CI)", "Relative", under="Gain")
        + cells.centred("Seconds", "Tokens", under="For a point"),
        cells.under_sets((g.gain.set, row(g)) for g in gains if (g.gain.a, g.gain.b) in starts),
        note,
    )


def _costs(trainings: Sequence[Training], note: str) -> Table:
    titles = ("Seed", "Steps", "Step chosen", "Rollouts", "Tokens", "CPU seconds", "In the reward")
    return Table(
        "training-cost",
        "Each training's own cost, without validation and without the training that it starts "
        "from. The reward's share of the time is that of running and judging programs. A warning "
        "comes from any few steps in a row, and may have passed. docs/rl.md explains each.",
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


TOPIC = Topic("training", "Reinforcement learning", _finding, _section, _appendix, is_result=True)
