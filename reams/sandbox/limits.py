"""What one program may use."""

from pydantic import Field

from reams.base.config_table import ConfigTable


class Limits(ConfigTable):
    """Each limit covers a program together with all that it starts."""

    cpu_seconds: float = Field(default=10.0, gt=0, le=86_400)
    """CPU time on the reference machine, so that a slow or busy host does not change a verdict."""
    max_slowdown: float = Field(default=10.0, ge=1, le=100)
    """A core that is slower than the reference machine's gets more CPU time in proportion, up to
    this many times `cpu_seconds`. With 1, the limit is plain CPU time."""
    wall_seconds: float | None = Field(default=None, gt=0, le=259_200)
    """The backstop for a program that sleeps: three times `cpu_seconds` unless given.
    Time spent waiting for a core is not counted."""
    memory_mb: int = Field(default=1024, ge=16, le=1_048_576)
    """Beyond the libraries that are already loaded."""
    processes: int = Field(default=64, ge=1, le=4096)
    """Processes and threads alive at once."""
    output_kb: int = Field(default=1024, ge=1, le=262_144)
    """Standard output and standard error together."""
    disk_mb: int = Field(default=64, ge=1, le=1_048_576)
    """All files in the scratch folder."""

    def times(self, factor: float) -> "Limits":
        """The same, with so many times the time."""
        wall = self.wall_seconds and self.wall_seconds * factor
        return self.model_copy(
            update={"cpu_seconds": self.cpu_seconds * factor, "wall_seconds": wall}
        )
