"""The methods of the paper's section 5.2 and their controls. Each is scored on one greedy reply."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from reams.methods.interface import Attempt, AttemptsAndOutcomes, Call, Method, Outcome, Tools
from reams.models.model import Prompt
from reams.problem import Problem
from rl_codet5.arms import ARMS, UNTRAINED

# The note that says how many of a problem's samples were this very reply.
SAMPLES = "samples"


def write_once(
    role: str, programs: bool, samples: int, problems: Sequence[Problem], tools: Tools
) -> AttemptsAndOutcomes:
    """Attempt 0 is greedy. For pass@k, each sample that differs from it is a further attempt."""
    ask = partial(tools.ask, role, max_tokens=tools.settings.program_tokens)
    greedy = ask({problem: Prompt(problem.question) for problem in problems})
    # In one batch, the samples of a problem share their work.
    copies = {p: [replace(p, id=f"{p.id}/{n}") for n in range(samples)] for p in problems}
    sampled = ask({c: Prompt(c.question) for own in copies.values() for c in own}, sample=0)

    attempts = []
    for problem in problems:
        drawn = [sampled[copy] for copy in copies[problem]]
        counts = Counter(call.completion for call in drawn)
        distinct: dict[str, Call] = {}
        for call in (greedy[problem], *drawn):
            distinct.setdefault(call.completion, call)
        attempts += [
            Attempt(problem, number, (call,), notes={SAMPLES: counts[text]} if samples else {})
            for number, (text, call) in enumerate(distinct.items())
        ]
    attempts.sort(key=lambda attempt: attempt.number)
    if programs:
        runs = zip(attempts, tools.sandbox.run([a.output for a in attempts]), strict=True)
        attempts = [replace(a, program=a.output, execution=execution) for a, execution in runs]
    return [*attempts, *(Outcome(problem, 0) for problem in problems)]


def policy_method(name: str, trained: bool, programs: bool = True, samples: int = 0) -> Method:
    """Score the model of the role `name`. One that this run trains depends on the seed."""
    run = partial(write_once, name, programs, samples)
    return Method(name, run, (name,), sampled=trained, shard_by=None if trained else "problem")


METHODS = (
    replace(
        policy_method(UNTRAINED, False),
        title="the untrained policy",
        summary="The policy, untrained.",
    ),
    *(
        replace(policy_method(name, True, arm.programs), title=arm.title, summary=arm.summary)
        for name, arm in ARMS.items()
    ),
)
