"""`reams review`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def review(
    run: Annotated[Path, Argument(metavar="RUN", help="The run's folder.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write. [default: RUN]")
    ] = None,
    limit: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Most outputs. [default: 500, or 50 of a sample]"),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Another seed draws another sample.")] = 0,
    sample: Annotated[
        bool, Option("--sample", help="Draw from all outputs, disputed or not, to check the judge.")
    ] = False,
) -> None:
    """Write a page on which to judge the outputs that strict and lenient grading dispute."""
    from reproduce.report.review import write_review

    print(write_review(run, out or run, limit, seed, sample))
