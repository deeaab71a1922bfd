"""Flags that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from reams.base.errors import InputError

if TYPE_CHECKING:
    from reproduce.config.profile import Override, Profile

RunArgument = Annotated[Path, Argument(metavar="RUN", help="The run's folder.")]
ProfileOption = Annotated[
    str,
    Option(
        "--profile", metavar="NAME|FILE", help="quick, paper-core or another (docs/profiles.md)."
    ),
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
SkipUnreadableOption = Annotated[
    bool,
    Option("--skip-unreadable", help="Leave out and count the rows that cannot be read."),
]
FieldOption = Annotated[
    list[str] | None,
    Option(
        "--field",
        metavar="ROLE=NAME",
        help="Name the field of your file that has a role, such as answer=reward.value.",
    ),
]


def chosen_fields(choices: Sequence[str] | None) -> dict[str, str]:
    fields: dict[str, str] = {}
    for choice in choices or ():
        role, is_pair, name = map(str.strip, choice.partition("="))
        if not role or not is_pair:
            raise InputError(f"--field takes ROLE=NAME, such as answer=result, not {choice!r}.")
        if fields.setdefault(role, name) != name:
            raise InputError(f"--field names two fields for the {role}. Keep one.")
    return fields


def chosen_profile(
    name: str, models: Sequence[str] | None, overrides: Sequence["Override"] | None
) -> "Profile":
    from reproduce.config.overrides import model_overrides
    from reproduce.config.profile import load_profile

    return load_profile(name, [*model_overrides(models or ()), *(overrides or ())])
