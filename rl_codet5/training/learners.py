"""One step of each algorithm: supervised learning, PPO and expert iteration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch

from reams.judge import describe
from rl_codet5.data.generator import Example
from rl_codet5.policy.forward import Pair, score
from rl_codet5.policy.policy import Policy
from rl_codet5.rollout import Group
from rl_codet5.training import ranks
from rl_codet5.training.step import RolloutStep, TrainingContext

# With no KL penalty the reference is read only for the log, and that takes a fifth of a step.
KL_EVERY = 10


@dataclass(frozen=True)
class StepResult:
    metrics: dict[str, float | None]
    groups: Sequence[Group] = ()


class Learner(Protocol):
    optimizer: torch.optim.Optimizer
    """Its parameters and its state are all that a checkpoint needs to hold."""

    def step(self, number: int) -> StepResult: ...


class SupervisedLearner:
    def __init__(self, context: TrainingContext, programs: bool) -> None:
        self.context, self.programs = context, programs
        self.optimizer = _adam(context.policy, context.config.warm.learning_rate)

    def step(self, number: int) -> StepResult:
        context, form = self.context, self.context.policy.form
        pairs = []
        for example in context.corpus.batch(context.stream, number - 1, context.config.warm.batch):
            question, text = example.entry.problem.question, target(example, self.programs)
            pairs.append((form.query(question), form.response(question, text or "")))
        written = sum(len(response) for _, response in pairs)
        loss = _imitate(context, self.optimizer, [(p, 1 / written) for p in ranks.share(pairs)])
        return StepResult({"loss": loss, "tokens": written + sum(len(q) for q, _ in pairs)})


class PpoLearner:
    def __init__(self, context: TrainingContext, reference: Policy) -> None:
        from rl_codet5.training.trl_ppo import Trainer

        self.context = context
        self.trainer = Trainer(context.policy, reference, context.config, ranks.count())
        self.optimizer: torch.optim.Optimizer = self.trainer.adam

    def step(self, number: int) -> StepResult:
        step = RolloutStep(self.context, number)
        groups = step.selected()
        advantages = [value for group in groups for value in self.context.hooks.advantage(group)]
        # Processes update together, so one with fewer groups fills up with some that teach nothing.
        filler = [next(iter(step.written))] * (max(step.trained) - len(groups))
        written = [step.written[group] for group in (*groups, *filler)]
        update = self.trainer.update(
            [each.query for each in written for _ in each.traces],
            [trace for each in written for trace in each.traces],
            advantages + [0.0 for group in filler for _ in group.rollouts],
            step.seed,
            measures_kl=number % KL_EVERY == 1,
        )
        metrics, rolled_out = step.report()
        return StepResult(update | metrics, rolled_out)


class ExpertLearner:
    """PPO's rollouts, and then a supervised update on those that solved their problems."""

    def __init__(self, context: TrainingContext) -> None:
        self.context = context
        self.optimizer = _adam(context.policy, context.config.ppo.learning_rate)

    def step(self, number: int) -> StepResult:
        step = RolloutStep(self.context, number)
        weighted = []
        for group in step.selected():
            written = step.written[group]
            pairs = zip(group.rollouts, written.traces, strict=True)
            right = [(written.query, trace.tokens) for rollout, trace in pairs if rollout.solved]
            # A problem counts once however often it was solved, or the easy ones would be all.
            weighted += [(pair, 1 / len(right)) for pair in right]
        tokens = sum(ranks.gather([len(response) * weight for (_, response), weight in weighted]))
        loss = None
        if tokens:
            loss = _imitate(self.context, self.optimizer, [(p, w / tokens) for p, w in weighted])
        metrics, rolled_out = step.report()
        return StepResult({"loss": loss} | metrics, rolled_out)


def target(example: Example, programs: bool) -> str | None:
    """What supervised learning imitates."""
    if programs:
        return example.program
    answer = example.entry.answer
    return answer if isinstance(answer, str) else describe(answer)


def _adam(policy: Policy, learning_rate: float) -> torch.optim.Optimizer:
    weights = [weight for weight in policy.network.parameters() if weight.requires_grad]
    return torch.optim.Adam(weights, lr=learning_rate)


def _imitate(
    context: TrainingContext,
    optimizer: torch.optim.Optimizer,
    weighted: Sequence[tuple[Pair, float]],
) -> float:
    """One update that makes these responses likelier. Returns the loss, over all processes."""
    weights = optimizer.param_groups[0]["params"]
    loss = torch.zeros(())
    if weighted:
        traces = score(context.policy, [pair for pair, _ in weighted])
        terms = [t.logprobs.sum() * share for t, (_, share) in zip(traces, weighted, strict=True)]
        loss = -torch.stack(terms).sum()
        torch.autograd.backward(loss)
    ranks.sum_gradients(weights)
    torch.nn.utils.clip_grad_norm_(weights, context.config.max_gradient_norm)
    optimizer.step()
    optimizer.zero_grad()
    return sum(ranks.gather([loss.item()]))
