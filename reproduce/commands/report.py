"""`reams report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from reams.base.progress import say
from reproduce.report import summary, write_report


def report(run: Annotated[Path, Argument(metavar="RUN", help="The run's folder.")]) -> None:
    """Write a run's report again from its records and overrules, and print the HTML's path."""
    page = write_report(run)
    say(f"{summary(run)}\n")
    print(page)
