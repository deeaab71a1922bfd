"""Loads a Python file of the user's, such as a method or a reward. It is trusted code."""

import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reams.base.errors import InputError, ReamsError


def defined_in(path: Path) -> dict[str, object]:
    if not path.is_file():
        raise InputError(f"The profile names {path}, which is not a file.")
    with naming_the_line(path):
        return runpy.run_path(str(path))


@contextmanager
def naming_the_line(path: Path | None) -> Iterator[None]:
    """Report an error in the user's own file with its line."""
    try:
        yield
    except (ReamsError, OSError):
        raise
    except Exception as error:
        if path is None:
            raise
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        where = path.name + "".join(lines[-1:])
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error
