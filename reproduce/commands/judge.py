"""`reams judge`: verdicts for outputs that were produced elsewhere."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reams.base.errors import InputError
from reams.problem import AnswerSpec
from reproduce.commands.options import FieldOption, chosen_fields

if TYPE_CHECKING:
    from reams.judge import Case

ROLES = ("id", "output", "answer", "program", "figures", "question")


def judge(
    file: Annotated[Path, typer.Argument(help="JSON lines; - is standard input.")],
    skip_unreadable: Annotated[
        bool,
        typer.Option("--skip-unreadable", help="Give a line that cannot be read `unjudgeable`."),
    ] = False,
    field: FieldOption = None,
) -> None:
    """Judge outputs against mathQ's key or against your own answers.

    Each line has `output`, and either a mathQ `id` or an `answer`. It may add the `question`, the
    `program` that printed the output, and its `figures`. A line comes out for each, in order, with
    `verdict` and `reason`.
    """
    from reams.base.progress import say
    from reams.judge import Judge
    from reams.problems.readers.names import check_roles
    from reproduce.commands.lines import read_lines

    check_roles(names := chosen_fields(field), ROLES)
    cases: list[tuple[dict[str, Any], Case | InputError]] = []
    for line in read_lines(file):
        fields = _by_role(line.fields, names)
        try:
            if line.fault:
                raise InputError(line.fault)
            cases.append((fields, _case(fields)))
        except InputError as error:
            fault = InputError(f"{line.place}: {error}")
            if not skip_unreadable:
                way_out = "--skip-unreadable gives such a line `unjudgeable`, and goes on."
                raise InputError(f"{fault} {way_out}") from None
            cases.append((fields, fault))
    judging = Judge()
    for fields, case in cases:
        result = {"id": fields["id"]} if "id" in fields else {}
        if isinstance(case, InputError):
            result |= {"verdict": "unjudgeable", "reason": str(case), "final": None}
        else:
            [found] = judging.judge([case])
            result |= {"verdict": found.verdict, "reason": found.reason, "final": found.final}
            result |= {"literal": found.literal} if case.program else {}
        print(json.dumps(result))
    if faults := [case for _, case in cases if isinstance(case, InputError)]:
        count = f"{len(faults):,} of {len(cases):,}"
        say(f"{count} lines cannot be read, and are unjudgeable. The first is {faults[0]}")


def _by_role(line: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    from reams.problems.readers.names import field_name, inner_fields

    if not names:
        return dict(line)
    present = {field_name(path): value for path, value in (*inner_fields(line), *line.items())}
    wanted = {role: field_name(names.get(role, role)) for role in ROLES}
    return {role: present[name] for role, name in wanted.items() if name and name in present}


def _case(line: dict[str, Any]) -> "Case":
    from reams.judge import Case, check_answer
    from reams.problems.published.key import mathq_answer

    output, program, figures = line.get("output"), line.get("program"), line.get("figures")
    if not isinstance(output, str):
        raise InputError("`output` must be there, as a string, or --field output=NAME.")
    if program is not None and not isinstance(program, str):
        raise InputError("`program` must be a string.")
    if figures is not None:
        if not isinstance(figures, list) or not all(isinstance(f, dict) for f in figures):
            raise InputError("`figures` must be a list of figure data, as a run's records hold it.")
        figures = tuple(figures)
    answer: AnswerSpec
    if line.get("answer") is not None:
        answer = _answer(line["answer"])
    elif isinstance(line.get("id"), str):
        answer = mathq_answer(line["id"])
    else:
        raise InputError("give an `answer`, or a mathQ `id` such as 18.01_Question_06.")
    check_answer(answer)
    question = line.get("question")
    return Case(answer, output, figures, program, question if isinstance(question, str) else "")


def _answer(value: object) -> AnswerSpec:
    from reams.problems.readers.answers import check_present, unlisted, written
    from reams.problems.readers.backslashes import check_backslashes
    from reams.problems.readers.row import Fault, tidy

    if isinstance(value, dict):
        return value
    try:
        check_backslashes(value, "answer")
        check_present(tidy(text := written(unlisted(value))))
    except Fault as fault:
        raise InputError(str(fault)) from None
    except RecursionError:
        raise InputError("the answer is nested too deeply.") from None
    return text
