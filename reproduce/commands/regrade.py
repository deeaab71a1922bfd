"""`reams regrade`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reproduce.commands.options import IsolationOption


def regrade(
    run: Annotated[Path, Argument(metavar="RUN", help="The run's folder. It is not changed.")],
    out: Annotated[Path, Option(metavar="DIR", help="The new run's folder.")],
    isolation: IsolationOption = "auto",
) -> None:
    """Execute and judge a run's programs again, with today's judge and key, into a new run."""
    from reproduce.host import session

    session.regrade(run, out, isolation)
