"""Finds the method that a profile means by a name."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from reams.base.errors import InputError
from reams.base.user_code import defined_in
from reams.methods.interface import Method
from reproduce.config.built_in import BUILT_IN
from reproduce.config.profile import Profile
from rl_codet5 import methods as rl_methods
from rl_codet5.arms import ARMS, UNTRAINED, Arm, check_arms, lineage


def check_name(name: str, profile: Profile) -> None:
    known = dict.fromkeys([*BUILT_IN, *profile.methods, *profile.expanded(profile.arms)])
    if name not in known:
        raise InputError(f"There is no method {name!r}. The methods are {', '.join(known)}.")


def check_own_names(profile: Profile) -> None:
    """For a new run. In a stored one, a name that the kit has taken since is still the user's."""
    arms = [name for name in profile.expanded(profile.arms) if name not in ARMS]
    taken = [*BUILT_IN, *profile.models]
    for name in (*profile.methods, *arms):
        if name in taken:
            raise InputError(f"{name} is already the name of a method or a role. Rename yours.")
        taken.append(name)
    if not profile.rehearsal:  # The real run's settings were checked before they were cut short.
        check_arms(profile.rl, profile.arms)
    certain = {Path(each.set).name for each in profile.experiments if not each.optional}
    methods = (name for each in profile.experiments for name in each.methods)
    for name, arm in trained_arms(profile, methods).items():
        if (scored := arm.config.data.train_on_scored) and scored not in certain:
            raise InputError(
                f"{name} trains on a scored set, and this run is not sure to score {scored}. "
                "Give it an experiment on that set which is not optional."
            )


def find_method(
    name: str, profile: Profile, inputs: Mapping[str, Path], samples: int = 0
) -> Method:
    """`inputs` says where the user's files lie, if not at the paths that the profile gives."""
    check_name(name, profile)
    if name not in profile.methods and uses_policy(name, profile):
        arm = profile.every_arm().get(name)
        return rl_methods.policy_method(name, arm is not None, not arm or arm.programs, samples)
    if name not in profile.methods:
        return BUILT_IN[name]
    if profile.methods[name].base is not None:
        return _under_other_settings(name, profile)
    if (file := profile.methods[name].file) is None:
        return rl_methods.policy_method(name, trained=False, samples=samples)
    method = defined_in(inputs.get(str(file), file)).get("METHOD")
    if not isinstance(method, Method):
        raise InputError(f"{file} must define METHOD, a reams.Method (docs/methods.md).")
    return replace(method, name=name)


def _under_other_settings(name: str, profile: Profile) -> Method:
    base = profile.base_of(name)
    bases = [n for n in BUILT_IN if not (is_replay(n) or n == UNTRAINED or n in ARMS)]
    if base not in bases:
        raise InputError(f"methods.{name}.base must be one of {', '.join(bases)}, not {base!r}.")
    method, settings = BUILT_IN[base], profile.settings_of(name)

    def is_contained(other: str) -> bool:
        """It makes the same attempts as this one, and stops sooner."""
        its, kind = profile.settings_of(other), profile.base_of(other)
        is_shorter = kind == base and method.answer_gated and its.rounds < settings.rounds
        is_alike = its.model_copy(update={"rounds": settings.rounds}) == settings
        return is_alike and (kind in method.contains or is_shorter)

    contains = filter(is_contained, (*BUILT_IN, *profile.methods))
    return replace(method, name=name, contains=tuple(contains))


def is_replay(name: str) -> bool:
    """Whether this method runs the programs published with mathQ, and asks no model."""
    return name in BUILT_IN and BUILT_IN[name].replays


def uses_policy(name: str, profile: Profile) -> bool:
    """Whether this method, and the role of its name, is a form of the `codet5` model."""
    if name in profile.methods:
        return profile.methods[name].adapter is not None
    return name == UNTRAINED or name in ARMS or name in profile.expanded(profile.arms)


def trained_arms(profile: Profile, methods: Iterable[str]) -> dict[str, Arm]:
    """The arms among these methods, and those that they start from."""
    arms = profile.every_arm()
    return {name: arms[name] for m in methods if m in arms for name in lineage(m, arms)}
