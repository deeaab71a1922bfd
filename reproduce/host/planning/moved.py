"""Finds the user's files that a stored run names, after their project has moved."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from reams.base.errors import InputError


def locate(stored: Path, is_it: Callable[[Path], bool], near: Sequence[Path]) -> Path:
    """The file or folder that was at `stored`. `is_it` knows it by its content."""
    # Path.exists raises where the old place is in a folder of someone else's.
    found = list(filter(os.path.exists, dict.fromkeys(_candidates(stored, near))))
    for path in found:
        with suppress(InputError, PermissionError):
            if is_it(path):
                return path
    if found:
        raise InputError(
            f"{found[0]} has changed since the run began. Put it back as it was, or start a new "
            "run with --out."
        )
    raise InputError(
        f"The run needs {stored}, which is no longer there. Give the command again from the "
        f"folder that now holds {stored.name}."
    )


def _candidates(stored: Path, near: Sequence[Path]) -> Iterator[Path]:
    """A project moves whole, so the end of the old path follows some folder above the new one."""
    yield stored
    for start in range(1, len(stored.parts)):
        for place in near:
            yield from (
                folder.joinpath(*stored.parts[start:]) for folder in (place, *place.parents)
            )
