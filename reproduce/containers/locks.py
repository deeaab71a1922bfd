"""The hashed locks, and how pip is pointed at them.

Only the standard library is imported: the noxfile needs this before anything is installed.
"""

import re
from dataclasses import dataclass

# Each is a path in the kit.
TORCH = {variant: f"locks/torch-{variant}.txt" for variant in ("cpu", "cuda", "cuda12")}
RUNNER = "locks/runner.txt"
DEVELOPMENT = "locks/development.txt"
SANDBOX = "sandbox_image/requirements.txt"

# A lock is complete, and a wheel runs no code when it is installed.
LOCKED = ("--no-deps", "--require-hashes", "--only-binary=:all:")

TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def indexes(lock: str) -> list[list[str]]:
    """pip's options for each place to look for a lock's wheels, in order."""
    if lock == TORCH["cpu"]:
        # PyPI has no CPU build for Linux. One that pip's own settings find saves the download.
        return [["--no-index"], ["--index-url", TORCH_CPU_INDEX, "--retries", "1"]]
    return [[]]


@dataclass(frozen=True)
class LockedPackage:
    requirement: str
    """Such as `numpy==2.4.6 ; sys_platform == 'linux'`."""
    hashes: tuple[str, ...]

    def __str__(self) -> str:
        return " \\\n    --hash=sha256:".join([self.requirement, *self.hashes]) + "\n"


def parse_lock(text: str) -> list[LockedPackage]:
    """Read pip's requirements format. What a requirement says is not checked here."""
    lines = [re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines()]
    entries = "\n".join(lines).replace("\\\n", " ").splitlines()
    parts = [re.split(r"\s--hash[= ]sha256:", entry) for entry in entries if entry.strip()]
    return [
        LockedPackage(first.strip(), tuple(each.strip() for each in rest)) for first, *rest in parts
    ]
