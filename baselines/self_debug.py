"""The rival of Chen et al.'s Self-Debugging (2023): the retry sees its failure, and no reasoning.

It is shown its program, with the error that the program raised or else what it printed. Like every
answer-gated method it learns that its answer was wrong, and never what the right one is.
"""

import re
from collections.abc import Sequence

from reams.methods.algorithm1 import answer_gated
from reams.methods.interface import Attempt, AttemptsAndOutcomes, Method, Tools
from reams.methods.programs import write_programs
from reams.methods.prompts import Wording, fill
from reams.problem import Problem

PROMPT = Wording(
    "self_debug",
    "{question}\n\nThis program did not give the right answer:\n```python\n{program}\n```\n\n"
    "{feedback}\n\nDo not repeat its mistake.",
)
# Room for a small matrix, or for an error with its line.
MOST_CHARACTERS = 600

# A frame of a traceback: its file, then the line of code and the marks under it.
_FRAME = re.compile(r'^  File "(.*?)".*\n(?:    .*\n)*', re.MULTILINE)
_STOPPED = {"timeout": "It ran out of time.", "limit": "It used too much memory or output."}


def self_debug(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    latest: dict[Problem, Attempt] = {}

    def with_feedback(failed: Sequence[Problem], tools: Tools, number: int) -> list[Attempt]:
        texts = {
            problem: fill(
                PROMPT.among(tools.settings.prompts),
                question=problem.question,
                program=latest[problem].program or "",
                feedback=feedback(latest[problem]),
            )
            for problem in failed
        }
        # A greedy round could get the same prompt as the one before it.
        return write_programs(texts, tools, number, sampled=number > 1)

    for step in answer_gated(problems, tools, with_feedback, tools.settings.rounds):
        if isinstance(step, Attempt):
            latest[step.problem] = step
        yield step


def feedback(attempt: Attempt) -> str:
    execution = attempt.execution
    assert execution is not None
    if execution.status in _STOPPED:
        return _STOPPED[execution.status]
    if execution.status != "ok":
        return f"It failed with this error:\n{_error(execution.stderr)}"
    if printed := execution.stdout.strip():
        cut = "..." * (len(printed) > MOST_CHARACTERS)
        return f"It printed:\n{cut}{printed[-MOST_CHARACTERS:]}"
    return "It drew a plot and printed nothing." if execution.figures else "It printed nothing."


def _error(stderr: str) -> str:
    """The program's own line that failed, and the exception. The libraries' frames are left out."""
    frames = list(_FRAME.finditer(stderr))
    if not frames:
        return stderr.strip()[-MOST_CHARACTERS:]
    line = next((frame[0] for frame in reversed(frames) if frame[1] == "program.py"), "")
    return line[:MOST_CHARACTERS] + stderr[frames[-1].end() :].strip()[:MOST_CHARACTERS]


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
