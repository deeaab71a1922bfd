"""Asking a model for programs, taking them out of its replies, and running them."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from reams.method import Attempt, Call, Tools
from reams.models.model import Prompt
from reams.problems.problem import Problem

# Section 4.1.1: prompts name only SymPy and the plotting imports. The model adds any others.
CHAT_TASK = (
    "Write a Python program that solves the problem and prints the answer. "
    "Use SymPy if it helps, and matplotlib if a plot is asked for."
)
CHAT_REQUEST = "{task}\n\n{text}"
OPENING_FENCE = "```python\n"
CLOSING_FENCE = "\n```"

# Drori et al.'s form, for a model that only continues text.
DOCSTRING_REQUEST = '"""\nWrite a program that answers the following question.\n{text}\n"""\n'
NEXT_DOCSTRING = '\n"""\nWrite a program'

_FENCED = re.compile(
    r"^[ \t]*```[ \t]*(\w*)[^\n]*\n(.*?)(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE
)


def write_programs(
    texts: Mapping[Problem, str],
    tools: Tools,
    number: int = 0,
    *,
    role: str = "code",
    sampled: bool = False,
    examples: Mapping[Problem, Sequence[tuple[str, str]]] | None = None,
    after: Mapping[Problem, Call] | None = None,
) -> list[Attempt]:
    """Have a model write a program from each text, and run it, as attempt `number`.

    `examples` are (question, program) pairs, least useful first. `after` is the call that the
    text came from, which is recorded with the attempt.
    """
    if not texts:
        return []
    chat = tools.model(role).chat
    calls = tools.ask(
        role,
        {p: program_prompt(text, chat, (examples or {}).get(p, ())) for p, text in texts.items()},
        max_tokens=tools.settings.program_tokens,
        stop=(CLOSING_FENCE if chat else NEXT_DOCSTRING,),
        sample=number if sampled else None,
    )
    programs = [code_in(call.completion) for call in calls.values()]
    executions = tools.sandbox.run(programs)
    return [
        Attempt(problem, number, (after[problem], call) if after else (call,), program, execution)
        for (problem, call), program, execution in zip(
            calls.items(), programs, executions, strict=True
        )
    ]


def program_prompt(text: str, chat: bool, examples: Sequence[tuple[str, str]] = ()) -> Prompt:
    if not chat:
        shots = tuple((DOCSTRING_REQUEST.format(text=asked), code) for asked, code in examples)
        return Prompt(DOCSTRING_REQUEST.format(text=text), shots)
    shots = tuple(
        (CHAT_REQUEST.format(task=CHAT_TASK, text=asked), OPENING_FENCE + code + CLOSING_FENCE)
        for asked, code in examples
    )
    return Prompt(CHAT_REQUEST.format(task=CHAT_TASK, text=text), shots, prefill=OPENING_FENCE)


def code_in(reply: str, languages: tuple[str, ...] = ("python", "python3", "py")) -> str:
    """The first fenced block in one of `languages`, else the first block, else the whole reply."""
    blocks = _FENCED.findall(reply.replace("\r\n", "\n"))
    named = [code for language, code in blocks if language.lower() in languages]
    code: str = next(iter(named or [code for _, code in blocks]), reply)
    return textwrap.dedent(code).strip("\n").rstrip()
