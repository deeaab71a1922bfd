"""The profile's keys that say how a user's file of problems is read."""

from pydantic import Field, field_validator

from reams.base.config_table import ConfigTable
from reams.base.errors import InputError
from reams.problems.readers.names import check_roles


class FileSettings(ConfigTable):
    skip_unreadable: bool = Field(False, description="leave out and count the unreadable rows")
    fields: dict[str, str] = Field(default_factory=dict, description="each role's field, by name")

    @field_validator("fields")
    @classmethod
    def _are_roles(cls, fields: dict[str, str]) -> dict[str, str]:
        try:
            check_roles(fields)
        except InputError as error:
            raise ValueError(str(error).removesuffix(".")) from None
        return fields
