"""The methods of the paper's section 5.2 and their controls. Each writes once, greedily."""

from collections.abc import Sequence
from functools import partial

from reams.method import Attempt, Method, Outcome, Steps, Tools
from reams.models.model import Prompt
from reams.problems.problem import Problem
from rl_codet5.arms import ARMS, UNTRAINED


def write_once(role: str, programs: bool, problems: Sequence[Problem], tools: Tools) -> Steps:
    prompts = {problem: Prompt(problem.question) for problem in problems}
    calls = tools.ask(role, prompts, max_tokens=tools.settings.program_tokens)
    executions = tools.sandbox.run([call.completion for call in calls.values()] if programs else [])
    for index, (problem, call) in enumerate(calls.items()):
        if programs:
            yield Attempt(problem, 0, (call,), call.completion, executions[index])
        else:
            yield Attempt(problem, 0, (call,))
        yield Outcome(problem, 0)


def adapter_method(name: str) -> Method:
    """Score the model of the role `name`, which depends on no seed."""
    return Method(name, partial(write_once, name, True), roles=(name,))


METHODS = (
    adapter_method(UNTRAINED),
    *(
        Method(name, partial(write_once, name, arm.programs), roles=(name,), sampled=True)
        for name, arm in ARMS.items()
    ),
)
