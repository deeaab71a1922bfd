"""How programs are confined on this machine: chosen by the worker, and handed to the pool."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from sandbox_image.confine import landlock, seccomp

Mechanism = Literal["landlock", "bubblewrap", "container"]


class Unconfinable(Exception):
    """No program may run here. Says what to install."""


@dataclass(frozen=True)
class ConfinementPlan:
    mechanism: Mechanism
    """What keeps a program from the files of others."""
    landlock_abi: int
    notify: bool
    """Whether the kernel lets a slot approve each fork and each signal."""
    slots: int
    folder: Path
    """Holds a folder for each slot and each session."""
    links: Path
    """On the import path. It leads to the libraries that lie among the user's files."""
    readable: list[Path]
    hidden: list[Path]
    swept: list[Path] = field(default_factory=list)
    """Without Landlock, all the places where a program can write."""
    importable: list[str] | None = None
    """The modules that a program may import beyond the standard library, or None for any."""

    def scratch(self, slot: int | str) -> Path:
        return self.folder / str(slot) / "scratch"

    def program(self, slot: int | str) -> Path:
        """Beside the scratch folder, which starts empty. Tracebacks and `inspect` read it."""
        return self.folder / str(slot) / "program.py"

    def can_read(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.readable))

    @property
    def signals_scoped(self) -> bool:
        """Whether Landlock keeps a program's signals from other processes."""
        return self.landlock_abi >= landlock.SCOPED_ABI

    @property
    def protections(self) -> dict[str, bool]:
        """The mechanisms in force, as docs/sandbox.md lists them."""
        return {
            "landlock": self.mechanism == "landlock",
            "bubblewrap": self.mechanism == "bubblewrap",
            "seccomp": True,
            "seccomp_notify": self.notify,
            "rlimits": True,
            "no_privileges": True,
        }


def require_seccomp() -> None:
    if not seccomp.available():
        raise Unconfinable(
            f"No program was run: this kernel ({os.uname().machine}) offers no seccomp filter "
            "that the sandbox can use. It needs Linux on x86-64 or aarch64, without emulation. "
            "On Apple silicon, build the images for linux/arm64."
        )


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0))
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            text = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files)
            quota, period = map(int, text.split())
        except (OSError, ValueError):
            continue
        if quota > 0:
            return min(cores, -(-quota // period))
    return cores
