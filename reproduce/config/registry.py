"""Every method that a profile can name. A built-in one is listed here, and nowhere else."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from baselines import (
    codex_few_shot,
    codex_replay,
    explanation_answers,
    formalize,
    no_program,
    reasoner_codes,
    resample,
    resample_tokens,
    self_debug,
    shuffled_reasoning,
)
from reams.base.errors import InputError
from reams.base.user_code import load_from
from reams.methods import algorithm1, blind
from reams.methods.interface import Method
from reproduce.config.profile import Profile
from rl_codet5 import methods as rl_methods
from rl_codet5.arms import ARMS, UNTRAINED, Arm, lineage


@dataclass(frozen=True)
class BuiltIn:
    method: Method
    summary: str
    """What the report says that it does."""
    stands_for: str = ""
    """For a control of REAMS: what it has in place of the reasoning."""
    question: str = ""
    """What a comparison with it asks, if not whether the reasoning helps."""


_BLIND, _APPROACH = "Is the answer key needed?", "Is a program better than the other approaches?"


# In the order of the report's tables.
_LISTED = (
    BuiltIn(algorithm1.ZERO_SHOT, "The code model writes one program: step 1 of Algorithm 1."),
    BuiltIn(algorithm1.REAMS, "Algorithm 1: after a failure, reasoning and then a new program."),
    BuiltIn(
        codex_few_shot.METHOD,
        "Drori et al.'s retry with solved examples, on this run's code model.",
        "a retry with solved examples",
    ),
    BuiltIn(
        resample.METHOD,
        "After a failure, one sampled program, with no reasoning.",
        "a second try with no reasoning",
    ),
    BuiltIn(
        resample_tokens.METHOD,
        "As resample, until it has spent the tokens that reams spent.",
        "plain retries with as many tokens",
    ),
    BuiltIn(
        self_debug.METHOD,
        "After a failure, the model sees its program with the error or the output.",
        "a retry that sees its error",
    ),
    BuiltIn(
        explanation_answers.METHOD,
        "After a failure, the answer that the explanation itself gives is graded.",
        "the explanation's own answer",
    ),
    BuiltIn(
        shuffled_reasoning.METHOD,
        "As reams, with another problem's reasoning.",
        "another problem's reasoning",
    ),
    BuiltIn(
        reasoner_codes.METHOD,
        "After a failure, the reasoning model writes the program itself.",
        "a program by the reasoning model",
    ),
    BuiltIn(
        blind.REAMS_BLIND,
        "Never sees a verdict. It retries after an error or a disagreement, and may abstain.",
        question=_BLIND,
    ),
    BuiltIn(no_program.DIRECT, "The model answers outright.", question=_APPROACH),
    BuiltIn(
        no_program.CHAIN_OF_THOUGHT,
        "The model works step by step, then answers.",
        question=_APPROACH,
    ),
    BuiltIn(
        formalize.METHOD,
        "The model writes SMT-LIB constraints, and Z3 solves them.",
        question=_APPROACH,
    ),
    *(BuiltIn(method, rl_methods.summary(method.name)) for method in rl_methods.METHODS),
    BuiltIn(
        codex_replay.AS_SCRIPT, "Codex's programs, published because they worked, run as scripts."
    ),
    BuiltIn(codex_replay.AS_NOTEBOOK, "Codex's programs, run as notebook cells."),
)
BUILT_IN = {listed.method.name: listed for listed in _LISTED}
# A user's own method may have had one of these names before the kit did, and then keeps it.
ADDED_LATER = {"self-debug", "codet5-expert", "codet5-random", "explanation-answers"}


def check_name(name: str, profile: Profile) -> None:
    known = dict.fromkeys([*BUILT_IN, *profile.methods, *profile.expanded(profile.arms)])
    if name not in known:
        raise InputError(f"There is no method {name!r}. The methods are {', '.join(known)}.")


def find_method(
    name: str, profile: Profile, inputs: Mapping[str, Path], samples: int = 0
) -> Method:
    """`inputs` says where the user's files lie, if not at the paths that the profile gives."""
    check_name(name, profile)
    is_taken = name in profile.models or name in profile.methods or name in BUILT_IN.keys() - ARMS
    if is_taken and name in profile.expanded(profile.arms):
        raise InputError(f"The arm {name} has the name of another method or a role. Rename it.")
    if name not in profile.methods and uses_policy(name, profile):
        arm = profile.every_arm().get(name)
        return rl_methods.policy_method(name, arm is not None, not arm or arm.programs, samples)
    if name not in profile.methods:
        return BUILT_IN[name].method
    if name in profile.models or (name in BUILT_IN and name not in ADDED_LATER):
        raise InputError(
            f"[methods.{name}] has the name of a built-in method or a role. Rename it."
        )
    if profile.methods[name].base is not None:
        return _under_other_settings(name, profile)
    if (file := profile.methods[name].file) is None:
        return rl_methods.policy_method(name, trained=False, samples=samples)
    method = load_from(inputs.get(str(file), file), "METHOD")
    if not isinstance(method, Method):
        raise InputError(f"{file} must define METHOD, a reams.Method (docs/methods.md).")
    return replace(method, name=name)


def _under_other_settings(name: str, profile: Profile) -> Method:
    base = profile.base_of(name)
    bases = [n for n in BUILT_IN if not (is_replay(n) or n == UNTRAINED or n in ARMS)]
    if base not in bases:
        raise InputError(f"methods.{name}.base must be one of {', '.join(bases)}, not {base!r}.")
    method, settings = BUILT_IN[base].method, profile.settings_of(name)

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
    return name in BUILT_IN and BUILT_IN[name].method.replays


def uses_policy(name: str, profile: Profile) -> bool:
    """Whether this method, and the role of its name, is a form of the `codet5` model."""
    if name in profile.methods:
        return profile.methods[name].adapter is not None
    return name == UNTRAINED or name in ARMS or name in profile.expanded(profile.arms)


def trained_arms(profile: Profile, methods: Iterable[str]) -> dict[str, Arm]:
    """The arms among these methods, and those that they start from."""
    arms = profile.every_arm()
    return {name: arms[name] for m in methods if m in arms for name in lineage(m, arms)}
