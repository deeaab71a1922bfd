"""`reams execute`: run programs in the sandbox."""

import json
from pathlib import Path
from typing import Annotated

import typer

from reams.base.errors import InputError
from reproduce.commands.options import IsolationOption


def execute(
    file: Annotated[
        Path, typer.Argument(help="JSON Lines, each with `code`. `-` is standard input.")
    ],
    timeout: Annotated[
        float | None,
        typer.Option(
            help="Seconds of CPU time for each program. By default 10, and more on a slow machine."
        ),
    ] = None,
    isolation: IsolationOption = "auto",
) -> None:
    """Run each program in the sandbox, and print a JSON line for each, in order."""
    from pydantic import ValidationError

    from reams.sandbox import Limits
    from reproduce.commands.lines import read_lines

    try:
        limits = Limits() if timeout is None else Limits(cpu_seconds=timeout, max_slowdown=1)
    except ValidationError as error:
        raise InputError(f"--timeout {timeout:g}: {error.errors()[0]['msg']}.") from None
    lines = list(read_lines(file))
    for line in lines:
        if not isinstance(line.fields.get("code"), str):
            fault = line.fault or "give the program's text under `code`."
            raise InputError(f"{line.place}: {fault}")
    if not lines:
        return

    from reproduce.host.launch import open_sandbox

    with open_sandbox(isolation, limits) as sandbox:
        executions = sandbox.stream([str(line.fields["code"]) for line in lines])
        for line, execution in zip(lines, executions, strict=True):
            result = {"id": line.fields["id"]} if "id" in line.fields else {}
            result |= {
                "status": execution.status,
                "stdout": execution.stdout,
                "stderr": execution.stderr,
                "seconds": round(execution.seconds, 4),
                "figures": len(execution.figures),
            }
            print(json.dumps(result), flush=True)
