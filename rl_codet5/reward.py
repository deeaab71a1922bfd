"""Rewards, from running programs in the sandbox and judging what they print."""

import random
from collections.abc import Sequence

from reams.judge import Case, Judge
from reams.problem import Entry
from reams.sandbox.execution import Sandbox
from rl_codet5.rollout import NO_ANSWER, Rollout

# CodeRL's ladder (Le et al. 2022), as a program gets further from being right.
SOLVED, WRONG, CRASHED, MALFORMED = 1.0, -0.3, -0.6, -1.0


def graded(rollout: Rollout) -> float:
    if rollout.solved:
        return SOLVED
    return {"ok": WRONG, "syntax_error": MALFORMED}.get(rollout.execution.status, CRASHED)


def binary(rollout: Rollout) -> float:
    return float(rollout.solved)


def at_random(_: Rollout) -> float:
    """A control (Shao et al. 2025): whatever this teaches, the answers did not."""
    return float(random.random() < 0.5)


def run_and_judge(
    sandbox: Sandbox, entries: Sequence[Entry], programs: Sequence[str]
) -> list[Rollout]:
    """A program that was written twice runs once."""
    distinct = list(dict.fromkeys(programs))
    executions = dict(zip(distinct, sandbox.run(distinct), strict=True))
    cases = {
        (entry.problem, program): Case(
            entry.answer,
            run.stdout,
            tuple(figure.data for figure in run.figures),
            program,
            entry.problem.question,
        )
        for entry, program in zip(entries, programs, strict=True)
        if (run := executions[program]).status == "ok"
    }
    judgements = dict(zip(cases, Judge().judge(list(cases.values())), strict=True))
    return [
        Rollout(
            entry.problem,
            program,
            executions[program],
            judgements.get((entry.problem, program), NO_ANSWER),
        )
        for entry, program in zip(entries, programs, strict=True)
    ]
