"""Asking a model for programs, and running them."""

import re
from collections.abc import Mapping, Sequence

from reams.methods.interface import Attempt, Call, Tools
from reams.methods.prompts import Prompts, fill, opening
from reams.models.model import Prompt
from reams.problem import Problem
from reams.replies.code_blocks import code_in, first_block
from reams.sandbox.execution import Execution

SYMPY_IMPORT = "from sympy import *\n"
PLOTTING_IMPORT = "import matplotlib.pyplot as plt\n"
# A small model that is told of plots draws something, whatever it was asked.
ASKS_FOR_A_PLOT = re.compile(r"\b(sketch|plot|graph)", re.IGNORECASE)

OPENING_FENCE = "```python\n"
CLOSING_FENCE = "\n```"

CRASHES = ("syntax_error", "error")
# With more of a method's programs crashing than this, suspect the prompt before the model.
MOST_CRASHES = 1 / 3
# Room for a small matrix, or for an error with its line.
MOST_CHARACTERS = 600

# A frame of a traceback: its file, then the line of code and the marks under it.
_FRAME = re.compile(r'^  File "(.*?)".*\n(?:    .*\n)*', re.MULTILINE)
_STOPPED = {"timeout": "It ran out of time.", "limit": "It used too much memory or output."}


def write_programs(
    texts: Mapping[Problem, str],
    tools: Tools,
    number: int = 0,
    *,
    role: str = "code",
    sampled: bool = False,
    examples: Mapping[Problem, Sequence[tuple[str, str]]] | None = None,
    after: Mapping[Problem, Call] | None = None,
    sympy: bool = True,
) -> list[Attempt]:
    """Have a model write a program from each text, and run it, as attempt `number`.

    `examples` are (question, program) pairs, least useful first. `after` is the call that the
    text came from, which is recorded with the attempt. Without `sympy`, the model is asked for
    plain Python, and the program is not begun for it.
    """
    if not texts:
        return []
    chat, prompts = tools.model(role).chat, tools.settings.prompts
    # A model that only continues text goes on to make up the next request.
    next_request = opening(prompts.program_as_text)
    calls = tools.ask(
        role,
        {
            p: program_prompt(text, chat, (examples or {}).get(p, ()), p.question, sympy, prompts)
            for p, text in texts.items()
        },
        max_tokens=tools.settings.program_tokens,
        stop=(CLOSING_FENCE,) if chat else (f"\n{next_request}",) if next_request else (),
        sample=number if sampled else None,
    )
    read = code_in if chat else first_block
    programs = {problem: read(call.completion) for problem, call in calls.items()}
    return run_programs(programs, tools, number, [after, calls] if after else [calls])


def run_programs(
    programs: Mapping[Problem, str],
    tools: Tools,
    number: int = 0,
    calls: Sequence[Mapping[Problem, Call]] = (),
) -> list[Attempt]:
    """Run each problem's program as attempt `number`. `calls` has each stage that led to it."""
    executions = tools.sandbox.run(list(programs.values()))
    return [
        Attempt(problem, number, tuple(stage[problem] for stage in calls), program, execution)
        for (problem, program), execution in zip(programs.items(), executions, strict=True)
    ]


def program_prompt(
    text: str,
    chat: bool,
    examples: Sequence[tuple[str, str]] = (),
    question: str | None = None,
    sympy: bool = True,
    prompts: Prompts | None = None,
) -> Prompt:
    """`question` is the problem alone, where `text` holds more than that."""
    prompts = prompts or Prompts()
    form = prompts.program if chat else prompts.program_as_text

    def request(text: str, question: str) -> str:
        plot = prompts.plot if ASKS_FOR_A_PLOT.search(question) else ""
        library = "" if sympy else prompts.without_sympy
        return fill(form, text="\n\n".join([text, *filter(None, (plot, library))]))

    start = prompts.program_start if sympy else ""
    if prompts.program_start and ASKS_FOR_A_PLOT.search(question or text):
        start += PLOTTING_IMPORT
    before, after = (OPENING_FENCE, CLOSING_FENCE) if chat else ("", "")
    shots = tuple((request(asked, asked), before + code + after) for asked, code in examples)
    return Prompt(request(text, question or text), shots, prefill=before + start)


def feedback(execution: Execution | None) -> str:
    """What a model is told of its program's run. It says nothing of the answer."""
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
