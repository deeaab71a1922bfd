"""Every method that a profile can name."""

import runpy
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from baselines import (
    codex_few_shot,
    formalize,
    no_program,
    reasoner_codes,
    resample,
    resample_tokens,
    shuffled_reasoning,
)
from baselines.codex_replay import replay_methods
from reams import blind, solver
from reams.errors import InputError, ReamsError
from reams.method import Method
from reproduce.config.profile import Profile
from rl_codet5 import methods as rl_methods

BUILT_IN = {
    method.name: method
    for method in (
        solver.ZERO_SHOT,
        solver.REAMS,
        codex_few_shot.METHOD,
        *rl_methods.METHODS,
        *replay_methods({}),
        resample.METHOD,
        resample_tokens.METHOD,
        reasoner_codes.METHOD,
        shuffled_reasoning.METHOD,
        blind.REAMS_BLIND,
        no_program.DIRECT,
        no_program.CHAIN_OF_THOUGHT,
        formalize.METHOD,
    )
}


def check_name(name: str, profile: Profile) -> None:
    known = [*BUILT_IN, *profile.methods]
    if name not in known:
        raise InputError(f"There is no method {name!r}. The methods are {', '.join(known)}.")


def find_method(name: str, profile: Profile, inputs: Mapping[str, Path]) -> Method:
    """`inputs` says where the user's files lie, if not at the paths that the profile gives."""
    check_name(name, profile)
    if name not in profile.methods:
        return BUILT_IN[name]
    if name in BUILT_IN or name in profile.models:
        raise InputError(
            f"[methods.{name}] has the name of a built-in method or a role. Rename it."
        )
    if (file := profile.methods[name].file) is None:
        return rl_methods.adapter_method(name)
    path = inputs.get(str(file), file)
    with naming_the_line(path):
        method = runpy.run_path(str(path), run_name=f"own_method_{name}").get("METHOD")
    if not isinstance(method, Method):
        raise InputError(f"{file} must define METHOD, a reams.Method (docs/methods.md).")
    return replace(method, name=name)


def uses_policy(name: str, profile: Profile) -> bool:
    """Whether this method, and the role of its name, is a form of the `codet5` model."""
    if name in profile.methods:
        return profile.methods[name].adapter is not None
    return any(method.name == name for method in rl_methods.METHODS)


@contextmanager
def naming_the_line(path: Path | None) -> Iterator[None]:
    """Report an error in the user's own file with its line."""
    try:
        yield
    except (ReamsError, OSError):
        raise
    except Exception as error:
        if path is None:
            raise
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        where = path.name + "".join(lines[-1:])
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error
