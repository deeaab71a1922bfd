"""The GPU that a model would be put on, and whether the locked torch can use it.

Only the standard library is imported: the noxfile needs this before anything is installed.
"""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass

# What locks/torch-cuda.txt is built for, with the oldest driver and GPU that it supports.
LOCKED_CUDA = 13
LEAST_DRIVER = 580
LEAST_CAPABILITY = 7.5

_FIELDS = ("index", "uuid", "name", "memory.total", "memory.free", "driver_version", "compute_cap")


@dataclass(frozen=True)
class Gpu:
    name: str
    total: float
    free: float
    driver: str
    capability: float

    def too_old(self) -> str | None:
        """Why the locked torch cannot use it."""
        if self.capability < LEAST_CAPABILITY:
            return (
                f"The {self.name} has compute capability {self.capability}, and the kit's torch "
                f"needs {LEAST_CAPABILITY} (a T4 or newer). Use a newer GPU"
            )
        if _number(self.driver.partition(".")[0]) < LEAST_DRIVER:
            return (
                f"The NVIDIA driver is {self.driver}, and the kit's torch is built for CUDA "
                f"{LOCKED_CUDA}, which needs {LEAST_DRIVER} or later. Update the driver"
            )
        return None


def find_gpu() -> Gpu | None:
    """The first visible one."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    if first in ("", "-1"):
        return None
    # An old driver does not know the last field, and refuses the whole query.
    rows = _query(_FIELDS) or [[*row, "unknown"] for row in _query(_FIELDS[:-1])]
    # A scheduler's numbering, or a MIG slice's name, need not be in the list.
    named = [row for row in rows if row[0] == first or row[1].startswith(first)]
    for _, _, name, total, free, driver, capability in named or rows:
        return Gpu(name, _number(total) * 2**20, _number(free) * 2**20, driver, _number(capability))
    return None


def _query(fields: tuple[str, ...]) -> list[list[str]]:
    command = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]
    try:
        found = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return []
    rows = [line.split(", ") for line in found.stdout.splitlines()]
    return [row for row in rows if len(row) == len(fields)]


def _number(text: str) -> float:
    """What nvidia-smi does not know, as under MIG, is no reason to refuse."""
    try:
        return float(text)
    except ValueError:
        return float("inf")
