"""The three functions of a training that a user's file can replace, and the kit's own of each."""

import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from reams.base.errors import InputError
from reams.base.user_code import defined_in, naming_the_line
from rl_codet5.config import HOOKS, TrainingSettings
from rl_codet5.reward import at_random, binary, graded
from rl_codet5.rollout import Group, Reward, Rollout, Step


@dataclass(frozen=True)
class Hooks:
    reward: Reward
    advantage: Callable[[Group], Sequence[float]]
    select: Callable[[Step], Sequence[Group]]


def centred(group: Group) -> Sequence[float]:
    """Each reward less its group's mean. A lone rollout has only the critic as its baseline."""
    mean = fmean(group.rewards) if len(group.rewards) > 1 else 0.0
    return [reward - mean for reward in group.rewards]


def relative(group: Group) -> Sequence[float]:
    """The same, over the mean's height above the worst reward.

    For success or failure that divides by the solve rate, which gives the gradient of its
    logarithm. A problem that is seldom solved then teaches as much as an easy one.
    """
    height = fmean(group.rewards) - min(group.rewards)
    return [value / height if group.mixed and height > 0 else 0.0 for value in centred(group)]


def every_group(step: Step) -> Sequence[Group]:
    return step.roll_out(step.draw())


def mixed_groups(step: Step) -> Sequence[Group]:
    """The others have no advantage, and leaving them out saves their share of the update."""
    return [group for group in every_group(step) if group.mixed]


BUILT_IN: dict[str, dict[str, Callable[[Any], Any]]] = {
    "reward": {"graded": graded, "binary": binary, "random": at_random},
    "advantage": {"gae": centred, "group": centred, "relative": relative},
    "select": {"all": every_group, "mixed": mixed_groups},
}


def load_hooks(config: TrainingSettings, inputs: Mapping[str, Path]) -> Hooks:
    """`inputs` says where the user's files lie, if not at the paths that the profile gives."""

    def load(hook: str, checked: Callable[[Any, Path], Any]) -> Any:
        if isinstance(choice := getattr(config, hook), str):
            return BUILT_IN[hook][choice]
        path = inputs.get(str(choice), choice)
        if not callable(function := defined_in(path).get(hook)):
            raise InputError(f"{path} must define a function {HOOKS[hook]}. See docs/rl.md.")
        return checked(function, path)

    return Hooks(load("reward", _reward), load("advantage", _advantage), load("select", _select))


def _reward(function: Reward, path: Path) -> Reward:
    def checked(rollout: Rollout) -> float:
        where = f"The reward in {path}, on the program {rollout.program!r},"
        try:
            value = function(rollout)
        except Exception as error:
            raise InputError(f"{where} raised {type(error).__name__}: {error}") from None
        if not _is_finite(value):
            raise InputError(f"{where} returned {value!r}. It must return a finite number.")
        return float(value)

    return checked


def _advantage(function: Callable[[Group], Any], path: Path) -> Callable[[Group], list[float]]:
    def checked(group: Group) -> list[float]:
        values = _listed(function, group, path)
        if len(values) != len(group.rollouts) or not all(map(_is_finite, values)):
            raise InputError(
                f"The advantage in {path} returned {values!r} for the rewards "
                f"{list(group.rewards)}. It must return a finite number for each rollout."
            )
        return [float(value) for value in values]

    return checked


def _select(function: Callable[[Step], Any], path: Path) -> Callable[[Step], list[Group]]:
    def checked(step: Step) -> list[Group]:
        groups = _listed(function, step, path)
        if not all(isinstance(group, Group) for group in groups):
            raise InputError(f"The selection in {path} must return groups from step.roll_out.")
        return groups

    return checked


def _listed(function: Callable[[Any], Any], argument: object, path: Path) -> list[Any]:
    """What the function returns or yields, with an array or a tensor as plain numbers."""
    with naming_the_line(path):
        found = function(argument)
        found = found.tolist() if hasattr(found, "tolist") else found
        return list(found) if isinstance(found, Iterable) else [found]


def _is_finite(value: object) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)
