"""JSON and JSON Lines as people save them. Every such file of a user's is parsed here."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reams.base.errors import InputError

# A first line that ends inside a value.
_RUNS_ON = re.compile(r"\s*+.*(?:[{\[]|[^}],) *\n")


@dataclass(frozen=True)
class JsonValue:
    line: int
    """Where it begins, or where its fault is."""
    value: Any = None
    fault: str = ""
    """Why the line is not JSON."""
    repeated: str | None = None
    """A key that stands twice in one object, of which the value holds only the last."""


def json_values(source: str, text: str) -> Iterator[JsonValue]:
    """One value, or else one on each line. A broken line spoils only itself."""
    first = len(text) - len(text.lstrip("\n")) + 1
    if not (whole := _value(text.lstrip("\n"), first)).fault:
        yield whole
    elif text.lstrip().startswith("["):
        raise InputError(f"{source}, line {whole.line}: {whole.fault}")
    else:
        # `jq` indents its objects, so that only a brace in the first column begins one.
        line, is_indented = 1, _RUNS_ON.match(text)
        for part in re.split("\n(?=\ufeff?{)" if is_indented else "\n", text):
            # Joined files leave byte-order marks between values, and some writers leave commas.
            if bare := part.lstrip("\ufeff").rstrip(", \t\n"):
                yield _value(bare, line)
            line += part.count("\n") + 1


def _value(text: str, line: int) -> JsonValue:
    repeated: list[str] = []

    def as_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            repeated.append(Counter(key for key, _ in pairs).most_common(1)[0][0])
        return found

    try:
        value = json.loads(text, object_pairs_hook=as_dict)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        hint = r" Write each backslash of LaTeX twice: \\frac." if "escape" in error.msg else ""
        return JsonValue(line + error.lineno - 1, fault=f"this is not valid JSON ({cause}).{hint}")
    except (RecursionError, ValueError):
        return JsonValue(line, fault="the JSON is nested too deeply, or a number is too long.")
    return JsonValue(line, value, repeated=repeated[0] if repeated else None)
