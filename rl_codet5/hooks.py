"""The functions of a training that a user's file can replace, and the kit's own of each."""

import json
import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from reams.base.errors import InputError
from reams.base.user_code import defined_in, naming_the_line
from rl_codet5.config import HOOKS, TrainingSettings
from rl_codet5.reward import at_random, binary, graded
from rl_codet5.rollout import Batch, Group, Reward, Step


@dataclass(frozen=True)
class Hooks:
    reward: Reward
    advantage: Callable[[Group], Sequence[float]]
    select: Callable[[Step], Sequence[Group]]
    loss: Callable[[Batch], torch.Tensor] | None
    """None is TRL's clipped loss."""
    states: dict[Path, dict[str, Any]]
    """The dictionary called `state` in each of the user's files that has one."""

    def saved(self) -> list[dict[str, Any]]:
        for path, state in self.states.items():
            # Anything else would come back as something other than it was.
            if repr(json.loads(json.dumps(state, default=str, skipkeys=True))) != repr(dict(state)):
                raise InputError(
                    f"The state in {path} cannot be saved. Give it only strings as keys, and only "
                    "numbers, strings, lists and plain dictionaries as values."
                )
        return [dict(state) for state in self.states.values()]

    def restore(self, saved: Sequence[dict[str, Any]]) -> None:
        for state, earlier in zip(self.states.values(), saved, strict=False):
            state.clear()
            state.update(earlier)


def centred(group: Group) -> Sequence[float]:
    """Each reward less its group's mean. A lone rollout has only the critic as its baseline."""
    if len(group.rewards) == 1:
        return group.rewards
    mean = fmean(group.rewards) if group.mixed else group.rewards[0]
    return [reward - mean for reward in group.rewards]


def relative(group: Group) -> Sequence[float]:
    """The same, over the mean's height above the worst reward.

    For success or failure that divides by the solve rate, which gives the gradient of its
    logarithm. A problem that is seldom solved then teaches as much as an easy one.
    """
    height = fmean(group.rewards) - min(group.rewards)
    return [value / height if height > 0 else 0.0 for value in centred(group)]


def every_group(step: Step) -> Sequence[Group]:
    return step.roll_out(step.draw())


def mixed_groups(step: Step) -> Sequence[Group]:
    return [group for group in every_group(step) if group.mixed]


BUILT_IN: dict[str, dict[str, Any]] = {
    "reward": {"graded": graded, "binary": binary, "random": at_random},
    "advantage": {"gae": centred, "group": centred, "relative": relative},
    "select": {"signal": every_group, "all": every_group, "mixed": mixed_groups},
    "loss": {"clipped": None},
}
_WANTED = {
    "reward": "a finite number",
    "advantage": "a finite number for each rollout",
    "select": "groups from step.roll_out",
    "loss": "a tensor of one number, made from batch.logprobs or batch.entropy",
}


def load_hooks(config: TrainingSettings, inputs: Mapping[str, Path]) -> Hooks:
    """`inputs` says where the user's files lie, if not at the paths that the profile gives.

    A file is run once for each training, so its functions share what it holds.
    """
    files: dict[Path, dict[str, Any]] = {}
    hooks = {}
    for hook, signature in HOOKS.items():
        if isinstance(choice := getattr(config, hook), str):
            hooks[hook] = BUILT_IN[hook][choice]
            continue
        if (path := inputs.get(str(choice), choice)) not in files:
            files[path] = defined_in(path)
        if not callable(function := files[path].get(hook)):
            raise InputError(f"{path} must define a function {signature}. See docs/rl.md.")
        hooks[hook] = partial(_checked, hook, function, path)
    states = {p: own["state"] for p, own in files.items() if isinstance(own.get("state"), dict)}
    return Hooks(**hooks, states=states)


def _checked(hook: str, function: Callable[[Any], Any], path: Path, argument: Any) -> Any:
    with naming_the_line(path):
        found = function(argument)
        if hook in ("advantage", "select"):
            found = found.tolist() if hasattr(found, "tolist") else found
            found = list(found) if isinstance(found, Iterable) else [found]
    match hook:
        case "reward" if _is_finite(found):
            return float(found)
        case "advantage" if len(found) == len(argument.rollouts) and all(map(_is_finite, found)):
            return list(map(float, found))
        case "select" if all(isinstance(group, Group) for group in found):
            return found
        case "loss" if isinstance(found, torch.Tensor) and found.requires_grad and not found.dim():
            return found
    where = f", on the program {argument.program!r}," if hook == "reward" else ""
    raise InputError(
        f"The {hook} in {path}{where} returned {found!r:.200}. It must return {_WANTED[hook]}."
    )


def _is_finite(value: object) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)
