"""The names that a problem's fields go by: the usual ones, and those that the user gives."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from reams.base.errors import InputError

_LONGEST_NAME = 200

# Where a file has several names for one role, the first in its list wins. A stored run resumes
# only on the same problems, so a new name goes last, and an optional role takes none.
_USUAL = {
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
        # SciBench has a `solution` too, which is prose.
        "answer number",
        "solution",
        "answer latex",
        "output answer",
        "reward model ground truth",
    ),
    "context": ("body", "passage"),
    "options": ("options", "choices"),
    "program": ("program", "output program"),
    "category": ("category", "subject", "course", "topic", "type"),
    "group": ("group",),
    "kind": ("kind",),
    "difficulty": ("difficulty", "level"),
    "operations": ("operations",),
}
# These often name something else, so they count only where no usual name is present.
_LOOSE = {
    "question": ("input", "content", "query", "messages"),
    "answer": ("target", "gt", "gold", "golden", "gold answer", "answer key", "label"),
}
ROLES = tuple(_USUAL)
_SECOND_OPTION = re.compile("(?:option|choice) ?[b2]|b")


@functools.lru_cache(maxsize=4096)
def field_name(heading: str) -> str:
    """`problem id` for ` Problem_ID `, `problemId`, `Problem-id:` or `problem.id`."""
    text = unicodedata.normalize("NFKC", heading[:_LONGEST_NAME])
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


def inner_fields(record: Mapping[str, object], depth: int = 3) -> Iterator[tuple[str, object]]:
    """What the objects inside a record hold, under paths such as `reward_model.ground_truth`."""
    for outer, value in record.items():
        if isinstance(value, dict) and depth:
            for inner, found in (*value.items(), *inner_fields(value, depth - 1)):
                yield f"{outer}.{inner}", found


def check_roles(fields: Collection[str], roles: Sequence[str] = ROLES) -> None:
    for role in fields:
        if role not in roles:
            close = difflib.get_close_matches(role.lower(), roles, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise InputError(f"{role!r} is not a field's role ({', '.join(roles)}).{hint}")


@dataclass(frozen=True)
class Names:
    """Finds the field that has a role. All names are in the form that `field_name` gives."""

    chosen: Mapping[str, str] = field(default_factory=dict)
    """The user's name for a role, which replaces the usual ones. An empty one turns it off."""

    def of(self, role: str, *, loose: bool = True) -> tuple[str, ...]:
        if role in self.chosen:
            return (self.chosen[role],) if self.chosen[role] else ()
        return _USUAL[role] + (_LOOSE.get(role, ()) if loose else ())

    def find(self, role: str, present: Collection[str], *, loose: bool = True) -> str | None:
        return next(filter(present.__contains__, self.of(role, loose=loose)), None)

    def form_a_problem(self, present: Collection[str], *, loose: bool = True) -> bool:
        has_question = self.find("question", present, loose=loose)
        # `correct` is the answer beside options. Elsewhere it is a verdict on some model.
        has_answer = self.find("answer", present, loose=loose) or self.choice(present)
        return bool(has_question and has_answer)

    def choice(self, present: Collection[str]) -> str | None:
        """The field that names the right option, in files that keep it apart from `answer`."""
        has_options = self.find("options", present) or any(map(_SECOND_OPTION.fullmatch, present))
        if "answer" in self.chosen or not has_options:
            return None
        names = ("correct", "correct option", "correct choice", "label", "answer index")
        return next(filter(present.__contains__, names), None)

    def repeated(self, present: Sequence[str]) -> str | None:
        """A name that is read and stands twice, so that either could be meant."""
        if len(set(present)) == len(present):
            return None
        used = (self.find(role, present) for role in ROLES)
        return next((name for name in used if name and present.count(name) > 1), None)


USUAL_NAMES = Names()
