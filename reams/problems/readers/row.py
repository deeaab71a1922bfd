"""One problem as a file holds it, the names that its fields go by, and the limits on size."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

# GSM8K's training split is 4 MiB and 7,473 problems; the whole of MATH is 12,500.
MAX_BYTES = 64 * 2**20
MAX_PROBLEMS = 100_000
# Blank and unused cells cost time too.
MAX_CELLS = 3_000_000
# Some 5,000 tokens, which leaves a model with an 8,192-token window room to reply.
MAX_QUESTION = 20_000
MAX_ANSWER = 2_000
MAX_LABEL = 200

# Where a file has several names for one field, the first in its list wins.
NAMES = {
    "id": ("id", "problem id", "question id", "unique id", "task id"),
    "question": (
        "original question",
        "question",
        "questions",
        "question text",
        "problem statement",
        "problem text",
        "problem",
        "prompt",
    ),
    "answer": (
        "answer",
        "answers",
        "final answer",
        "correct answer",
        "expected answer",
        "ground truth",
        "program solution",
        "solution",
    ),
    "category": ("category", "subject", "course", "topic", "type"),
    "group": ("group",),
    "kind": ("kind",),
    "difficulty": ("difficulty", "level"),
    "operations": ("operations",),
}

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
    name: str = ""
    """The name of its file, or its key in an object: the id if no field gives one."""
    dialect: Dialect = "plain"
    fault: str = ""
    """Why the fields cannot be trusted."""

    def get(self, field: str) -> object:
        name = name_for(field, self.fields)
        return self.fields[name] if name else None


def field_name(heading: object) -> str:
    """`problem id` for ` Problem_ID `, `problemId` or `Problem-id:`."""
    text = unicodedata.normalize("NFKC", str(heading)[:MAX_LABEL])
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


def name_for(field: str, names: Collection[str]) -> str | None:
    return next(filter(names.__contains__, NAMES[field]), None)


def names_a_problem(names: Collection[str]) -> bool:
    return bool(name_for("question", names) and name_for("answer", names))


def repeated_field(names: list[str]) -> str | None:
    """A name that is read and stands twice, so that either could be meant."""
    used = (name_for(field, names) for field in NAMES)
    return next((name for name in used if name and names.count(name) > 1), None)


def tidy(text: str) -> str:
    """Without the odd spaces and invisible characters that pasting leaves."""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").translate(_INVISIBLE).strip()
