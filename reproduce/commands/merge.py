"""`reams merge`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def merge(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Every shard's folder.")],
    out: Annotated[Path, Option(metavar="DIR", help="The whole run's folder.")],
) -> None:
    """Join the shards of a run, made with --shard, and write its report."""
    from reproduce.host import session

    session.merge(runs, out)
