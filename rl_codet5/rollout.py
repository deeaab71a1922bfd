"""What a reward function is given."""

from collections.abc import Callable
from dataclasses import dataclass

from reams.judge import Judgement
from reams.problems.problem import Problem
from reams.sandbox.execution import Execution

NO_ANSWER = Judgement("no_answer", "the program did not end well")


@dataclass(frozen=True)
class Rollout:
    """A program that the policy wrote, run in the sandbox and judged."""

    problem: Problem
    program: str
    execution: Execution
    judgement: Judgement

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


Reward = Callable[[Rollout], float]
