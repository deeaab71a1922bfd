"""The GPU that a model would be put on, and which locked torch can use it.

Only the standard library is imported: the noxfile needs this before anything is installed.
"""

from __future__ import annotations

import os
import platform
import subprocess
from dataclasses import dataclass
from typing import Literal

# The oldest driver and GPU that each lock supports.
LEAST_DRIVER, LEAST_CAPABILITY = 525, 7.0
LEAST_DRIVER_OF_CUDA_13, LEAST_CAPABILITY_OF_CUDA_13 = 580, 7.5

_FIELDS = ("index", "uuid", "name", "memory.total", "memory.free", "driver_version", "compute_cap")


@dataclass(frozen=True)
class Gpu:
    name: str
    total: float
    free: float
    driver: str
    capability: float

    def too_old(self) -> str | None:
        """Why no locked torch can use it."""
        if self.capability < LEAST_CAPABILITY:
            return (
                f"The {self.name} has compute capability {self.capability}, and the kit's torch "
                f"needs {LEAST_CAPABILITY} (a V100 or newer). Use a newer GPU"
            )
        # PyPI has no torch for CUDA 12 on ARM.
        least = LEAST_DRIVER if platform.machine() != "aarch64" else LEAST_DRIVER_OF_CUDA_13
        if self.driver_series < least:
            return (
                f"The NVIDIA driver is {self.driver}, and the kit's torch needs {least} or later. "
                "Use a machine with such a driver"
            )
        return None

    @property
    def driver_series(self) -> float:
        return _number(self.driver.partition(".")[0])


def cuda_variant() -> Literal["cuda", "cuda12"]:
    """The newest lock that the GPU runs. An image for an unknown GPU gets CUDA 12."""
    gpu = find_gpu()
    is_new = (
        gpu
        and gpu.driver_series >= LEAST_DRIVER_OF_CUDA_13
        and gpu.capability >= LEAST_CAPABILITY_OF_CUDA_13
    )
    return "cuda" if is_new or platform.machine() in ("aarch64", "arm64") else "cuda12"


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
