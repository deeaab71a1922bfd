"""`reams bundle`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from reproduce.commands.options import ModelOption, ProfileOption, SetOption, chosen_profile


def bundle(
    profile: ProfileOption = "quick",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder.", show_default="bundles/NAME")
    ] = None,
    model: ModelOption = None,
    overrides: SetOption = None,
) -> None:
    """Save a profile's images, data and models with checksums, to run with no network."""
    from reproduce.host.bundle import write_bundle

    chosen = chosen_profile(profile, model, overrides)
    folder = out or Path("bundles", chosen.name)
    write_bundle(chosen, folder)
    print(f"Bundle: {folder.resolve()}")
