"""`reams judge`: verdicts for outputs that were produced elsewhere."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reams.errors import InputError
from reams.problems.problem import AnswerSpec

if TYPE_CHECKING:
    from reams.judge import Case


def judge(
    file: Annotated[Path, typer.Argument(help="JSON lines; - is standard input.")],
) -> None:
    """Judge outputs against mathQ's key or against your own answers.

    Each line has `output`, and either a mathQ `id` or an `answer`. It may add the `program` that
    printed the output, and its `figures`. A line comes out for each, in order, with `verdict` and
    `reason`.
    """
    from reams.judge import Judge
    from reproduce.commands.lines import read_objects

    lines = read_objects(file)
    cases = []
    for where, line in lines:
        try:
            cases.append(_case(line))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    judging = Judge()
    for (_, line), case in zip(lines, cases, strict=True):
        [found] = judging.judge([case])
        result = {"id": line["id"]} if "id" in line else {}
        result |= {"verdict": found.verdict, "reason": found.reason, "final": found.final}
        print(json.dumps(result | ({"literal": found.literal} if case.program else {})))


def _case(line: dict[str, Any]) -> "Case":
    from reams.judge import Case, check_answer
    from reams.problems.key import mathq_answer

    output, program, figures = line.get("output"), line.get("program"), line.get("figures")
    if not isinstance(output, str):
        raise InputError("`output` must be there, as a string.")
    if program is not None and not isinstance(program, str):
        raise InputError("`program` must be a string.")
    if figures is not None:
        if not isinstance(figures, list) or not all(isinstance(f, dict) for f in figures):
            raise InputError("`figures` must be a list of figure data, as a run's records hold it.")
        figures = tuple(figures)
    answer: AnswerSpec
    if line.get("answer") is not None:
        answer = line["answer"] if isinstance(line["answer"], dict) else str(line["answer"])
    elif isinstance(line.get("id"), str):
        answer = mathq_answer(line["id"])
    else:
        raise InputError("give an `answer`, or a mathQ `id` such as 18.01_Question_06.")
    check_answer(answer)
    return Case(answer, output, figures, program)
