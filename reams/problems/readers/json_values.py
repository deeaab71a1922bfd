"""JSON and JSON Lines as people save them. Every such file of a user's is parsed here."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reams.base.errors import InputError
from reams.problems.readers.row import Fault

# A first line that ends inside a value.
_RUNS_ON = re.compile(r"\s*+.*(?:[{\[]|[^}],) *\n")


@dataclass(frozen=True)
class JsonValue:
    line: int
    """Where it begins, or where its fault is."""
    value: Any = None
    fault: str = ""
    """Why the line is not JSON."""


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
    try:
        return JsonValue(line, json.loads(text, object_pairs_hook=_object))
    except Fault as fault:
        return JsonValue(line, fault=str(fault))
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        hint = r" Write each backslash of LaTeX twice: \\frac." if "escape" in error.msg else ""
        return JsonValue(line + error.lineno - 1, fault=f"this is not valid JSON ({cause}).{hint}")
    except (RecursionError, ValueError):
        return JsonValue(line, fault="the JSON is nested too deeply, or a number is too long.")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` keeps the last of two equal keys, and so would drop a duplicate id in silence."""
    if len(found := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Fault(f"the key {key!r:.60} stands twice in one object. Rename or delete one.")
    return found
