"""Reads the profile of a run of an earlier format, so that the run goes on as it began.

These also protect what users have stored, and must not change:

- `StoredProblem._from_format_1`, which finds the published program among a problem's tags;
- the second digest of an overrule (reproduce/analysis/grades/overrules.py), by which format 1
  named its item;
- the digests of a set (`host/planning/plan.py`) and of a corpus (`rl_codet5/data/corpus.py`);
- the cache's keys (`reams/models/cache.py`), and the identities of models that go into them;
- `ablation._shared`, which passes over the settings that an earlier training did not record.
"""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from reproduce.config.profile import drop_retired

# Each setting that format 1 lacked, or whose default has changed since, with the value that it had
# then. `*` stands for every name in a table, or every table in a list.
FORMAT_1_SETTINGS: dict[str, Any] = {
    "primary": None,
    "rehearsal": None,
    "models.*.thinking": "default",
    "models.*.thinking_tokens": 0,
    "models.*.extra_body": {},
    "sandbox.max_slowdown": 1,
    "experiments.*.fields": {},
    "experiments.*.skip_unreadable": False,
    "experiments.*.samples": 0,
    "arms": {},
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
    "settings.prompts.explain": (
        "Explain the mathematical principles and the steps needed to solve this problem. "
        "Be brief, and do not write code.\n\n{question}"
    ),
    "settings.prompts.explain_as_text": (
        "Problem: {question}\n\nThe principles and steps needed to solve it:\n"
    ),
}

# Likewise, each setting that format 2 lacked.
FORMAT_2_SETTINGS: dict[str, Any] = {
    "models.*.served_precision": None,
    "experiments.*.categories": [],
    "rl.select": "all",
    "rl.loss": "clipped",
    "rl.turns": 1,
    "rl.trackers": [],
    "rl.data.train_on_scored": None,
    "rl.data.half": None,
    "rl.data.leave_out_retyped": False,
    "methods.*.base": None,
    "methods.*.settings": {},
    "settings.prompts.program_start": "from sympy import *\n",
    "settings.prompts.plot": "",
    "settings.prompts.without_sympy": "",
}


def migrated(profile: Mapping[str, Any], format: int) -> dict[str, Any]:
    """A profile of an earlier format, with each setting that it lacks as it then was."""
    table = deepcopy(dict(profile))
    for setting, value in ((FORMAT_1_SETTINGS if format == 1 else {}) | FORMAT_2_SETTINGS).items():
        _fill(table, setting.split("."), value)
    drop_retired(table)
    # A user's arm had this name before the kit's, and stays the user's.
    if (arm := table.get("arms", {}).get("codet5-reinforce")) is not None:
        arm["algorithm"] = arm.get("algorithm") or "ppo"
    for model in table.get("models", {}).values():
        # On a CPU too, 8 bits then meant bitsandbytes.
        if (model.get("precision"), model.get("device")) == ("int8", "cpu"):
            model["engine"] = "generate"
        # A local model's thoughts had no room of their own.
        if model.get("thinking") and not model.get("server"):
            model["thinking_tokens"] = 0
    return table


def _fill(table: Any, names: Sequence[str], value: Any) -> None:
    """Set each place of a setting that is unset. A table that is missing counts as empty."""
    first, *rest = names
    if first == "*":
        for inner in table.values() if isinstance(table, dict) else table:
            _fill(inner, rest, value)
    elif not rest:
        table.setdefault(first, deepcopy(value))
    elif table.setdefault(first, {}) is not None:
        _fill(table[first], rest, value)
