"""The paper's section 5.2: what reinforcement learning added."""

from collections.abc import Iterator, Sequence
from functools import partial

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.inference.estimates import Gain, rate
from reproduce.analysis.results import Results
from reproduce.analysis.rl.policies import VARIED, PolicyScore
from reproduce.analysis.rl.training import arms_in, read_logs
from reproduce.analysis.statistics import ALPHA
from reproduce.report.render import charts
from reproduce.report.render.document import Cell, Chart, Column, Table
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Finding, corrected_p
from rl_codet5.arms import ARMS, PPO, UNTRAINED, WARM

_HELD_OUT = ("mawps-asdiv-held-out", "rl-held-out")
MOST_ARMS, MOST_RIVALS, MOST_OTHER_SETS = 9, 3, 3
_TASK = (
    "A warm start teaches a model to write programs by imitation, and reinforcement learning then "
    "rewards those that print the right answer."
)
_EXPERT = "Expert iteration instead imitates the model's own right programs."


def finding(graded: GradedRun, results: Results) -> Finding | None:
    gains = [found.gain for found in results.training_gains]
    if (main := _main_gain(results, gains)) is None:
        return None
    here = [gain for gain in gains if gain.set == main.set and gain != main]
    rivals = [gain for gain in here if gain.a == main.a][:MOST_RIVALS]
    versus = f"{prose.subject(graded, main.a)} {prose.scored(graded, rivals)}" if rivals else None
    elsewhere, warm_start = _elsewhere(graded, results, main, gains), _warm_start(graded, results)
    # The first page has just given the primary test, so it goes on to the first rival.
    is_primary = results.primary is not None and results.primary.whole == main
    first = rivals[0] if is_primary and rivals else main
    numbers = None if is_primary else _in_numbers(graded, main)
    rule = _unbeaten_rule(graded, results, main.set, main.a)
    expert = _EXPERT if any("codet5-expert" in (g.a, g.b) for g in (main, *rivals)) else None
    summary = [_TASK, expert, numbers, versus, rule, *elsewhere[:1]]
    set_up = [
        "The paper says that PPO (Schulman et al., 2017) gave CodeT5 “a 10% increment”, and gives "
        "no data or settings.",
        warm_start,
    ]
    cold = [
        f"With no warm start, as the paper reads, PPO added {prose.points(gain)}."
        for gain in here
        if gain.a == "codet5-ppo-cold"
    ]
    against = prose.sentences([versus, rule, *cold])
    return Finding(
        "training",
        "Reinforcement learning",
        _headline(graded, results, first, rivals),
        prose.sentences([*summary, warm_start]),
        "\n".join([prose.sentences(set_up), against, " ".join(elsewhere)]),
        [
            *policy_tables(graded, results, [main.set], "policies", MOST_ARMS),
            *_validation_curves(graded, results),
        ],
        ["all-policies", "training-gains", "ppo-curves"],
        {"where they disagree": cells.filters(graded, main.set, first.a, first.b)},
        on_first_page=not is_primary or bool(rivals),
    )


def _headline(graded: GradedRun, results: Results, first: Gain, rivals: Sequence[Gain]) -> str:
    """A win is never announced without the losses."""

    def is_clear(gain: Gain) -> bool:
        return (p := corrected_p(results, gain)) is not None and p < ALPHA

    text = prose.outcome(graded, first, corrected_p(results, first))
    winners = [prose.method(graded, g.b) for g in rivals if g.value < 0 and is_clear(g)]
    if winners and first.value > 0 and is_clear(first):
        return f"{text.removesuffix('.')}, but worse than {digits.listed(winners)}."
    return text


def _in_numbers(graded: GradedRun, gain: Gain) -> str:
    return f"{prose.on(gain.n, gain.set)}, {prose.both_solved(graded, gain)}."


