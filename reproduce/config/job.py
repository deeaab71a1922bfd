"""The work that the host hands to the runner, in a container or in this process."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr

from reams.base.config_table import ConfigTable

Isolation = Literal["auto", "docker", "local"]

# On one busy machine, the same program's time has varied by this factor. So a program that is run
# again gets that much more time if it had finished, and in a check that much less if it had not.
TIMING_MARGIN = 3.0


class Job(ConfigTable):
    task: Literal["reproduce", "regrade", "audit"]
    out: Path
    """The run's folder, whose manifest says what to do. Nothing else is written."""
    inputs: dict[str, Path] = Field({})
    """Each model, data file and user's file that is read, under its name in the profile."""
    keys: dict[str, SecretStr] = Field({}, exclude=True)
    """Each server's key, under the name of its variable. No key is written to any file."""
    servers: tuple[str, ...] = ()
    """The model servers' URLs. With none, the runner has no network."""
    gpu: bool = False
    commit: str | None = None
    """The kit's, which only the host can tell."""
    any_libraries: bool = False
    """A run that has begun goes on even if a library's version has changed since."""
    sample: int | None = None
    """How many replies an audit checks against the weights, if not all."""
    seed: int = 0
    """Decides which."""
    brief_seconds: float | None = None
    """In a regrade, all that a program gets if it ran out of time before."""
