"""JSON Lines input for the commands that filter it."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reams.base.text import decode, read_limited, read_text
from reams.problems.readers.json_values import json_values

# About a million programs or outputs.
MOST_BYTES = 256 * 2**20


@dataclass(frozen=True)
class InputLine:
    place: str
    fields: dict[str, Any]
    fault: str = ""


def read_lines(path: Path) -> Iterator[InputLine]:
    """`-` is standard input, and blank lines are passed over."""
    if str(path) == "-":
        name = "standard input"
        text = decode(read_limited(sys.stdin.buffer, name, MOST_BYTES), name)
    else:
        name, text = str(path), read_text(path, MOST_BYTES)
    for found in json_values(name, text):
        place = f"{name}, line {found.line}"
        if isinstance(found.value, dict):
            yield InputLine(place, found.value)
        else:
            yield InputLine(place, {}, found.fault or "each line must be one JSON object.")
