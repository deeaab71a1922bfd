"""`reams review`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def review(
    run: Annotated[Path, Argument(metavar="RUN", help="The run's folder.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write. [default: RUN]")
    ] = None,
    limit: Annotated[int, Option(metavar="N", min=1, help="How many outputs to draw.")] = 50,
    seed: Annotated[int, Option(metavar="N", help="Another seed draws another sample.")] = 0,
) -> None:
    """Export a sample of outputs and plots with the methods hidden, to check the judge by eye."""
    from reproduce.report.review import write_review

    print(write_review(run, out or run, limit, seed))
