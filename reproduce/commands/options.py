"""Flags that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

if TYPE_CHECKING:
    from reproduce.config.profile import Profile

ProfileOption = Annotated[
    str,
    Option("--profile", metavar="NAME|FILE", help="smoke, quick, cpu, paper, open, or your own."),
]
OutOption = Annotated[
    Path | None, Option("--out", metavar="DIR", help="The run's folder.", show_default="runs/NAME")
]
IsolationOption = Annotated[
    Literal["auto", "docker", "local"],
    Option("--isolation", help="auto uses containers when a Docker engine answers."),
]
SetOption = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a key of the profile.")
]
ModelOption = Annotated[
    list[str] | None,
    Option(
        "--model",
        metavar="ROLE=NAME[@REVISION|@URL]",
        help="Give a role (code, reason, embed, codet5) a hub name, a folder or a server.",
    ),
]


def chosen_profile(
    name: str, models: Sequence[str] | None, overrides: Sequence[str] | None
) -> "Profile":
    from reproduce.config.overrides import model_overrides
    from reproduce.config.profile import load_profile

    return load_profile(name, [*model_overrides(models or ()), *(overrides or ())])
