"""Makes a folder that appears whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock


@contextmanager
def atomic_folder(out: Path) -> Iterator[Path]:
    """Yield an empty folder, which then takes the place of `out`. That must be absent or empty.

    What a kill leaves is in plain view, and the next try clears it away.
    """
    scratch = out.with_name(f"unfinished-copy-of-{out.name}")
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(scratch / "lock"):
            shutil.rmtree(folder := scratch / "content", ignore_errors=True)
            folder.mkdir()
            yield folder
            if out.exists():
                out.rmdir()
            folder.rename(out)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
