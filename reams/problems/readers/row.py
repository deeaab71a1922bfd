"""One problem as a file holds it, and the limits on size."""

import datetime
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from reams.problems.readers.names import USUAL_NAMES, Names

# GSM8K's training split is 4 MiB and 7,473 problems; the whole of MATH is 12,500.
MAX_BYTES = 64 * 2**20
MAX_PROBLEMS = 100_000
# Blank and unused cells cost time too.
MAX_CELLS = 3_000_000
# Some 5,000 tokens, which leaves a model with an 8,192-token window room to reply.
MAX_QUESTION = 20_000
MAX_ANSWER = 2_000
MAX_LABEL = 200

# These cannot be written as UTF-8, or end a string in C.
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_INVISIBLE = str.maketrans("\u00a0\u202f\u2009", "   ", "\u200b\u200e\u200f\u2060\ufeff")

# Where the text came from, which decides what a comma or a point in a number may mean.
Dialect = Literal["plain", "tab", "semicolon"]


class Fault(Exception):
    """What is wrong with one row. The reader gathers these, and names the file and the row."""


class Uncomputed:
    """Stands for a workbook's formula that was saved without its value."""


@dataclass(frozen=True)
class Row:
    place: str
    """Where the user finds it, such as `row 7`."""
    fields: Mapping[str, object]
    """Under the names that `field_name` gives."""
    names: Names = USUAL_NAMES
    name: str = ""
    """The name of its file, or its key in an object: the id if no field gives one."""
    dialect: Dialect = "plain"
    fault: str = ""
    """Why the fields cannot be trusted."""
    record: Mapping[str, object] | None = None
    """The object as JSON or Parquet has it. A table's row, which people may edit, has none."""

    def name_of(self, role: str) -> str | None:
        name = self.names.find(role, self.fields)
        if role == "answer" and (name is None or self.fields[name] is None):
            choice = self.names.choice(self.fields)
            return choice if choice and not isinstance(self.fields[choice], bool) else name
        return name

    def get(self, role: str) -> object:
        name = self.name_of(role)
        return self.fields[name] if name else None


def tidy(text: str) -> str:
    """Without the odd spaces and invisible characters that pasting leaves."""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").translate(_INVISIBLE).strip()


def text_of(value: object, field: str, limit: int = MAX_LABEL) -> str:
    """A field that has to be text, tidied. It is empty if the field is."""
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        raise Fault(
            f"a spreadsheet turned the {field} into a date or a time ({value}). "
            "Format the column as Text, and type it again."
        )
    if isinstance(value, list | dict):
        raise Fault(f"the {field} is a list or an object. Write one object for each problem.")
    if value is None:
        return ""
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    if len(text) > limit:
        raise Fault(f"the {field} is longer than the limit of {limit:,} characters. Shorten it.")
    if NOT_TEXT.search(text):
        raise Fault(f"the {field} holds a NUL or half of a surrogate pair. Delete that character.")
    return tidy(text)
