"""The first half of a step of PPO or expert iteration: roll out, reward, and select."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

from reams.base.errors import InputError
from reams.problem import Entry, Problem
from rl_codet5.config import TrainingSettings
from rl_codet5.data.corpus import Corpus, seed_of
from rl_codet5.hooks import Hooks
from rl_codet5.policy.form import Tokens
from rl_codet5.policy.forward import ForwardPass, write
from rl_codet5.policy.policy import Policy
from rl_codet5.reward import Environment
from rl_codet5.rollout import Group
from rl_codet5.training import ranks


@dataclass(frozen=True)
class TrainingContext:
    """All that a learner works with."""

    policy: Policy
    corpus: Corpus
    config: TrainingSettings
    stream: str
    """Decides the order of the problems, and every random number."""
    environment: Environment
    hooks: Hooks

    @cached_property
    def entries(self) -> dict[Problem, Entry]:
        return {e.entry.problem: e.entry for source in self.corpus.sources for e in source.examples}


@dataclass(frozen=True)
class Written:
    """A group as the network saw it."""

    query: Tokens
    traces: Sequence[ForwardPass]


@dataclass
class RolloutStep:
    """The `rl_codet5.Step` that a selection is given. It keeps whatever was rolled out."""

    context: TrainingContext
    number: int
    written: dict[Group, Written] = field(default_factory=dict)
    draws: int = 0
    trained: list[int] = field(default_factory=list)
    """How many groups each process selected."""
    reward_seconds: float = 0.0

    def __post_init__(self) -> None:
        ppo = self.context.config.ppo
        self.size = ppo.batch // ppo.samples // ranks.count()
        self.seed = seed_of(self.context.stream, self.number, ranks.index())

    @property
    def problems(self) -> Sequence[Problem]:
        return list(self.context.entries)

    def draw(self) -> list[Problem]:
        stream = self.context.stream + f"/{self.draws}" * (self.draws > 0)
        self.draws += 1
        examples = self.context.corpus.batch(stream, self.number - 1, self.size * ranks.count())
        return [example.entry.problem for example in ranks.share(examples)]

    def roll_out(self, problems: Sequence[Problem]) -> list[Group]:
        context, form = self.context, self.context.policy.form
        config, samples = context.config, context.config.ppo.samples
        if not all(isinstance(p, Problem) and p in context.entries for p in problems):
            raise InputError("step.roll_out takes a list of problems from step.draw or .problems.")
        if not problems:
            return []
        queries = [form.query(problem.question) for problem in problems]
        first = self.seed + len(self.written) * samples
        traces = write(
            context.policy,
            [query for query in queries for _ in range(samples)],
            config.program_tokens,
            range(first, first + len(problems) * samples),
            config.ppo.temperature,
        )
        entries = [context.entries[problem] for problem in problems for _ in range(samples)]
        pairs = zip(entries, traces, strict=True)
        programs = [form.program(entry.problem.question, trace.tokens) for entry, trace in pairs]

        start = time.perf_counter()
        rollouts = [
            replace(rollout, cut_off=not form.has_ended(trace.tokens))
            for rollout, trace in zip(
                context.environment.run(entries, programs), traces, strict=True
            )
        ]
        rewards = list(map(context.hooks.reward, rollouts))
        self.reward_seconds += time.perf_counter() - start

        groups = []
        for index, (problem, query) in enumerate(zip(problems, queries, strict=True)):
            rows = slice(index * samples, (index + 1) * samples)
            groups.append(Group(problem, tuple(rollouts[rows]), tuple(rewards[rows])))
            self.written[groups[-1]] = Written(query, traces[rows])
        return groups

    def selected(self) -> list[Group]:
        # A reward or a selection that draws random numbers then resumes exactly.
        random.seed(self.seed)
        groups = list(self.context.hooks.select(self))
        if not all(group in self.written for group in groups):
            raise InputError("A selection must return groups that this step rolled out, unchanged.")
        if not self.written:
            raise InputError(f"The selection rolled nothing out in step {self.number}.")
        self.trained = ranks.gather([len(groups)])
        return groups

    def report(self) -> tuple[dict[str, float | None], list[Group]]:
        """The figures of all that was rolled out in every process, selected or not."""
        groups = ranks.gather(list(self.written))
        traces = [(w.query, trace) for w in self.written.values() for trace in w.traces]
        tokens = sum(ranks.gather([sum(len(query) + len(t.tokens) for query, t in traces)]))
        surprises = ranks.gather([-trace.logprobs.sum().item() for _, trace in traces])
        rollouts = [rollout for group in groups for rollout in group.rollouts]
        return {
            "rollouts": len(rollouts),
            "trained_groups": sum(self.trained),
            "reward": fmean(reward for group in groups for reward in group.rewards),
            "solve_rate": fmean(rollout.solved for rollout in rollouts),
            "run_rate": fmean(rollout.execution.status == "ok" for rollout in rollouts),
            "gamed_rate": fmean(rollout.gamed for rollout in rollouts),
            "cut_off_rate": fmean(rollout.cut_off for rollout in rollouts),
            "no_signal_rate": fmean(not group.mixed for group in groups),
            "distinct_programs": len({rollout.program for rollout in rollouts}),
            "entropy": fmean(surprises),
            "tokens": tokens,
            "reward_seconds": self.reward_seconds,
        }, groups
