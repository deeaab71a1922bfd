"""The control of `reams-blind`: as many tries for every problem, each with one equal vote.

One try is its worked solution, and the others are plain programs. That writes about as many tokens
as `reams-blind`, which stops early where it can and writes a second solution where it cannot.
"""

from collections.abc import Sequence
from dataclasses import replace

from reams.methods.blind import in_words, most_common, picture
from reams.methods.interface import AttemptsAndOutcomes, Method, Outcome, Tools
from reams.methods.programs import write_programs
from reams.problem import Problem


def majority_vote(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    questions = {problem: problem.question for problem in problems}
    last = tools.settings.blind_attempts - 1
    # Under these numbers the programs are those of `zero-shot` and `resample`.
    programs = [write_programs(questions, tools, n, sampled=n > 0) for n in range(last)]
    solutions = [replace(a, number=last) for a in in_words(dict.fromkeys(problems, ()), tools, 0)]
    for *written, solution in zip(*programs, solutions, strict=True):
        yield from (*written, solution)
        chosen = picture(written) or most_common([solution, *written], tools)
        yield Outcome(solution.problem, chosen.number if chosen else None)


METHOD = Method(
    "majority-vote",
    majority_vote,
    ("code", "reason"),
    sampled=True,
    shard_by="problem",
    title="a plain majority vote",
    summary="Never sees a verdict. One worked solution and several programs each have one vote.",
    family="no key",
)
