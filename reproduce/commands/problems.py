"""`reams problems`: show a problem set as the kit reads it."""

import json
from typing import Annotated

import typer

from reproduce.commands.options import FieldOption, SkipUnreadableOption, chosen_fields


def problems(
    source: Annotated[
        str,
        typer.Argument(
            metavar="NAME|FILE",
            help="A set (starter, mathq, svamp, gsm8k, commonsense...), or your own CSV, TSV, "
            "xlsx, JSON, JSON Lines or Parquet file, or a folder of JSON files.",
        ),
    ],
    skip_unreadable: SkipUnreadableOption = False,
    field: FieldOption = None,
) -> None:
    """Print a problem set as JSON lines with id, category, question and answer."""
    from reams.problems.sets import read_set
    from rl_codet5.config import TrainingSettings
    from rl_codet5.data.sets import RL_SETS, load_set

    if source in RL_SETS:
        entries = load_set(source, TrainingSettings())
    else:
        reading = read_set(source, chosen_fields(field), skip_unreadable)
        reading.tell()
        entries = reading.entries
    for entry in entries:
        problem = entry.problem
        line = {"id": problem.id, "category": problem.category, "question": problem.question}
        print(json.dumps(line | {"answer": entry.answer}))
