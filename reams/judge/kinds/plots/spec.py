"""What a figure must show: the fields of a `plot` answer."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    model_validator,
)

from reams.base.config_table import ConfigTable, first_fault
from reams.base.errors import InputError

# The fields that any answer may have. The judge reads them.
COMMON = ("kind", "names", "optional")


def _rising(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] >= span[1]:
        raise ValueError("a range is [low, high], with low below high")
    return span


def _as_list(spans: Any) -> Any:
    is_one = isinstance(spans, list | tuple) and spans and isinstance(spans[0], int | float)
    return [spans] if is_one else spans


Span = Annotated[tuple[float, float], AfterValidator(_rising)]
Spans = Annotated[tuple[Span, ...], BeforeValidator(_as_list), Field(min_length=1, max_length=8)]
Places = Annotated[tuple[tuple[float, float], ...], Field(min_length=1, max_length=32)]


class Traced(ConfigTable):
    show: Spans
    """Ranges of the variable. One of them must be drawn whole, and be in view."""
    domain: Span | None = None
    """Nothing outside this range of the variable belongs to the curve."""
    detail: bool = False
    """The shown stretch has features of a fixed size, which a wide view would flatten."""


class Graph(Traced):
    graph: str

    def __str__(self) -> str:
        return f"y = {self.graph}"


class Parametric(Traced):
    curve: tuple[str, ...] = Field(min_length=2, max_length=3)

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if "t" not in self.curve and self.domain is None:
            raise ValueError("a curve needs a domain, unless one of its coordinates is t")
        return self

    def __str__(self) -> str:
        return f"the curve ({', '.join(self.curve)})"


class Polar(Traced):
    polar: str
    domain: Span

    def __str__(self) -> str:
        return f"r = {self.polar}"


class Region(ConfigTable):
    region: tuple[str, str]
    show: Span

    def __str__(self) -> str:
        return f"the region between y = {self.region[0]} and y = {self.region[1]}"


class Point(ConfigTable):
    point: tuple[float, float]

    def __str__(self) -> str:
        return f"the point ({self.point[0]:g}, {self.point[1]:g})"


class Surface(ConfigTable):
    surface: str
    around: Places

    def __str__(self) -> str:
        return f"z = {self.surface}"


class VectorField(ConfigTable):
    field: tuple[str, str]
    around: Places

    def __str__(self) -> str:
        return f"the field ({', '.join(self.field)})"


class SlopeField(ConfigTable):
    slope: str
    levels: tuple[float, ...] = Field((), max_length=32)
    """The equilibria. Slopes must be drawn on both sides of each."""

    def __str__(self) -> str:
        return f"the slopes dy/dx = {self.slope}"


SHAPES = ("graph", "curve", "polar", "region", "point", "surface", "field", "slope")


def _shape_of(entry: Any) -> str | None:
    return next((name for name in SHAPES if isinstance(entry, Mapping) and name in entry), None)


Drawn = Annotated[
    Annotated[Graph, Tag("graph")]
    | Annotated[Parametric, Tag("curve")]
    | Annotated[Polar, Tag("polar")]
    | Annotated[Region, Tag("region")]
    | Annotated[Point, Tag("point")]
    | Annotated[Surface, Tag("surface")]
    | Annotated[VectorField, Tag("field")]
    | Annotated[SlopeField, Tag("slope")],
    Discriminator(
        _shape_of,
        custom_error_type="shape",
        custom_error_message=f"needs one of the fields {', '.join(SHAPES)}",
    ),
]


class Plot(ConfigTable):
    draws: tuple[Drawn, ...] = Field(min_length=1, max_length=16)
    others: int = Field(3, ge=0)
    """How many other curves may be drawn too. Past that, the figure is a list of guesses."""

    def __str__(self) -> str:
        return " and ".join(map(str, self.draws))


def read_plot(spec: Mapping[str, Any]) -> Plot:
    try:
        return Plot.model_validate({key: spec[key] for key in spec if key not in COMMON})
    except ValidationError as error:
        raise InputError(
            f"A plot answer cannot be read: {first_fault(error)}. docs/answers.md lists its fields."
        ) from None
