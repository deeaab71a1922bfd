"""The locked environment that the nox sessions share. It needs only what nox brings."""

# So that an older Python gets as far as being told that it is too old.
from __future__ import annotations

import hashlib
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from reams.models.gpu import cuda_variant, find_gpu
from reproduce.containers import locks

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = "Scripts" if sys.platform == "win32" else "bin"
# Ubuntu 22.04's python3.11 is a release candidate, which lacks a function that programs need.
LEAST_PYTHON = (3, 11, 1)


class NotInstalled(Exception):
    """Says why, unless pip has."""


def prepare() -> Path:
    """Install what is missing, and return the folder of the environment's commands."""
    if sys.version_info < LEAST_PYTHON:
        raise NotInstalled(
            f"The kit needs Python 3.11.1 or later, and this is {sys.version.split()[0]}. Run "
            "`pip install uv`, then give your command as `uvx --python 3.12 nox ...`."
        )
    variant = torch_variant()
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    folder = ROOT / ".nox" / f"locked-{python}-{variant}"
    inputs = [*locks.TORCH.values(), locks.RUNNER, locks.DEVELOPMENT, "pyproject.toml"]
    wanted = hashlib.sha256(b"".join((ROOT / path).read_bytes() for path in inputs)).hexdigest()
    # An environment stops working when its folder or its interpreter moves.
    place = f"{folder}\n{Path(sys.executable).resolve()}"
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if _read(folder / "place") != place:
            _say(f"Making the locked environment in {folder}. This takes a few minutes, once.")
            # Unlike venv, virtualenv works where a distribution has split off ensurepip.
            _run(sys.executable, "-m", "virtualenv", "--quiet", "--clear", folder)
            (folder / "place").write_text(place, encoding="utf-8")
        if _read(folder / "installed") != wanted:
            _install(folder / SCRIPTS / "python", variant)
            (folder / "installed").write_text(wanted)
    return folder / SCRIPTS


def torch_variant() -> str:
    """The CUDA build is 3 GB, so it is taken only for a GPU that can use it."""
    # Outside Linux, PyPI's torch is the only build, and it is small.
    if sys.platform != "linux":
        return "cuda"
    gpu = find_gpu()
    return cuda_variant() if gpu and not gpu.too_old() else "cpu"


def borrowing(python: Path, folder: Path) -> Path:
    """Make an empty environment that sees this Python's libraries, and return its commands' folder.

    It does not see the checkout, since a folder that a .pth file adds has its own ones ignored.
    """

    def libraries(of: Path) -> str:
        asking = "import sysconfig; print(sysconfig.get_path('purelib'))"
        return subprocess.check_output([of, "-c", asking], text=True).strip()

    _run(sys.executable, "-m", "virtualenv", "--quiet", "--no-seed", folder)
    Path(libraries(folder / SCRIPTS / "python"), "locked.pth").write_text(libraries(python) + "\n")
    return folder / SCRIPTS


def _install(python: Path, variant: str) -> None:
    # A confined program cannot save what it compiles. The other libraries compile on first use.
    _install_lock(python, locks.SANDBOX)
    for lock in (locks.RUNNER, locks.DEVELOPMENT):
        _install_lock(python, lock, "--no-compile")
    try:
        _install_lock(python, locks.TORCH[variant], "--no-compile")
    except NotInstalled:
        if variant != "cpu":
            raise
        _say("The CPU build of torch cannot be had. PyPI's build (3 GB) runs on the CPU too.")
        _install_lock(python, locks.TORCH["cuda"], "--no-compile")
    _run(python, "-m", "pip", "install", "-qq", "--no-deps", "--no-build-isolation", "-e", ROOT)


def _install_lock(python: Path, lock: str, *options: str) -> None:
    _say(f"Installing {lock}")
    command = [str(python), "-m", "pip", "install", "-qq", *locks.LOCKED, "-r", str(ROOT / lock)]
    *earlier, last = ([*command, *options, *index] for index in locks.indexes(lock))
    if all(subprocess.run(attempt, capture_output=True).returncode for attempt in earlier):
        _run(*last)


def _run(*command: str | Path) -> None:
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise NotInstalled(
            "The environment could not be installed; the cause is above. "
            "docs/sandbox.md lists the Pythons and platforms that the locks cover."
        )


def _read(path: Path) -> str | None:
    return path.read_text(encoding="utf-8") if path.exists() else None


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
