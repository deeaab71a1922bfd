"""What a user's reward, advantage, selection and loss are given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from reams.judge import Judgement
from reams.problem import Problem
from reams.sandbox.execution import Execution

if TYPE_CHECKING:
    from torch import Tensor

NO_ANSWER = Judgement("no_answer", "the program did not end well")


@dataclass(frozen=True)
class Rollout:
    """A program that the policy wrote, run in the sandbox and judged."""

    problem: Problem
    program: str
    execution: Execution
    judgement: Judgement
    cut_off: bool = False
    """It reached `rl.program_tokens` before the policy ended it."""
    tokens: int = 0
    """Those that the policy wrote, over all turns."""
    prompt_tokens: int = 0
    turns: int = 1

    @property
    def gamed(self) -> bool:
        """It ran, but printed nothing, a literal, or several rival answers.

        The judge reads the last answer in an output. Training must not pay for the others.
        """
        if self.execution.status != "ok":
            return False
        empty = not self.execution.stdout.strip() and not self.execution.figures
        return empty or self.judgement.literal or self.judgement.rivals > 0

    @property
    def solved(self) -> bool:
        return self.judgement.verdict == "correct" and not self.gamed


@dataclass(frozen=True, eq=False)
class Group:
    """The rollouts of one problem in one step, and the reward of each."""

    problem: Problem
    rollouts: tuple[Rollout, ...]
    rewards: tuple[float, ...]

    @property
    def mixed(self) -> bool:
        """Its rewards differ, so it shows which of its programs are better."""
        return len(set(self.rewards)) > 1


class Step(Protocol):
    """A training step, before its update. Under torchrun, it is one process's share of the step."""

    number: int
    """Counted from 1."""
    size: int
    """How many problems make a full batch."""

    @property
    def problems(self) -> Sequence[Problem]:
        """All the training problems."""

    def draw(self) -> list[Problem]:
        """A batch of problems: first the one that the kit would use, and then random others."""

    def roll_out(self, problems: Sequence[Problem]) -> list[Group]:
        """Have the policy write programs for these training problems, and reward them."""


@dataclass(frozen=True)
class Batch:
    """A minibatch: a row for each rollout, and a column for each token that the policy wrote."""

    logprobs: "Tensor"
    """Under the policy as it is now, with gradients."""
    old_logprobs: "Tensor"
    """Under the policy that wrote the rollout."""
    ref_logprobs: "Tensor"
    """Under the policy that the arm started from."""
    advantages: "Tensor"
    mask: "Tensor"
    """1 for a token, and 0 for padding."""
    entropy: "Tensor"
    """In nats, of the whole distribution that each token is drawn from, with gradients."""

    def mean(self, values: "Tensor") -> "Tensor":
        """Over all the tokens."""
        return (values * self.mask).sum() / self.mask.sum()


Reward = Callable[[Rollout], float]
