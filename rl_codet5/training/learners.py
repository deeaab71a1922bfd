"""One step of supervised learning, and one step of PPO."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Protocol

import torch

from reams.judge import describe
from rl_codet5.config import Config
from rl_codet5.data.corpus import Corpus, seed_of
from rl_codet5.data.generator import Example
from rl_codet5.policy.forward import score, write
from rl_codet5.policy.policy import Policy
from rl_codet5.reward import Environment
from rl_codet5.rollout import Reward
from rl_codet5.training import ranks

# Enough to see what the policy is doing, without the log growing with the batch.
SAMPLES_LOGGED = 2


@dataclass(frozen=True)
class StepResult:
    metrics: dict[str, float | None]
    samples: Sequence[dict[str, str | float]] = field(default=())


class Learner(Protocol):
    optimizer: torch.optim.Optimizer
    """Its parameters and its state are all that a checkpoint needs to hold."""

    def step(self, number: int) -> StepResult: ...


def target(example: Example, programs: bool) -> str | None:
    """What supervised learning imitates."""
    if programs:
        return example.program
    answer = example.entry.answer
    return answer if isinstance(answer, str) else describe(answer)


class SupervisedLearner:
    def __init__(
        self, policy: Policy, corpus: Corpus, config: Config, stream: str, programs: bool
    ) -> None:
        self.policy, self.corpus, self.config = policy, corpus, config
        self.stream, self.programs = stream, programs
        self.weights = [weight for weight in policy.network.parameters() if weight.requires_grad]
        self.optimizer: torch.optim.Optimizer = torch.optim.Adam(
            self.weights, lr=config.warm.learning_rate
        )

    def step(self, number: int) -> StepResult:
        policy = self.policy
        pairs = [
            (
                policy.query(e.entry.problem.question),
                policy.response(target(e, self.programs) or ""),
            )
            for e in self.corpus.batch(self.stream, number - 1, self.config.warm.batch)
        ]
        traces = score(policy, ranks.share(pairs))
        written = sum(len(response) for _, response in pairs)
        loss = -torch.cat([trace.logprobs for trace in traces]).sum() / written
        torch.autograd.backward(loss)
        ranks.sum_gradients(self.weights)
        torch.nn.utils.clip_grad_norm_(self.weights, self.config.max_gradient_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        read = sum(len(query) for query, _ in pairs)
        return StepResult({"loss": sum(ranks.gather([loss.item()])), "tokens": read + written})


class PpoLearner:
    def __init__(
        self,
        policy: Policy,
        reference: Policy,
        corpus: Corpus,
        config: Config,
        stream: str,
        environment: Environment,
        reward: Reward,
    ) -> None:
        from rl_codet5.training.trl_ppo import Trainer

        self.policy, self.corpus, self.config, self.stream = policy, corpus, config, stream
        self.environment, self.reward = environment, reward
        self.trainer = Trainer(policy, reference, config, ranks.count())
        self.optimizer: torch.optim.Optimizer = self.trainer.adam

    def step(self, number: int) -> StepResult:
        policy, ppo = self.policy, self.config.ppo
        seed = seed_of(self.stream, number, ranks.index())

        # Roll out.
        examples = ranks.share(self.corpus.batch(self.stream, number - 1, ppo.batch // ppo.samples))
        entries = [example.entry for example in examples for _ in range(ppo.samples)]
        queries = [policy.query(entry.problem.question) for entry in entries]
        seeds = [seed + row for row in range(len(queries))]
        traces = write(policy, queries, self.config.program_tokens, seeds)
        programs = [policy.preamble + policy.text(trace.tokens) for trace in traces]

        # Reward.
        start = time.perf_counter()
        rollouts = self.environment.run(entries, programs)
        rewards = [self.reward(rollout) for rollout in rollouts]
        reward_seconds = time.perf_counter() - start

        # Update.
        metrics = self.trainer.update(queries, traces, rewards, seed)

        # Report.
        tokens = sum(map(len, queries)) + sum(len(trace.tokens) for trace in traces)
        rewarded = ranks.gather(list(zip(rollouts, rewards, strict=True)))
        metrics |= {
            "reward": fmean(reward for _, reward in rewarded),
            "solve_rate": fmean(rollout.solved for rollout, _ in rewarded),
            "run_rate": fmean(rollout.execution.status == "ok" for rollout, _ in rewarded),
            "gamed_rate": fmean(rollout.gamed for rollout, _ in rewarded),
            "distinct_programs": len({rollout.program for rollout, _ in rewarded}),
            "tokens": sum(ranks.gather([tokens])),
            "reward_seconds": reward_seconds,
        }
        samples: list[dict[str, str | float]] = [
            {
                "question": rollout.problem.question,
                "program": rollout.program,
                "status": rollout.execution.status,
                "verdict": rollout.judgement.verdict,
                "reward": reward,
            }
            for rollout, reward in rewarded[:: ppo.samples][:SAMPLES_LOGGED]
        ]
        return StepResult(metrics, samples)
