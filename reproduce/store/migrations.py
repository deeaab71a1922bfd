"""The values that settings had in earlier releases, so that a stored run goes on as it began."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

from pydantic import BaseModel

from reproduce.config.profile import Profile

# For a setting that nothing in such a run reads, such as the prompt of a method that came later.
UNUSED = ...

# Each setting that format 1 lacked, or whose default has changed since, with the value that it had
# then. `*` stands for every name in a table, or every table in a list.
FORMAT_1_SETTINGS: dict[str, Any] = {
    "primary": None,
    "rehearsal": None,
    "models.*.thinking": "default",
    "models.*.thinking_tokens": 0,
    "models.*.extra_body": {},
    "settings.first_block_only": True,
    "sandbox.max_slowdown": 1,
    "experiments.*.fields": {},
    "experiments.*.skip_unreadable": False,
    "experiments.*.samples": 0,
    "arms": {},
    "rl.select": "all",
    "rl.chat_template": False,
    "rl.linear_decay": False,
    "rl.log_rollouts": False,
    "rl.warm.programs": None,
    "rl.ppo.temperature": 1.0,
    "rl.data.mawps_asdiv_weight": 0,
    "rl.data.fields": {},
    "rl.data.skip_unreadable": False,
    "settings.prompts.program": (
        "{text}\n\nWrite a short Python program that computes the answer and prints it."
    ),
    "settings.prompts.program_as_text": (
        '"""\nWrite a program that answers the following question.\n{text}\n"""\n'
    ),
    "settings.prompts.explain": (
        "Explain the mathematical principles and the steps needed to solve this problem. "
        "Be brief, and do not write code.\n\n{question}"
    ),
    "settings.prompts.explain_as_text": (
        "Problem: {question}\n\nThe principles and steps needed to solve it:\n"
    ),
    "settings.prompts.with_reasoning": "{question}\n\nFollow this reasoning:\n{reasoning}",
    "settings.prompts.blind_fix": (
        "{question}\n\nThis program was meant to solve it:\n{program}\n\n{feedback}\n"
        "Write a new program without that fault."
    ),
    "settings.prompts.direct": (
        "Give only the final answer to this problem, with no working.\n\n{question}\n"
    ),
    "settings.prompts.chain_of_thought": (
        "Solve this problem step by step. "
        'End with the line "The answer is" and the final answer.\n\n{question}\n'
    ),
    "settings.prompts.formalize": (
        "Translate the problem into SMT-LIB constraints. "
        "Declare a constant named answer for the value that is asked for.\n\n{question}\n"
    ),
    "settings.prompts.self_debug": UNUSED,
}

# Likewise, each setting that format 2 lacked.
FORMAT_2_SETTINGS: dict[str, Any] = {
    "models.*.served_precision": None,
    "rl.data.leave_out_retyped": False,
    "methods.*.base": None,
    "methods.*.settings": {},
    "settings.blind_repeats": True,
    "settings.prompts.program_start": "from sympy import *\n",
    "settings.prompts.plot": "",
    "settings.prompts.without_sympy": "",
}

Place = tuple[str | int, ...]


def migrated(profile: Mapping[str, Any], format: int) -> dict[str, Any]:
    """A profile of an earlier format, with each setting that it lacks as it then was."""
    table = deepcopy(dict(profile))
    for setting, value in ((FORMAT_1_SETTINGS if format == 1 else {}) | FORMAT_2_SETTINGS).items():
        if value is not UNUSED:
            for *parents, key in _places(setting.split("."), table):
                _inner(table, parents).setdefault(key, deepcopy(value))
    for model in table.get("models", {}).values():
        # On a CPU too, 8 bits then meant bitsandbytes.
        if (model.get("precision"), model.get("device")) == ("int8", "cpu"):
            model["engine"] = "generate"
        # A local model's thoughts had no room of their own.
        if model.get("thinking") and not model.get("server"):
            model["thinking_tokens"] = 0
    return table


def with_stored_defaults(profile: Profile, stored: Profile) -> Profile:
    """Today's profile for a run that has begun. A default that has changed since is no change.

    So the run keeps its prompts, and its old defaults, wherever the profile says nothing of them.
    """
    table, before = profile.model_dump(mode="json"), stored.model_dump(mode="json")
    prompts = {f"settings.prompts.{name}": text for name, text in stored.settings.prompts}
    for setting, value in (FORMAT_1_SETTINGS | FORMAT_2_SETTINGS | prompts).items():
        names = setting.split(".")
        for place in set(_places(names, table)) & set(_places(names, before)):
            *parents, key = place
            had = _inner(before, parents).get(key)
            if (value is UNUSED or had == value) and not _is_given(profile, place):
                _inner(table, parents)[key] = had
    return Profile.model_validate(table)


def _places(names: Sequence[str], table: Any) -> Iterator[Place]:
    """Each place that a setting has in a profile, where a table that is missing counts as empty."""
    first, *rest = names
    if not rest:
        yield (first,)
        return
    inner = dict(enumerate(table)) if isinstance(table, list) else table
    for name in inner if first == "*" else [first]:
        if (below := inner.get(name, {})) is not None:
            yield from ((name, *place) for place in _places(rest, below))


def _inner(table: Any, place: Sequence[Any]) -> Any:
    for name in place:
        table = table[name] if isinstance(table, list) else table.setdefault(name, {})
    return table


def _is_given(table: Any, place: Place) -> bool:
    for name in place:
        if isinstance(table, BaseModel) and name not in table.model_fields_set:
            return False
        table = getattr(table, str(name)) if isinstance(table, BaseModel) else table[name]
    return True
