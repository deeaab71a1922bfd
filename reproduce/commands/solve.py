"""`reams solve`"""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from reproduce.commands.options import (
    IsolationOption,
    ModelOption,
    ProfileOption,
    SetOption,
    chosen_profile,
)

if TYPE_CHECKING:
    from reams.methods.solve import Solution


def solve(
    question: Annotated[str, Argument(metavar="QUESTION")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    plots: Annotated[Path, Option(metavar="DIR", help="Where plots are saved.")] = Path(),
    profile: ProfileOption = "quick",
    isolation: IsolationOption = "auto",
    model: ModelOption = None,
    overrides: SetOption = None,
) -> None:
    """Answer a question that has no known answer, by the agreement of several programs."""
    from reams.base.errors import InputError
    from reams.base.files import write_atomically
    from reams.methods import solve as solving
    from reams.models import hub, preflight
    from reams.models.load import open_model
    from reproduce.host.launch import open_sandbox

    question = solving.checked(question)
    chosen = chosen_profile(profile, model, overrides)
    if not {"code", "reason"} <= chosen.models.keys():
        raise InputError(f"The profile {profile} needs [models.code] and [models.reason] for this.")
    code, reason = chosen.models["code"], chosen.models["reason"]
    preflight.check([code, reason])
    opened = {
        spec: open_model(spec, hub.fetch_model(spec), os.environ.get(spec.key_variable or ""))
        for spec in (code, reason)
    }
    with open_sandbox(isolation, chosen.sandbox, chosen.images) as sandbox:
        solution = solving.solve(
            question,
            code=opened[code],
            reason=opened[reason],
            sandbox=sandbox,
            settings=chosen.settings,
            seed=chosen.seeds[0],
        )

    # Named by content, so that no file of the user's is replaced.
    files = [plots / f"plot-{hashlib.sha256(png).hexdigest()[:12]}.png" for png in solution.plots]
    for file, png in zip(files, solution.plots, strict=True):
        write_atomically(file, png)
    if not as_json:
        print(_as_text(solution, files, code.name, reason.name))
        return
    result = {
        "answer": solution.answer,
        "program": solution.program,
        "plots": [str(file) for file in files],
        "explanation": solution.explanation,
        "agreeing": solution.agreeing,
        "attempts": len(solution.attempts),
        "models": {"code": code.name, "reason": reason.name},
    }
    print(json.dumps(result))


def _as_text(solution: "Solution", plots: list[Path], code: str, reason: str) -> str:
    tried = len(solution.attempts)
    if solution.program is None:
        parts = [f"No answer: none stood out among {tried} programs."]
    else:
        caution = "" if solution.agreeing > 1 else " No other confirms it."
        parts = [
            f"Answer: {solution.answer or 'see the plot'}\n"
            f"Agreement: {solution.agreeing} of {tried} programs gave it.{caution}"
            + "".join(f"\nPlot: {path}" for path in plots),
            f"Program, by {code}:\n{solution.program}",
        ]
    parts.append(f"Explanation, by {reason}, unchecked:\n{solution.explanation}")
    # A model's text must not drive the terminal.
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", "\n\n".join(parts))
