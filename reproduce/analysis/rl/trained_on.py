"""Training on a scored set: the gain on the problems that were trained on, and on the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import comb
from statistics import fmean

from reproduce.analysis.grades.graded_run import GATED_SYSTEMS, MATHQ, Grade, GradedRun
from reproduce.analysis.inference.estimates import Gain, Rate, gain, rates_in
from reproduce.analysis.rl.policies import VARIED, right_samples
from reproduce.analysis.rl.training import Training, arms_in
from rl_codet5.arms import UNTRAINED, lineage
from rl_codet5.data.corpus import trained_categories

Grades = dict[int, dict[str, Grade]]


@dataclass(frozen=True)
class TrainedOn:
    """Problems of one set, each scored by the policy that trained on it, or by one that did not."""

    arms: tuple[str, ...]
    """They differ only in their half of the set. A gain goes by the name of the first."""
    trained: bool
    """For a varied problem: whether the policy trained on its original."""
    rate: Rate
    untrained: Rate
    gain: Gain
    over_unseen: Gain | None
    """The policies that trained on the problems, less those that did not."""
    rollouts: int
    """Of each problem that was trained on."""
    k: int
    """As many, or else all the samples that the untrained policy wrote."""
    untrained_pass_at_k: float | None
    behind: tuple[Gain, ...]
    """The leads of REAMS and of the few-shot baseline over these policies."""


def trained_on(graded: GradedRun, trainings: Sequence[Training]) -> tuple[TrainedOn, ...]:
    return tuple(
        found
        for (scored, *_), arms in _recipes(graded).items()
        for found in _rows(graded, str(scored), arms, trainings)
    )


def as_the_paper_reads(graded: GradedRun) -> tuple[GradedRun, list[str]] | None:
    """Arms of PPO on mathQ, and a view in which the first has all their scores where trained."""
    for recipe, arms in _recipes(graded).items():
        if recipe[:3] == (MATHQ, "ppo", None):
            seen = {(MATHQ, arms[0]): _pooled(graded, MATHQ, MATHQ, arms, seen=True)}
            return replace(graded, grades=graded.grades | seen), arms
    return None


def _recipes(graded: GradedRun) -> dict[tuple[object, ...], list[str]]:
    recipes: dict[tuple[object, ...], list[str]] = {}
    for name, arm in arms_in(graded).items():
        if (scored := arm.config.data.train_on_scored) and (scored, name) in graded.grades:
            settings = arm.config.model_dump_json(exclude={"data": {"half"}})
            recipes.setdefault((scored, arm.algorithm, arm.origin, settings), []).append(name)
    return recipes


def _rows(
    graded: GradedRun, scored: str, arms: list[str], trainings: Sequence[Training]
) -> Iterator[TrainedOn]:
    spent = [t.rollouts / t.sources[scored].problems for t in trainings if t.method in arms]
    rollouts, first, last = round(fmean(spent or [0])), arms[0], arms[-1]
    for set_name in (scored, scored + VARIED):
        if any((set_name, arm) not in graded.grades for arm in arms):
            continue
        seen, unseen = (_pooled(graded, scored, set_name, arms, side) for side in (True, False))
        for trained, own in ((True, seen), (False, unseen)):
            # A view of the run in which two of the arms' names stand for the pooled scores.
            pooled = {(set_name, last): unseen, (set_name, first): own}
            view = replace(graded, grades=graded.grades | pooled)
            if (found := gain(view, set_name, first, UNTRAINED)) is None:
                continue
            names = view.shared(set_name, [first, UNTRAINED])
            before = [g for g in graded.each(set_name, UNTRAINED) if g.problem.id in names]
            drawn = min(sum(count for _, count in grade.samples) for grade in before)
            k = min(rollouts, drawn)
            # Chen et al.'s (2021) estimate, from more samples than k.
            misses = fmean(comb(drawn - right_samples(grade), k) for grade in before)
            after, untrained = rates_in(view, found)
            over = gain(view, set_name, first, last) if trained and first != last else None
            at_k = 1 - misses / comb(drawn, k) if k else None
            leads = (gain(view, set_name, other, first) for other in GATED_SYSTEMS)
            yield TrainedOn(
                (*arms,),
                trained,
                after,
                untrained,
                found,
                over,
                rollouts,
                k,
                at_k,
                (*filter(None, leads),),
            )


def _pooled(graded: GradedRun, scored: str, set_name: str, arms: list[str], seen: bool) -> Grades:
    categories = [problem.category for problem in graded.problems[scored].values()]
    seeds = [s for s in graded.grades[set_name, arms[0]] if _all_have(graded, set_name, arms, s)]
    pooled: Grades = {seed: {} for seed in seeds or [0]}
    every = graded.run.manifest.profile.every_arm()
    for arm in arms:
        # An arm has also seen what the arms that it starts from trained on.
        stages = (every[name].config.data for name in lineage(arm, every))
        on_it = (data for data in stages if data.train_on_scored == scored)
        own = {category for data in on_it for category in trained_categories(data, categories)}
        for seed in seeds:
            grades = graded.grades[set_name, arm][seed].items()
            pooled[seed] |= {name: g for name, g in grades if (g.problem.category in own) == seen}
    return pooled


def _all_have(graded: GradedRun, set_name: str, arms: list[str], seed: int) -> bool:
    return all(seed in graded.grades[set_name, arm] for arm in arms)
