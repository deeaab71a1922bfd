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
) -> None:
    """Finish a run on the settings stored in it, wherever its folder now is."""
    from reproduce.host import session

    session.resume(run, overrides or ())
