"""A profile: the models, settings and experiments of a run (docs/profiles.md)."""

import difflib
import json
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, ValidationError, create_model, model_validator

from reams.base.config_table import ConfigTable
from reams.base.errors import InputError
from reams.base.progress import say
from reams.base.text import read_text
from reams.methods.interface import Settings
from reams.methods.prompts import Prompts
from reams.models.spec import ModelSpec
from reams.problems import sets
from reams.problems.readers.settings import FileSettings
from reams.sandbox import Limits
from reproduce.config.built_in import BUILT_IN
from reproduce.config.images import ImageSettings
from reproduce.config.rehearsal import Rehearsal
from rl_codet5.arms import Arm, OwnArm, arms_of, members
from rl_codet5.config import HOOKS, TrainingSettings
from rl_codet5.data import sets as rl_sets

BUNDLED = Path(__file__).parent / "profiles"
SET_NAMES = (*sets.SETS, *rl_sets.RL_SETS)
MOST_BYTES = 2**20

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=64)]
# A part of a profile, or the text of a --set.
Override = str | dict[str, Any]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


if TYPE_CHECKING:
    EveryPrompt = Prompts
else:
    _OWN = {own.name: (str, own.default) for method in BUILT_IN.values() for own in method.prompts}
    EveryPrompt = create_model("EveryPrompt", __base__=Prompts, **_OWN)


class RunSettings(Settings):
    """`[settings]`, with a key among the prompts for each that a built-in method declares."""

    prompts: EveryPrompt = EveryPrompt()


class PlannedExperiment(FileSettings):
    """`[[experiments]]`: methods to run on one sample of one set."""

    set: str = Field(min_length=1, description="a set's name, or a file of problems")
    methods: tuple[str, ...] = Field(min_length=1)
    categories: tuple[str, ...] = Field((), description="to draw from; by default, all")
    limit: int | None = Field(None, gt=0, description="size of the sample; by default, all")
    samples: int = Field(0, ge=0, le=256, description="of each policy's programs, for pass@k")
    optional: bool = Field(False, description="go on without the set if it cannot be downloaded")


class PlannedComparison(ConfigTable):
    a: str
    b: str


class PrimaryTest(PlannedComparison):
    """`primary`: the one test that the run is meant to decide."""

    set: str = Field(min_length=1)


class OwnMethod(ConfigTable):
    """`[methods.NAME]`"""

    file: Path | None = Field(None, description="a Python file that defines METHOD")
    adapter: Path | None = Field(None, description="a saved adapter for the codet5 model")
    base: str | None = Field(None, description="a built-in method, to run under other settings")
    settings: dict[str, JsonValue] = Field({}, description="those that differ from the profile's")

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if [self.file, self.adapter, self.base].count(None) != 2:
            raise ValueError("give one of `file`, `adapter` and `base`")
        if self.settings and self.adapter:
            raise ValueError("an adapter is asked as `[rl]` says, so it takes no `settings`")
        return self


