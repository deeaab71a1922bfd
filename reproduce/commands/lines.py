"""JSON Lines input for the commands that filter it."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from reams.errors import InputError
from reams.text import read_text

# About a million programs or outputs.
MOST_BYTES = 256 * 2**20


def read_objects(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """Each line's place and object. `-` is standard input, and blank lines are passed over."""
    name = "standard input" if str(path) == "-" else str(path)
    text = _read_input() if str(path) == "-" else read_text(path, MOST_BYTES)
    objects = []
    # Not splitlines(), which also splits at characters that a JSON string may hold.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not line.strip():
            continue
        where = f"{name}, line {number}"
        try:
            found = json.loads(line.strip().lstrip("\ufeff"))
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise InputError(f"{where}: not JSON ({cause}).") from None
        if not isinstance(found, dict):
            raise InputError(f"{where}: each line must be one JSON object.")
        objects.append((where, found))
    return objects


def _read_input() -> str:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "standard input")
        copy.write_bytes(sys.stdin.buffer.read(MOST_BYTES + 1))
        return read_text(copy, MOST_BYTES)