def _elsewhere(graded: GradedRun, results: Results, main: Gain, gains: Sequence[Gain]) -> list[str]:
    """The same arm on the other test sets, against its start and against supervision."""
    said = []
    for name in sorted(graded.sets, key=lambda name: name == MATHQ):
        own = [g for g in gains if (g.set, g.a) == (name, main.a) and g.b in (main.b, "codet5-sft")]
        if own and name not in (main.set, "rl-validation") and not name.endswith(VARIED):
            method = prose.method(graded, main.a)
            text = f"On {prose.problem_set(name)}, {method} {prose.scored(graded, own)}"
            said.append(prose.sentences([text, _unbeaten_rule(graded, results, name, main.a)]))
    return said[:MOST_OTHER_SETS]


def _unbeaten_rule(graded: GradedRun, results: Results, set_name: str, method: str) -> str | None:
    """A gain means less where guessing from the numbers alone does as well."""
    own = rate(graded, set_name, method)
    for rule in results.fixed_rules:
        chance = rule.solved / rule.n
        if own and rule.set == set_name and (own.interval is None or own.interval[0] <= chance):
            return (
                f"That leaves {prose.method(graded, method)} at {cells.level(own)}, against "
                f"{digits.percent(chance, rule.n)} for a rule that ignores the words and always "
                f"answers {rule.rule}."
            )
    return None


def _main_gain(results: Results, gains: Sequence[Gain]) -> Gain | None:
    """The primary test, or else the profile's own arm or PPO over its start, on a held-out set."""
    if results.primary and results.primary.whole in gains:
        return results.primary.whole

    def rank(gain: Gain) -> tuple[bool, ...]:
        is_test = gain.set in _HELD_OUT
        return (
            not is_test,
            gain.set == "rl-validation",
            gain.a in ARMS,
            gain.a != PPO,
            gain.a == WARM,
        )

    return min(gains, key=rank, default=None)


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


def policy_tables(
    graded: GradedRun, results: Results, sets: Sequence[str], name: str, most: int | None = None
) -> Iterator[Table]:
    by_set = {s: [score for score in results.policies if score.set == s][:most] for s in sets}
    if not (scores := [score for own in by_set.values() for score in own]):
        return
    k = max(score.samples for score in scores)
    is_varied = any(score.successes for score in scores)

    def row(score: PolicyScore) -> list[Cell | str]:
        n, first = score.greedy.n, cells.linked(graded, score.set, score.method)
        lost = digits.percent(score.lost / score.successes, n) if score.successes else "–"
        at_1 = "–" if score.pass_at_1 is None else digits.percent(score.pass_at_1, n)
        at_k = cells.level(score.pass_at_k) if score.pass_at_k else "–"
        at_k += f" (k = {score.samples})" * (0 < score.samples < k)
        own = [cells.counts(score.greedy), cells.rate_text(score.greedy)]
        return [first, *own, *[at_1, at_k] * bool(k), *[lost] * is_varied]

    rows: list[tuple[str, cells.Row]] = []
    for set_name, own in by_set.items():
        rows += [(set_name, row(score)) for score in own]
        for rule in results.fixed_rules:
            if rule.set == set_name:
                counts = [f"{rule.solved}/{rule.n}", digits.percent(rule.solved / rule.n, rule.n)]
                label = Cell("best fixed rule", rule.rule)
                rows.append((set_name, [label, *counts, *[""] * (2 * bool(k) + is_varied)]))
    caption = "The policies' solve rates, as means over their training seeds."
    caption += (
        f" Pass@1 is the share of samples that are right, and pass@{k} that of "
        f"problems with a right one among {k}." * bool(k)
    )
    caption += (
        " The last column is the share of greedy successes that fail when the "
        "problem's numbers change." * is_varied
    )
    yield Table(
        name,
        caption,
        [
            cells.METHOD,
            Column("Solved, by seed", group="Greedy"),
            Column("Rate (95% CI)", group="Greedy"),
        ]
        + [Column(f"Pass@{n}", group="Sampled") for n in (1, k) if k]
        + [Column("Lost with other numbers")] * is_varied,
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
