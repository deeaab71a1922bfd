"""`reams report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from reams.base.progress import say
from reproduce.report import summary, write_report


def report(
    run: Annotated[Path, Argument(metavar="RUN", help="A run, or a reference's name.")],
) -> None:
    """Write a run's report again from its records and overrules, and print the HTML's path."""
    from reproduce.host.reference import opened

    page = write_report(run := opened(run))
    say(f"{summary(run)}\n")
    print(page)
