"""One step of training: from rollouts, or by imitation."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from types import SimpleNamespace

import torch

from reams.base.errors import InputError
from reams.problem import Entry, Problem
from reams.sandbox import Sandbox
from rl_codet5.arms import Arm
from rl_codet5.data.corpus import Corpus, seed_of
from rl_codet5.hooks import Hooks
from rl_codet5.policy.policy import Policy
from rl_codet5.policy.scoring import Trace, Turn, score
from rl_codet5.policy.writing import converse
from rl_codet5.reward import run_and_judge
from rl_codet5.rollout import Group
from rl_codet5.training import ranks
from rl_codet5.training.trl_ppo import Trainer

Metrics = dict[str, float | None]

# Where the update has no use for the reference, it is read only for the log.
KL_EVERY = 10


@dataclass(frozen=True)
class Learner:
    """A policy in training, with all that a step works with."""

    policy: Policy
    arm: Arm
    corpus: Corpus
    stream: str
    """Decides the order of the problems, and every random number."""
    sandbox: Sandbox
    hooks: Hooks
    optimizer: torch.optim.Optimizer
    trainer: Trainer | None
    """None for an arm that only imitates."""

    @cached_property
    def entries(self) -> dict[Problem, Entry]:
        return {e.entry.problem: e.entry for source in self.corpus.sources for e in source.examples}


def rollout_step(learner: Learner, number: int) -> tuple[Metrics, list[Group]]:
    """A step of PPO, REINFORCE or expert iteration. Its figures cover all that was rolled out."""
    hooks, sandbox, config = learner.hooks, learner.sandbox, learner.arm.config
    samples, size = config.ppo.samples, config.ppo.batch // config.ppo.samples
    seed = seed_of(learner.stream, number, ranks.index())
    traces: dict[Group, list[Trace]] = {}
    draws, reward_seconds = 0, 0.0

    def draw() -> list[Problem]:
        # 1. Draw.
        nonlocal draws
        stream, draws = learner.stream + f"/{draws}" * (draws > 0), draws + 1
        return [
            e.entry.problem for e in ranks.share(learner.corpus.batch(stream, number - 1, size))
        ]

    def roll_out(problems: Sequence[Problem]) -> list[Group]:
        nonlocal reward_seconds
        if not all(isinstance(p, Problem) and p in learner.entries for p in problems):
            raise InputError("step.roll_out takes a list of problems from step.draw or .problems.")
        # 2. Sample.
        entries = [learner.entries[problem] for problem in problems for _ in range(samples)]
        questions = [entry.problem.question for entry in entries]
        seeds = [seed + len(traces) * samples + row for row in range(len(entries))]
        episodes = converse(learner.policy, questions, sandbox, seeds, config.ppo.temperature)
        # 3. Execute, and judge.
        start = time.perf_counter()
        judged = run_and_judge(sandbox, entries, [episode.program for episode in episodes])
        rollouts = [replace(r, **e.facts()) for r, e in zip(judged, episodes, strict=True)]
        # 4. Reward.
        rewards = list(map(hooks.reward, rollouts))
        reward_seconds += time.perf_counter() - start

        groups = []
        for index, problem in enumerate(problems):
            rows = slice(index * samples, (index + 1) * samples)
            groups.append(Group(problem, tuple(rollouts[rows]), tuple(rewards[rows])))
            traces[groups[-1]] = [episode.trace for episode in episodes[rows]]
        return groups

    # The selection calls those two. The kit's own is `roll_out(draw())`.
    random.seed(seed)  # A hook that draws random numbers then resumes exactly.
    step = SimpleNamespace(draw=draw, roll_out=roll_out, problems=list(learner.entries))
    step.number, step.size = number, size // ranks.count()
    groups = hooks.select(step)
    if not all(group in traces for group in groups):
        raise InputError("A selection must return groups that this step rolled out, unchanged.")
    if not traces:
        raise InputError(f"The selection rolled nothing out in step {number}.")

    # 5. Advantage. A lone rollout has the critic as its baseline, so even a 0 is a signal.
    weigh = hooks.advantage if learner.trainer else _successes
    weighted = [(group, weigh(group)) for group in groups]
    if config.select == "signal" and samples > 1:
        weighted = [(group, own) for group, own in weighted if any(own)]
    chosen = [trace for group, _ in weighted for trace in traces[group]]
    advantages = [value for _, own in weighted for value in own]

    # 6. Update.
    if learner.trainer:
        update = learner.trainer.update(chosen, advantages, seed, number % KL_EVERY == 1)
    else:
        right = [(trace.turns, own) for trace, own in zip(chosen, advantages, strict=True) if own]
        update = {"loss": _imitate(learner, right)}

    every = ranks.gather(list(traces))
    entropies = [trace.entropy.sum().item() for own in traces.values() for trace in own]
    return update | _figures(every) | {
        "trained_groups": sum(ranks.gather([len(weighted)])),
        "entropy": fmean(ranks.gather(entropies)),
        "reward_seconds": reward_seconds,
    }, every


def supervised_step(learner: Learner, number: int) -> tuple[Metrics, list[Group]]:
    form, turns = learner.policy.form, []
    for example in learner.corpus.batch(learner.stream, number - 1, learner.arm.config.warm.batch):
        question, text = example.entry.problem.question, example.target(learner.arm.programs)
        # The imitated tokens need not be among healing's choices.
        turns.append((replace(form.query(question), healing=()), form.response(question, text)))
    loss = _imitate(learner, [((turn,), 1.0) for turn in ranks.share(turns)])
    return {"loss": loss, "tokens": sum(len(query.ids + own) for query, own in turns)}, []


def _successes(group: Group) -> list[float]:
    """A problem counts once however often it was solved, or the easy ones would be all."""
    right = sum(rollout.solved for rollout in group.rollouts)
    return [rollout.solved / max(right, 1) for rollout in group.rollouts]


def _imitate(learner: Learner, weighted: Sequence[tuple[tuple[Turn, ...], float]]) -> float | None:
    """One update that makes these responses likelier. Returns the loss, over all processes."""
    tokens = sum(ranks.gather([len(r) * weight for turns, weight in weighted for _, r in turns]))
    if not tokens:
        return None
    losses = []
    for traces in score(learner.policy, [turns for turns, _ in weighted]):
        terms = [trace.logprobs.sum() * weighted[row][1] for row, trace in traces.items()]
        torch.autograd.backward(loss := -torch.stack(terms).sum() / tokens)
        losses.append(loss.item())
    ranks.descend(learner.optimizer, learner.arm.config.max_gradient_norm)
    return sum(ranks.gather(losses))


def _figures(groups: Sequence[Group]) -> Metrics:
    rollouts = [rollout for group in groups for rollout in group.rollouts]
    return {
        "rollouts": len(rollouts),
        "reward": fmean(reward for group in groups for reward in group.rewards),
        "solve_rate": fmean(rollout.solved for rollout in rollouts),
        "run_rate": fmean(rollout.execution.status == "ok" for rollout in rollouts),
        "gamed_rate": fmean(rollout.gamed for rollout in rollouts),
        "cut_off_rate": fmean(rollout.cut_off for rollout in rollouts),
        "no_signal_rate": fmean(not group.mixed for group in groups),
        "distinct_programs": len({rollout.program for rollout in rollouts}),
        "tokens": sum(rollout.prompt_tokens + rollout.tokens for rollout in rollouts),
    }
