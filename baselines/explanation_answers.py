"""Algorithm 1 without its second program: the explanation's own answer is graded.

The explanation is the one that REAMS gets. Only what REAMS gains over this is the program's.
"""

from collections.abc import Sequence

from reams.methods.algorithm1 import answer_gated, generate_reasoning
from reams.methods.interface import Attempt, AttemptsAndOutcomes, Method, Tools
from reams.problem import Problem


def explain(failed: Sequence[Problem], tools: Tools, number: int) -> list[Attempt]:
    reasoning = generate_reasoning(failed, tools, number)
    return [Attempt(problem, number, (call,)) for problem, call in reasoning.items()]


def explanation_answers(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    return answer_gated(problems, tools, explain, tools.settings.rounds)


METHOD = Method(
    "explanation-answers",
    explanation_answers,
    ("code", "reason"),
    answer_gated=True,
    contains=("zero-shot",),
    shard_by="problem",
    title="the explanation's own answer",
    summary="After a failure, the answer that the explanation itself gives is graded.",
    family="control",
)
