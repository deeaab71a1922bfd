"""Rewards, from running programs in the sandbox and judging what they print."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reams.errors import InputError
from reams.judge import Case, Judge
from reams.problems.problem import Entry
from reams.sandbox.execution import Sandbox
from reams.user_code import load_from
from rl_codet5.rollout import NO_ANSWER, Reward, Rollout

# CodeRL's ladder (Le et al. 2022), as a program gets further from being right.
SOLVED, WRONG, CRASHED, MALFORMED = 1.0, -0.3, -0.6, -1.0


def graded(rollout: Rollout) -> float:
    if rollout.solved:
        return SOLVED
    return {"ok": WRONG, "syntax_error": MALFORMED}.get(rollout.execution.status, CRASHED)


def binary(rollout: Rollout) -> float:
    return float(rollout.solved)


def load_reward(name: str | Path) -> Reward:
    """A reward of the kit's, or the function `reward` in the user's file."""
    if isinstance(name, str):
        return {"graded": graded, "binary": binary}[name]
    function = load_from(name, "reward")
    if not callable(function):
        raise InputError(f"{name} must define a function reward(rollout) that returns a number.")

    def checked(rollout: Rollout) -> float:
        where = f"The reward in {name}, on the program {rollout.program!r},"
        try:
            value = function(rollout)
        except Exception as error:
            raise InputError(f"{where} raised {type(error).__name__}: {error}") from None
        if not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise InputError(f"{where} returned {value!r}. It must return a finite number.")
        return float(value)

    return checked


@dataclass(frozen=True)
class Environment:
    sandbox: Sandbox
    judge: Judge

    def run(self, entries: Sequence[Entry], programs: Sequence[str]) -> list[Rollout]:
        """Run and judge a batch. A program that was written twice runs once."""
        distinct = list(dict.fromkeys(programs))
        executions = dict(zip(distinct, self.sandbox.run(distinct), strict=True))
        cases = {
            (entry.problem, program): Case(
                entry.answer, run.stdout, tuple(figure.data for figure in run.figures), program
            )
            for entry, program in zip(entries, programs, strict=True)
            if (run := executions[program]).status == "ok"
        }
        judgements = dict(zip(cases, self.judge.judge(list(cases.values())), strict=True))
        return [
            Rollout(
                entry.problem,
                program,
                executions[program],
                judgements.get((entry.problem, program), NO_ANSWER),
            )
            for entry, program in zip(entries, programs, strict=True)
        ]
