"""Where the kit's own files and its downloads lie, and how a file is replaced safely."""

import os
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parents[1]

# Holds data/, sandbox_image/, the Dockerfile and the locks. A wheel carries them in the package.
KIT = _PACKAGE / "_kit" if (_PACKAGE / "_kit").is_dir() else _PACKAGE.parent
DATA = KIT / "data"


def cache_dir() -> Path:
    """The folder for downloaded data and wheels."""
    named = os.environ.get("REAMS_CACHE")
    return Path(named).expanduser().resolve() if named else user_cache_path("reams")


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path`, so that a kill at any moment leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def whole_lines(path: Path) -> Iterator[bytes]:
    """The lines of a file that is appended to, if it exists, less a last one that a kill tore."""
    if path.exists():
        with path.open("rb") as file:
            yield from (line for line in file if line.endswith(b"\n"))
