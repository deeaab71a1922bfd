"""A profile's `[images]` table."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

PINNED_BASE = (
    "python:3.11-slim-bookworm"
    "@sha256:b18992999dbe963a45a8a4da40ac2b1975be1a776d939d098c647482bcad5cba"
)


class ImageSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    base: str | None = Field(None, min_length=1)
    """An image with Python 3.11 to build on. By default the pinned base, or a bootstrapped one."""
    runner_requirements: Path | None = None
    """A requirements file with hashes, installed in the runner after the kit's own."""
    sandbox_requirements: Path | None = None
    """The same for the sandbox: libraries that generated programs may import."""
