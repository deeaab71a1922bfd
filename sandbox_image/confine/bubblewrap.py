"""For kernels with no Landlock: each slot lives in namespaces of its own, made by bubblewrap."""

import functools
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from sandbox_image.confine import visible

# The only writable mount. Each slot has its own.
FOLDER = Path("/sandbox")


def command(readable: list[Path], hidden: list[Path]) -> list[str]:
    """What goes before a command to run it with only these paths in view."""
    # With the pool as process 1, no process of bubblewrap's is in a program's view.
    words = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--as-pid-1", "--die-with-parent"]
    words += ["--cap-drop", "ALL", "--chdir", "/", "--tmpfs", str(FOLDER), "--proc", "/proc"]
    # Seccomp refuses sockets in any case.
    words += ["--share-net"] * _cannot_make_a_network()
    for device in visible.DEVICES:
        words += ["--dev-bind", str(device), str(device)]
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        words += ["--symlink", f"/proc/self/fd/{number}", f"/dev/{name}"]

    shown = [*readable, Path(__file__).parents[1]]
    for link in dict.fromkeys(link for path in shown for link in _links(path)):
        words += ["--symlink", str(link.readlink()), str(link)]
    bound = {path.resolve() for path in shown} - set(hidden)
    masked = {path for path in hidden if any(path.is_relative_to(root) for root in bound)}
    for path in sorted(bound | masked):
        words += ["--tmpfs", str(path)] if path in masked else ["--ro-bind", str(path), str(path)]
    for path in (*masked, Path("/proc"), Path("/")):
        words += ["--remount-ro", str(path)]
    return words


def why_not(readable: list[Path], hidden: list[Path]) -> str | None:
    """None if bubblewrap can start the interpreter here."""
    if not shutil.which("bwrap"):
        return "is not installed"
    trial = [*command(readable, hidden), sys.executable, "-S", "-c", ""]
    result = subprocess.run(trial, capture_output=True, text=True, errors="replace", check=False)
    return f"fails here ({result.stderr.strip()})" if result.returncode else None


@functools.cache
def _cannot_make_a_network() -> bool:
    """As under gVisor, where bubblewrap fails to set up the loopback device."""
    trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]
    return b"loopback" in subprocess.run(trial, capture_output=True, check=False).stderr


def _links(path: Path) -> Iterator[Path]:
    """Each symbolic link that is followed on the way to `path`."""
    for step in (*reversed(path.parents), path):
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            yield link
            yield from _links(link.parent / link.readlink())
