"""The methods of the paper's section 5.2 and their controls. Each writes once, greedily."""

from collections.abc import Sequence
from functools import partial

from reams.method import Attempt, Method, Steps, Tools
from reams.models.model import Prompt
from reams.problems.problem import Problem
from reams.programs import run_programs
from reams.solver import stand_by
from rl_codet5.arms import ARMS, UNTRAINED


def write_once(role: str, programs: bool, problems: Sequence[Problem], tools: Tools) -> Steps:
    prompts = {problem: Prompt(problem.question) for problem in problems}
    calls = tools.ask(role, prompts, max_tokens=tools.settings.program_tokens)
    if not programs:
        return stand_by([Attempt(problem, 0, (call,)) for problem, call in calls.items()])
    written = {problem: call.completion for problem, call in calls.items()}
    return stand_by(run_programs(written, tools, calls=[calls]))


def summary(name: str) -> str:
    return "The policy, untrained." if name == UNTRAINED else ARMS[name].summary


def adapter_method(name: str) -> Method:
    """Score the model of the role `name`, which depends on no seed."""
    return Method(name, partial(write_once, name, True), roles=(name,), shard_by="problem")


METHODS = (
    adapter_method(UNTRAINED),
    *(
        Method(name, partial(write_once, name, arm.programs), roles=(name,), sampled=True)
        for name, arm in ARMS.items()
    ),
)
