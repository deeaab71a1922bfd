"""What a run was made with: the kit's commit, the packages and the hardware."""

import json
import os
import platform
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import psutil

from reams.base.files import KIT

DISTRIBUTION = "reams-kit"


def version() -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(DISTRIBUTION)
    return "not installed"


def commit() -> str | None:
    """The checkout's commit, or the one that pip installed from. A plain wheel has none."""
    if (KIT / ".git").exists():
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(
                describe, cwd=KIT, text=True, stderr=subprocess.DEVNULL
            ).strip()
    with suppress(metadata.PackageNotFoundError, KeyError):
        origin = metadata.distribution(DISTRIBUTION).read_text("direct_url.json")
        return str(json.loads(origin or "{}")["vcs_info"]["commit_id"])
    return None


def packages() -> dict[str, str]:
    found = {each.name.lower(): each.version for each in metadata.distributions() if each.name}
    return {"python": platform.python_version()} | dict(sorted(found.items()))


def hardware(gpu: bool) -> dict[str, str | int | float]:
    facts: dict[str, str | int | float] = {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": _processor(),
        "cores": len(os.sched_getaffinity(0)),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
    }
    if gpu:
        import torch

        if torch.cuda.is_available():
            facts["gpu"] = torch.cuda.get_device_name()
    return facts


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
