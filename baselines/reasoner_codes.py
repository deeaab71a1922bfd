"""A control for the second model: the reasoning model writes the second program, with no reasoning.

What this gains comes from asking another model. Where a profile gives both roles to one model,
its first try repeats the zero-shot program, and the record's `same_model` note says so.
"""

from collections.abc import Sequence
from dataclasses import replace

from reams.methods.algorithm1 import answer_gated
from reams.methods.interface import Attempt, AttemptsAndOutcomes, Method, Tools
from reams.methods.programs import write_programs
from reams.problem import Problem


def ask_the_reasoner(failed: Sequence[Problem], tools: Tools, number: int) -> list[Attempt]:
    texts = {problem: problem.question for problem in failed}
    attempts = write_programs(texts, tools, number, role="reason", sampled=number > 1)
    same_model = tools.model("reason").identity == tools.model("code").identity
    return [replace(attempt, notes={"same_model": same_model}) for attempt in attempts]


def reasoner_codes(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    return answer_gated(problems, tools, ask_the_reasoner, tools.settings.rounds)


METHOD = Method(
    "reasoner-codes",
    reasoner_codes,
    ("code", "reason"),
    answer_gated=True,
    contains=("zero-shot",),
    shard_by="problem",
    title="a program by the reasoning model",
    summary="After a failure, the reasoning model writes the program itself.",
    family="control",
)
