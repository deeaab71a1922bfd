"""`reams images`"""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from reproduce.commands.options import ProfileOption, SetOption, chosen_profile


class Image(StrEnum):
    sandbox = "sandbox"
    cpu = "cpu"
    cuda = "cuda"
    cuda12 = "cuda12"


def images(
    names: Annotated[
        list[Image] | None,
        Argument(help="By default, sandbox, cpu and this driver's CUDA."),
    ] = None,
    profile: ProfileOption = "quick",
    overrides: SetOption = None,
    bootstrap_base: Annotated[
        bool, Option("--bootstrap-base", help="Only make a Debian base, with no image registry.")
    ] = False,
    prune: Annotated[
        bool, Option("--prune", help="Only remove the images that this profile no longer uses.")
    ] = False,
) -> None:
    """Build the sandbox image and the runner (cpu, cuda, cuda12), and print their tags."""
    from reams.models.gpu import cuda_variant
    from reproduce.containers.base import bootstrap, obtain_base
    from reproduce.containers.engine import open_engine
    from reproduce.containers.images import ensure_image, prune_images

    settings = chosen_profile(profile, None, overrides).images
    with open_engine() as engine:
        if bootstrap_base:
            print(bootstrap(engine))
        elif prune:
            for tag in prune_images(engine, settings):
                print(f"Removed {tag}")
        else:
            base = obtain_base(engine, settings.base)
            for name in names or map(Image, ("sandbox", "cpu", cuda_variant())):
                print(ensure_image(engine, base, name.value, settings), flush=True)
