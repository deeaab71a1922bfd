"""Fetches a lock's wheels on the host, for the image's platform, so a build needs no network."""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from reams.base.errors import InputError, MachineryError
from reams.base.progress import say
from reams.base.text import read_text
from reproduce.containers.base import PYTHON
from reproduce.containers.locks import LOCKED, LockedPackage, indexes, parse_lock

LARGEST_LOCK_BYTES = 8 * 2**20
GLIBC_MINOR = 36  # Debian bookworm's


def read_lock(path: Path, machine: str) -> dict[str, LockedPackage]:
    """The pins that apply inside an image, by name.

    Markers are settled here, since pip would test them against the host, which may be a Mac.
    """
    image = {
        "implementation_name": "cpython",
        "os_name": "posix",
        "platform_machine": machine,
        "platform_python_implementation": "CPython",
        "platform_system": "Linux",
        "python_full_version": f"{PYTHON}.0",
        "python_version": PYTHON,
        "sys_platform": "linux",
    }
    pins = {}
    for pin in parse_lock(read_text(path, LARGEST_LOCK_BYTES)):
        requirement = _locked_requirement(pin, path)
        if requirement.marker is None or requirement.marker.evaluate(image):
            name = canonicalize_name(requirement.name)
            hashes = tuple(each.lower() for each in pin.hashes)
            pins[str(name)] = LockedPackage(f"{name}{requirement.specifier}", hashes)
    return pins


def _locked_requirement(pin: LockedPackage, path: Path) -> Requirement:
    fix = "Write the file with `uv pip compile --universal --generate-hashes`."
    try:
        requirement = Requirement(pin.requirement)
    except InvalidRequirement:
        raise InputError(f"{path}: {pin.requirement[:80]!r} is no requirement. {fix}") from None
    if not re.fullmatch(r"==[^,*]+", str(requirement.specifier)):
        raise InputError(f"{path}: {requirement.name} is not pinned with ==. {fix}")
    if not pin.hashes or not all(re.fullmatch("[0-9a-fA-F]{64}", each) for each in pin.hashes):
        raise InputError(f"{path}: {requirement.name} lacks a valid --hash=sha256. {fix}")
    return requirement


def fetch_wheels(lock: str, pins: Sequence[LockedPackage], machine: str, folder: Path) -> None:
    """Put each pin's wheel in `folder`. pip checks their hashes, and keeps them in its cache."""
    say(f"Downloading the wheels of {lock}.")
    wanted = folder / "requirements.txt"
    wanted.write_text("".join(map(str, pins)))
    # pip does not infer that a wheel for an older C library suits a newer one.
    platforms = ["manylinux2014", *(f"manylinux_2_{n}" for n in range(GLIBC_MINOR, 4, -1))]
    command = [
        *(sys.executable, "-m", "pip", "download", "--quiet", *LOCKED),
        *("--implementation=cp", f"--python-version={PYTHON}"),
        *(f"--platform={platform}_{machine}" for platform in platforms),
        *("--dest", str(folder), "--requirement", str(wanted)),
    ]
    for index in indexes(lock):
        tried = subprocess.run([*command, *index], capture_output=True, text=True, errors="replace")
        if tried.returncode == 0:
            return
    errors = [line for line in tried.stderr.splitlines() if line.startswith("ERROR")]
    cause = (errors or [tried.stderr.strip()])[-1].removeprefix("ERROR: ")
    raise MachineryError(
        f"pip could not download the wheels of {lock} for Linux on {machine}: {cause.rstrip('.')}. "
        "Check the network and pip's settings, or use `--isolation local`."
    )
