"""`reams resume`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def resume(
    run: Annotated[Path, Argument(metavar="RUN", help="The run's folder.")],
    overrides: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="KEY=VALUE", help="Change how a model is reached, such as its server."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Make the records again here, from the run's cached replies."),
    ] = None,
) -> None:
    """Finish a run on the settings stored in it, wherever its folder now is."""
    from reproduce.host import session

    if out:
        session.copy_to_resume(run, out)
    session.resume(out or run, overrides or ())
