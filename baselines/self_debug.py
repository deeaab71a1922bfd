"""The rival of Chen et al.'s Self-Debugging (2023): the retry sees its failure, and no reasoning.

It is shown its program, with the error that the program raised or else what it printed. Like every
answer-gated method it learns that its answer was wrong, and never what the right one is.
"""

from collections.abc import Sequence

from reams.methods.algorithm1 import answer_gated
from reams.methods.interface import Attempt, AttemptsAndOutcomes, Method, Tools
from reams.methods.programs import feedback, write_programs
from reams.methods.prompts import Wording, fill
from reams.problem import Problem

PROMPT = Wording(
    "self_debug",
    "{question}\n\nThis program did not give the right answer:\n```python\n{program}\n```\n\n"
    "{feedback}\n\nDo not repeat its mistake.",
)


def self_debug(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    latest: dict[Problem, Attempt] = {}

    def with_feedback(failed: Sequence[Problem], tools: Tools, number: int) -> list[Attempt]:
        texts = {
            problem: fill(
                PROMPT.among(tools.settings.prompts),
                question=problem.question,
                program=latest[problem].program or "",
                feedback=feedback(latest[problem].execution),
            )
            for problem in failed
        }
        # A greedy round could get the same prompt as the one before it.
        return write_programs(texts, tools, number, sampled=number > 1)

    for step in answer_gated(problems, tools, with_feedback, tools.settings.rounds):
        if isinstance(step, Attempt):
            latest[step.problem] = step
        yield step


METHOD = Method(
    "self-debug",
    self_debug,
    answer_gated=True,
    contains=("zero-shot",),
    shard_by="problem",
    title="a retry that sees its error",
    summary="After a failure, the model sees its program with the error or the output.",
    family="control",
    prompts=(PROMPT,),
)
