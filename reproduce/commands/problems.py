"""`reams problems`: show a problem set as the kit reads it."""

import json
from typing import Annotated

import typer


def problems(
    source: Annotated[
        str,
        typer.Argument(
            metavar="NAME|FILE",
            help="A set (starter, mathq, svamp, gsm8k, commonsense...), or your own CSV, TSV, "
            "xlsx, JSON or JSON Lines file, or a folder of JSON files.",
        ),
    ],
) -> None:
    """Print a problem set as JSON lines with id, category, question and answer."""
    from reams.problems.sets import load_problems

    for entry in load_problems(source):
        problem = entry.problem
        line = {"id": problem.id, "category": problem.category, "question": problem.question}
        print(json.dumps(line | {"answer": entry.answer}))
