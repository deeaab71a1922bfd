"""JSON and JSON Lines as people save them. Every such file of a user's is parsed here."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reams.base.errors import InputError

# Finding where each is costs a pass over the file, and such a file is hardly JSON Lines.
MAX_BROKEN_LINES = 1000

# Joined files leave byte-order marks between values, and some writers leave commas.
_BETWEEN_VALUES = re.compile(r"[\s\ufeff,]*")
# A line that neither opens a list or a longer value, nor is followed by the rest of one.
_LINE_OF_ITS_OWN = re.compile(r'(?!\[)[^\n]*[^\s\[{][^\S\n]*+(?=\n|\Z)(?!\s*["}\]])')


@dataclass(frozen=True)
class JsonValue:
    line: int
    """Where it begins."""
    value: Any = None
    fault: str = ""
    """Why the line is not JSON."""
    repeated: str | None = None
    """A key that stands twice in one object, of which the value holds only the last."""


def json_values(source: str, text: str) -> Iterator[JsonValue]:
    """A broken line spoils only itself. A broken value of several lines is an error."""
    repeated: list[str] = []

    def as_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            repeated.append(Counter(key for key, _ in pairs).most_common(1)[0][0])
        return found

    decoder = json.JSONDecoder(object_pairs_hook=as_dict)
    line, previous, end, broken = 1, 0, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and (start := gap.end()) < len(text):
        line += text.count("\n", previous, start)
        previous = start
        repeated.clear()
        try:
            value, end = decoder.raw_decode(text, start)
        except (RecursionError, ValueError) as error:
            at = getattr(error, "lineno", line)
            if not (alone := _LINE_OF_ITS_OWN.match(text, start)):
                raise InputError(f"{source}, line {at}: {_cause(error, at)}") from error
            if (broken := broken + 1) > MAX_BROKEN_LINES:
                raise InputError(
                    f"{source}, line {line}: {_cause(error, line)} More than the limit of "
                    f"{MAX_BROKEN_LINES:,} lines are broken."
                ) from error
            end = alone.end()
            yield JsonValue(line, fault=_cause(error, line))
        else:
            yield JsonValue(line, value, repeated=repeated[0] if repeated else None)


def _cause(error: Exception, line: int) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "the JSON is nested too deeply, or a number is too long."
    where = f"column {error.colno}" if error.lineno == line else "the line's end"
    hint = r" Write each backslash of LaTeX twice: \\frac." if "escape" in error.msg else ""
    return f"this is not valid JSON ({error.msg.removesuffix(' at')} at {where}).{hint}"
