"""`reams solve`"""

import json
import os
import re
import sys
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from reams.base.errors import InputError
from reams.base.files import write_atomically
from reproduce.commands.options import (
    IsolationOption,
    ModelOption,
    SetOption,
    chosen_profile,
)

if TYPE_CHECKING:
    from reams.methods.interface import Attempt
    from reams.methods.solve import Solution

# About ten thousand questions.
MOST_BYTES = 2**20


def solve(
    question: Annotated[str | None, Argument(metavar="QUESTION")] = None,
    file: Annotated[
        Path | None, Option("--file", metavar="FILE", help="Text with one question on each line.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON line for each.")] = False,
    plots: Annotated[Path, Option(metavar="DIR", help="Where plots are saved.")] = Path(),
    profile: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="Whose models. [default: study, or quick under 8 GB]"),
    ] = None,
    isolation: IsolationOption = "auto",
    model: ModelOption = None,
    overrides: SetOption = None,
) -> None:
    """Answer a question that has no known answer, and say whether the answer is confirmed."""
    from reams.base.progress import quietly
    from reams.methods.solve import solve_each
    from reams.models import hub, preflight
    from reams.models.aloud import Aloud
    from reams.models.load import open_model
    from reproduce.host.launch import open_sandbox

    questions = _questions(question, file)
    profile = profile or ("study" if preflight.holds_the_capable_model() and not model else "quick")
    chosen = chosen_profile(profile, model, overrides)
    if not {"code", "reason"} <= chosen.models.keys():
        raise InputError(f"The profile {profile} needs [models.code] and [models.reason] for this.")
    code, reason = chosen.models["code"], chosen.models["reason"]
    preflight.check([code, reason])
    opened = {
        spec: open_model(spec, hub.fetch_model(spec), os.environ.get(spec.key_variable or ""))
        for spec in (code, reason)
    }
    is_aloud = not (file or as_json)
    if is_aloud:
        opened = {spec: Aloud(each, _show) for spec, each in opened.items()}
    with (
        open_sandbox(isolation, chosen.sandbox, chosen.images) as sandbox,
        quietly() if is_aloud else nullcontext(),
    ):
        solutions = solve_each(
            questions,
            opened[code],
            opened[reason],
            sandbox,
            chosen.settings,
            chosen.seeds[0],
            _show_the_end if is_aloud else lambda _: None,
        )

    for asked, solution in zip(questions, solutions, strict=True):
        # Named by content, so that no file of the user's is replaced.
        files = [plots / f"plot-{sha256(png).hexdigest()[:12]}.png" for png in solution.plots]
        for path, png in zip(files, solution.plots, strict=True):
            write_atomically(path, png)
        result = {
            "question": asked,
            "answer": solution.answer,
            "confirmed": solution.confirmed,
            "program": solution.program,
            "plots": [str(path) for path in files],
            "explanation": solution.explanation,
            "agreeing": solution.agreeing,
            "attempts": len(solution.attempts),
            "models": {"code": code.name, "reason": reason.name},
        }
        text = _as_text(solution, files, code.name, reason.name)
        print(json.dumps(result) if as_json else _inert(f"Question: {asked}\n{text}\n"))


def _questions(question: str | None, file: Path | None) -> list[str]:
    from reams.base.text import read_text
    from reams.methods.solve import checked

    if (question is None) == (file is None):
        raise InputError("Give one question, or --file with a question on each line.")
    if file is None:
        return [checked(question or "")]
    lines = [line for line in read_text(file, MOST_BYTES).split("\n") if line.strip()]
    if not lines:
        raise InputError(f"{file} holds no question. Write one on each line.")
    return list(map(checked, lines))


def _show(text: str) -> None:
    print(_inert(text), end="", file=sys.stderr, flush=True)


def _show_the_end(attempt: "Attempt") -> None:
    from reams.methods.programs import feedback

    ran = f" {feedback(attempt.execution)}" if attempt.execution else ""
    _show(f"--- End of try {attempt.number + 1}.{ran}\n\n")


def _inert(text: str) -> str:
    """A model's text must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def _as_text(solution: "Solution", plots: list[Path], code: str, reason: str) -> str:
    """The answer comes last, where a terminal leaves it in sight."""
    from reams.methods.programs import feedback

    parts = [f"Explanation, by {reason}:\n{solution.explanation}"]
    tries, answer = len(solution.attempts), solution.answer or "see the plot"
    if not solution.agreeing:
        return f"{parts[0]}\n\nNo answer: none of {tries} tries gave one."
    if solution.program:
        ran = next(attempt for attempt in solution.attempts if attempt.program == solution.program)
        parts += [f"Program, by {code}:\n{solution.program}", feedback(ran.execution)]
        # Its last value may be one part of several.
        answer = "see what the program printed" if "\n" in ran.output.strip() else answer
    if solution.confirmed:
        answer = solution.exact_answer or answer
        status = "Confirmed: a worked solution and a program reached it independently."
    elif solution.unchecked_kind:
        status = f"Unconfirmed: nothing checks a {solution.unchecked_kind}."
    else:
        status = f"Unconfirmed: it came from {solution.agreeing} of {tries} tries."
    lines = [f"Answer: {answer}", status, *(f"Plot: {path}" for path in plots)]
    return "\n\n".join([*parts, "\n".join(lines)])
