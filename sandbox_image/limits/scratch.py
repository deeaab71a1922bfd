"""Measuring and emptying the places where a program can write."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# What an empty file or a folder counts as, so that their number is bounded too.
_SMALLEST = 4096


def size(folders: Iterable[Path], pids: Iterable[int] = (), enough: int = sys.maxsize) -> int:
    """Bytes in the folders, and in deleted files that `pids` hold open. Stops past `enough`."""
    total = sum(_deleted_files(pids).values())
    pending: list[Path | str] = list(folders)
    while pending and total <= enough:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):
                        if entry.is_dir(follow_symlinks=False):
                            pending.append(entry.path)
                        total += max(_SMALLEST, entry.stat(follow_symlinks=False).st_size)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            # A folder that is closed, or too deep to name, could hide any amount.
            return sys.maxsize
    return total


def empty(folder: Path) -> None:
    """Delete all that is in `folder`, whatever its modes and depth. No program may be running."""
    while entries := list(os.scandir(folder)):
        for entry in entries:
            path = Path(entry)
            if not entry.is_dir(follow_symlinks=False):
                path.unlink()
                continue
            path.chmod(0o700)
            for inner in list(os.scandir(path)):
                if inner.is_dir(follow_symlinks=False):
                    # Moved up for the next round, so that no path grows long.
                    Path(inner).chmod(0o700)
                    Path(inner).rename(folder / os.urandom(16).hex())
                else:
                    Path(inner).unlink()
            path.rmdir()


def is_full(folder: Path) -> bool:
    space = os.statvfs(folder)
    return space.f_blocks > 0 and space.f_bavail * space.f_frsize < 2**20


def _deleted_files(pids: Iterable[int]) -> dict[int, int]:
    sizes = {}
    for pid in pids:
        with suppress(OSError):
            for descriptor in list(os.scandir(f"/proc/{pid}/fd")):
                with suppress(OSError):
                    file = descriptor.stat()
                    if stat.S_ISREG(file.st_mode) and not file.st_nlink:
                        sizes[file.st_ino] = file.st_size
    return sizes
