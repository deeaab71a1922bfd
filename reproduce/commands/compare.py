"""`reams compare`"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reams.base.errors import InputError


def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN RUN...", help="Two runs' folders, or more.")],
    as_json: Annotated[bool, Option("--json", help="Print a JSON line for each row.")] = False,
) -> None:
    """Compare the first run with each other one, on the methods and problems that they share."""
    if len(runs) < 2:
        raise InputError("Name at least two runs: reams compare RUN RUN...")

    from reproduce.analysis.pairing import pair, read_scores
    from reproduce.report.appendix.reference import paired_tables
    from reproduce.report.terminal import as_text

    first, *others = [(str(run), read_scores(run)) for run in runs]
    rows = pair(first, others)
    by_run = {name: [row for row in rows if row.b == name] for name, _ in others}
    for name, own in by_run.items():
        if not own:
            raise InputError(
                f"{first[0]} and {name} have finished no method on the same problems, so they "
                "cannot be paired. Run both with the same --problems and --methods."
            )
    if as_json:
        print("\n".join(json.dumps(asdict(row)) for row in rows))
    else:
        tables = [table for own in by_run.values() for table in paired_tables("compare", own)]
        print("\n\n".join(map(as_text, tables)))
