"""The paper's published figures and its claims, from data/paper/."""

import functools
import re
import tomllib
from typing import Literal

from reams.base.config_table import ConfigTable
from reams.base.files import DATA
from reams.models.names import plain_name, says_8_bits_or_more, short_name
from reproduce.store.records import AS_SERVED, ModelFacts

UNKNOWN_PRECISION = " of unknown precision"


class Published(ConfigTable):
    percent: float
    interval: tuple[int, int] | None = None


class StatedInText(ConfigTable):
    problems: int
    zero_shot: float
    reams: float
    codex: float


class PaperModel(ConfigTable):
    named: str
    assumed: str
    pattern: str


class Claim(ConfigTable):
    id: str
    statement: str
    place: str
    measure: Literal["rate", "gain", "relative gain", "libraries", "tables", "levels"] = "rate"
    methods: tuple[tuple[str, ...], ...] = ()
    """A method, or a method and its baseline. The first entry that ran is the experiment."""
    part: Literal["all", "courses", "topics"] = "all"
    tolerance: tuple[float, float] | None = None
    untestable: str = ""
    """Why no experiment here can decide it."""


class Paper(ConfigTable):
    format: Literal[1]
    course_problems: int
    topic_problems: int
    math_test_levels: tuple[int, ...]
    code_llama_on_math_test: float
    text: StatedInText
    table1: dict[str, dict[str, Published]]
    table2: dict[str, Published]
    mathq_labels: dict[str, tuple[int, int]]
    models: dict[str, PaperModel]
    claims: tuple[Claim, ...]

    def name_for(self, role: str, facts: ModelFacts) -> str:
        """The report's name for a model. It passes for the paper's only if the weights may be."""
        name, stated = short_name(facts.known_as), facts.stated_precision
        if role not in self.models or self.is_stand_in(role, name):
            return name
        if facts.precision != AS_SERVED:
            # An adapter's digest follows the plus sign.
            return f"{name} with an adapter" if "+" in facts.revision else name
        if stated == "int4":
            return f"{name} in 4 bits"
        return name if stated or says_8_bits_or_more(name) else name + UNKNOWN_PRECISION

    def is_stand_in(self, role: str, name: str) -> bool:
        """Whether the paper names a model for this role, and this is no variant of it."""
        plain = plain_name(name)
        return role in self.models and not re.fullmatch(self.models[role].pattern, plain)


@functools.cache
def load_paper() -> Paper:
    figures, claims = (
        tomllib.loads((DATA / "paper" / name).read_text("utf-8"))
        for name in ("figures.toml", "claims.toml")
    )
    return Paper.model_validate(figures | claims)
