"""The base of every table in a profile."""

from pydantic import BaseModel, ConfigDict


class ConfigTable(BaseModel):
    """An unknown key is an error, since a setting that is mistyped must not be ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