class Profile(ConfigTable):
    format: Literal[1] = 1
    name: str = Field(pattern=r"^[^./\\][^/\\]*$", description="of the default run folder")
    seeds: tuple[Seed, ...] = Field((0,), min_length=1, description="of the sampled methods")
    sample_seed: Seed = Field(0, description="chooses the samples of problems")
    models: dict[Name, ModelSpec] = Field(default_factory=dict)
    settings: RunSettings = RunSettings()
    sandbox: Limits = Limits()
    rl: TrainingSettings = TrainingSettings()
    arms: dict[Name, OwnArm] = Field(default_factory=dict)
    images: ImageSettings = ImageSettings()
    methods: dict[Name, OwnMethod] = Field(default_factory=dict)
    experiments: tuple[PlannedExperiment, ...] = Field(min_length=1)
    primary: PrimaryTest | None = None
    comparisons: tuple[PlannedComparison, ...] = ()
    rehearsal: Rehearsal | None = None

    @model_validator(mode="after")
    def _seeds_differ(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds: give each seed once")
        return self

    @model_validator(mode="after")
    def _arms_are_sound(self) -> Self:
        self.every_arm()
        return self

    @model_validator(mode="after")
    def _methods_settings_are_sound(self) -> Self:
        for name in self.methods:
            try:
                self.settings_of(name)
            except ValidationError as error:
                raise ValueError(
                    f"methods.{name}.settings.{_describe(error.errors()[0])}"
                ) from None
        return self

    def settings_of(self, method: str) -> Settings:
        own = self.methods[method].settings if method in self.methods else {}
        return RunSettings.model_validate(_merged(self.settings.model_dump(), own))

    def base_of(self, method: str) -> str:
        """The built-in method that this one runs under other settings, or else its own name."""
        return (method in self.methods and self.methods[method].base) or method

    def every_arm(self) -> dict[str, Arm]:
        """Those of the kit too. A user's method may have had such a name first, and keeps it."""
        arms = arms_of(self.rl, self.arms)
        return {name: arm for name, arm in arms.items() if name not in self.methods}

    def expanded(self, names: Iterable[str]) -> tuple[str, ...]:
        """These methods, with the members of a sweep in place of its name."""
        return tuple(
            member
            for name in names
            for member in (members(name, self.arms[name]) if name in self.arms else [name])
        )


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.toml"))


def load_profile(name_or_path: str, overrides: Sequence[Override] = ()) -> Profile:
    """Read a bundled profile or the user's, then apply each `KEY=VALUE` of `overrides`."""
    return with_overrides(_read(name_or_path, Path.cwd(), ()), overrides, name_or_path)


def with_overrides(table: Mapping[str, Any], overrides: Sequence[Override], name: str) -> Profile:
    """The profile that a table gives, after each `KEY=VALUE`. Errors call it `name`."""
    for override in overrides:
        changes = _parse_override(override) if isinstance(override, str) else override
        table = _merged(table, _located(changes, Path.cwd()))
    try:
        profile = Profile.model_validate(table)
    except ValidationError as error:
        faults = "; ".join(_describe(fault) for fault in error.errors()[:5])
        raise InputError(
            f"The profile {name} cannot be used: {faults}. docs/profiles.md lists the keys."
        ) from None
    return _with_sweeps(profile) if profile.arms else profile


def _with_sweeps(profile: Profile) -> Profile:
    """The name of a sweep stands for each of its members, in experiments and comparisons."""
    experiments = tuple(
        each.model_copy(update={"methods": profile.expanded(each.methods)})
        for each in profile.experiments
    )
    comparisons = tuple(
        PlannedComparison(a=a, b=b)
        for pair in profile.comparisons
        for a, b in product(profile.expanded([pair.a]), profile.expanded([pair.b]))
    )
    return profile.model_copy(update={"experiments": experiments, "comparisons": comparisons})


def located_set(name: str, folder: Path) -> str:
    """A set's name as it is, or else the absolute path of the user's problems."""
    if name in SET_NAMES:
        return name
    path = _absolute(name, folder)
    if not path.exists():
        raise InputError(
            f"{name} is neither a file nor a problem set. The sets are {', '.join(SET_NAMES)}."
        )
    return str(path)


def _read(name: str, folder: Path, extended_by: tuple[Path, ...]) -> dict[str, Any]:
    bundled = name in bundled_names()
    path = BUNDLED / f"{name}.toml" if bundled else _absolute(name, folder)
    if not path.exists():
        raise InputError(
            f"{name} is neither a file nor a profile. Profiles: {', '.join(bundled_names())}."
        )
    if path in extended_by:
        raise InputError(f"{path} extends itself, directly or through another profile.")
    try:
        table = tomllib.loads(read_text(path, MOST_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    for key in drop_retired(table):
        say(f"{path.name} sets {key}, which no longer has an effect.")
    table = {"name": path.stem} | _located(table, path.parent)
    if (base := table.pop("extends", None)) is not None:
        table = _merged(_read(str(base), path.parent, (*extended_by, path)), table)
    return dict(table)


def drop_retired(table: dict[str, Any]) -> list[str]:
    """Remove the keys that stored profiles may hold and nothing reads, and name those in use."""
    dropped = []
    for path in (("settings", "first_block_only"), ("settings", "prompts", "blind_fix")):
        inner: Any = table
        for name in path[:-1]:
            inner = inner.get(name) if isinstance(inner, dict) else None
        if isinstance(inner, dict) and inner.pop(path[-1], None):
            dropped.append(path[-1])
    return dropped


def _parse_override(override: str) -> dict[str, Any]:
    key, equals, text = (part.strip() for part in override.partition("="))
    # The second is for a string whose quotes the shell has taken off.
    for value in (text, json.dumps(text, ensure_ascii=False)) if equals else ():
        with suppress(ValueError, RecursionError):
            override.encode()
            return tomllib.loads(f"{key} = {value}")
    raise InputError(f"--set takes KEY=VALUE, such as settings.rounds=2, not {override!r}.")


def _merged(base: Any, changes: Any, place: tuple[str, ...] = ()) -> Any:
    """Tables merge key by key. Anything else, a list too, is replaced."""
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    if len(place) == 2 and place[0] == "models":
        # A revision or a precision that outlived its model would be a trap.
        if "server" in changes and "server" not in base:
            base = {key: base[key] for key in base.keys() & {"name"}}
        elif changes.get("name", base.get("name")) != base.get("name"):
            base = {key: base[key] for key in base.keys() & {"precision", "device"}}
    return base | {k: _merged(base.get(k), value, (*place, k)) for k, value in changes.items()}


def with_paths(value: Any, change: Callable[[str, str], str], place: tuple[str, ...] = ()) -> Any:
    """A profile's table, with `change(text, key)` in place of each text that may be a path."""
    if isinstance(value, dict):
        return {key: with_paths(inner, change, (*place, key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_paths(inner, change, place) for inner in value]
    if not isinstance(value, str) or not value:
        return value

    match place:
        case ("experiments" | "primary", "set") | ("models", _, "name"):
            return change(value, place[-1])
        case (*_, "rl", hook) if hook in HOOKS:
            return change(value, hook)
        case (*_, "file" | "adapter" | "runner_requirements" | "sandbox_requirements"):
            return change(value, place[-1])
    return value


def _located(table: dict[str, Any], folder: Path) -> Any:
    """Make each path absolute, taking it from the folder of the file that gave it."""

    def located(text: str, key: str) -> str:
        if key == "set":
            return located_set(text, folder)
        is_hub_name = key == "name" and not _absolute(text, folder).is_dir()
        if is_hub_name or (key in HOOKS and not text.endswith(".py")):
            return text
        return str(_absolute(text, folder))

    return with_paths(table, located)


def _absolute(path: str, folder: Path) -> Path:
    try:
        return (folder / Path(path).expanduser()).resolve()
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{path!r} is not a usable path: {error}") from None


def _describe(fault: Mapping[str, Any]) -> str:
    place = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        schema = Profile.model_json_schema()
        tables = (schema, *schema["$defs"].values())
        keys = {key for table in tables for key in table.get("properties", ())}
        near = difflib.get_close_matches(str(fault["loc"][-1]), keys - {fault["loc"][-1]}, 1)
        return f"{place} is not a key" + (f" (did you mean {near[0]}?)" if near else "")
    message = str(fault["msg"]).removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
