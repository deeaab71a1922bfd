"""The values that settings had in earlier releases, so that a stored run goes on as it began."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from pydantic import BaseModel

from reproduce.config.profile import Profile

# Each setting that format 1 lacked, or whose default has changed since, with the value that it had
# then. `*` stands for every name in a table.
FORMAT_1_SETTINGS: dict[str, Any] = {
    "models.*.thinking": "default",
    "settings.prompts.explain": (
        "Explain the mathematical principles and the steps needed to solve this problem. "
        "Be brief, and do not write code.\n\n{question}"
    ),
    "settings.prompts.explain_as_text": (
        "Problem: {question}\n\nThe principles and steps needed to solve it:\n"
    ),
    "primary": None,
}


def from_format_1(profile: Mapping[str, Any]) -> dict[str, Any]:
    """A stored profile, with each setting that it lacks as it then was."""
    table = deepcopy(dict(profile))
    for setting, value in FORMAT_1_SETTINGS.items():
        for *parents, key in _places(setting, table):
            _inner(table, parents).setdefault(key, value)
    return table


def with_stored_defaults(profile: Profile, stored: Profile) -> Profile:
    """Today's profile for a run that has begun. A default that has changed since is no change.

    So the run keeps its prompts, and its old defaults, wherever the profile says nothing of them.
    """
    table, before = profile.model_dump(mode="json"), stored.model_dump(mode="json")
    prompts = {f"settings.prompts.{name}": text for name, text in stored.settings.prompts}
    for setting, value in (FORMAT_1_SETTINGS | prompts).items():
        for *parents, key in _places(setting, table):
            had_it = _inner(before, parents).get(key, ...) == value
            if had_it and not _is_given(profile, [*parents, key]):
                _inner(table, parents)[key] = value
    return Profile.model_validate(table)


def _places(setting: str, table: dict[str, Any]) -> Iterator[list[str]]:
    first, *rest = setting.split(".")
    for name in table.get(first, ()) if rest[:1] == ["*"] else [None]:
        yield [first, *rest] if name is None else [first, name, *rest[1:]]


def _inner(table: dict[str, Any], names: list[str]) -> dict[str, Any]:
    for name in names:
        table = table.setdefault(name, {})
    return table


def _is_given(table: Any, names: list[str]) -> bool:
    for name in names:
        if isinstance(table, BaseModel) and name not in table.model_fields_set:
            return False
        table = dict(table)[name]
    return True
