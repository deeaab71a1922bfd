"""The kit's own problem sets, in data/NAME.toml. They need no download."""

import tomllib
from typing import Any

from reams.base.files import DATA
from reams.problem import Entry, Problem

_TAGS = ("difficulty", "group", "kind")


def bundled(name: str) -> list[Entry]:
    return [
        Entry(
            Problem(item["id"], item["question"], item["category"]),
            item["answer"],
            {tag: item[tag] for tag in _TAGS if tag in item},
        )
        for item in items(name)
    ]


def items(name: str) -> list[dict[str, Any]]:
    """Each also has the `program` that derives its answer, which no method is ever shown."""
    with (DATA / f"{name}.toml").open("rb") as file:
        return list(tomllib.load(file)["problem"])
