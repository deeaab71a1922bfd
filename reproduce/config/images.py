"""A profile's `[images]` table."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from reams.base.config_table import ConfigTable
from reams.models.gpu import cuda_variant

Variant = Literal["cpu", "cuda", "cuda12"]


class ImageSettings(ConfigTable):
    base: str | None = Field(default=None, min_length=1)
    """An image with Python 3.11 to build on. By default the pinned base, or a bootstrapped one."""
    variant: Variant | None = None
    """The runner's build of torch. By default, for a model on the GPU, the driver decides."""
    runner_requirements: Path | None = None
    """A requirements file with hashes, installed in the runner after the kit's own."""
    sandbox_requirements: Path | None = None
    """The same for the sandbox: libraries that generated programs may import."""

    def variant_for(self, gpu: bool) -> Variant:
        return self.variant or (cuda_variant() if gpu else "cpu")
