"""The fields of a typed answer (docs/answers.md). Answers that are strings never import this."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StringConstraints,
    ValidationError,
)

from reams.judge.values.tree import Unreadable

Number = Annotated[float, Field(strict=True)]
Strings = Annotated[
    tuple[Annotated[str, StringConstraints(pattern=r"\S")], ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]
Entries = Annotated[list[Any], Field(min_length=1)]


class CommonFields(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    kind: str | None = None
    names: Strings = ()
    tolerance: Annotated[Number, Field(ge=0)] | None = None
    unit: Strings = ()
    needs_unit: StrictBool = False
    needs_name: StrictBool = False
    optional: StrictBool = False
    strict: StrictBool = True


class TypedAnswer(CommonFields):
    """Which of these a kind may have is in `spec.py`, since the kind may have to be inferred."""

    model_config = ConfigDict(extra="forbid")

    value: Any = None
    parts: Entries | None = None
    any: Entries | None = None
    unjudgeable: Any = None
    decimal: bool = False
    domain: tuple[Number, Number] | None = None
    free: Strings = ()
    particular: bool = False
    terms: Annotated[int, Field(strict=True)] = 3
    accept: Strings = ()
    reject: Strings = ()
    truth: StrictBool | None = None
    form: Literal["lu", "qr", "diagonal", "svd"] | None = None
    unknowns: dict[str, Literal["matrix", "vector", "number"]] = {}
    conditions: Strings = ()


def checked_fields(entry: dict[str, Any]) -> dict[str, Any]:
    """The fields that the entry sets, each in its one form. A plot's own are checked apart."""
    is_plot = entry.get("kind") == "plot"
    try:
        model = (CommonFields if is_plot else TypedAnswer).model_validate(entry)
    except ValidationError as error:
        fault = error.errors()[0]
        field = fault["loc"][0] if fault["loc"] else ""
        if fault["type"] == "extra_forbidden":
            raise Unreadable(f"an answer has no field {field!r}") from None
        raise Unreadable(f"in `{field}`, {fault['msg'][0].lower()}{fault['msg'][1:]}") from None
    return entry | {name: getattr(model, name) for name in model.model_fields_set}
