"""Names the differences between the settings that something was stored with and today's."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

SHOWN_DIFFERENCES = 6
SHOWN_CHARACTERS = 80


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return list(_differences(before, now, ""))


def changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """The first few differences, for a message. It is empty where there are none."""
    found = differences(before, now)
    more = len(found) - SHOWN_DIFFERENCES
    return "; ".join(found[:SHOWN_DIFFERENCES]) + (f"; and {more} more" if more > 0 else "")


def _differences(before: Any, now: Any, place: str) -> Iterator[str]:
    lists = isinstance(before, list | tuple) and isinstance(now, list | tuple)
    if lists and all(isinstance(item, dict) for item in (*before, *now)):
        before, now = dict(enumerate(before)), dict(enumerate(now))
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from _differences(before.get(key), now.get(key), f"{place}.{key}")
    elif before != now:
        yield f"{place[1:]} was {_shown(before)} and is now {_shown(now)}"


def _shown(value: Any) -> str:
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "..."
