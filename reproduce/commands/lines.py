"""JSON Lines input for the commands that filter it."""

import sys
from collections.abc import Iterator
from pathlib import Path

from reams.base.text import decode, read_limited, read_text
from reams.problems.readers.json_values import json_values
from reams.problems.readers.row import Row

# About a million programs or outputs.
MOST_BYTES = 256 * 2**20


def read_lines(path: Path) -> Iterator[Row]:
    """`-` is standard input, and blank lines are passed over."""
    if str(path) == "-":
        name = "standard input"
        text = decode(read_limited(sys.stdin.buffer, name, MOST_BYTES), name)
    else:
        name, text = str(path), read_text(path, MOST_BYTES)
    for found in json_values(name, text):
        place = f"{name}, line {found.line}"
        if isinstance(found.value, dict):
            yield Row(place, found.value)
        else:
            yield Row(place, {}, fault=found.fault or "each line must be one JSON object.")
