"""The base of every table in a profile, and the words for what is wrong with one."""

from pydantic import BaseModel, ConfigDict, ValidationError


class ConfigTable(BaseModel):
    """An unknown key is an error, since a setting that is mistyped must not be ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def first_fault(error: ValidationError) -> str:
    """Such as `ppo.steps: Input should be greater than 0`."""
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"{place} is not a key"
    message = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
