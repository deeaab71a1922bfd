"""The control that the paper lacks: Algorithm 1's second try, with a sample for the reasoning.

Any answer-gated second try raises a score. Only what REAMS gains over this one is the reasoning's.
"""

from collections.abc import Sequence

from reams.methods.algorithm1 import answer_gated
from reams.methods.interface import Attempt, AttemptsAndOutcomes, Method, Tools
from reams.methods.programs import write_programs
from reams.problem import Problem


def sample_again(failed: Sequence[Problem], tools: Tools, number: int) -> list[Attempt]:
    return write_programs({p: p.question for p in failed}, tools, number, sampled=True)


def resample(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    return answer_gated(problems, tools, sample_again, tools.settings.rounds)


METHOD = Method(
    "resample",
    resample,
    answer_gated=True,
    sampled=True,
    contains=("zero-shot",),
    shard_by="problem",
    title="a second try with no reasoning",
    summary="After a failure, one sampled program, with no reasoning.",
    family="control",
)
