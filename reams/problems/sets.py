"""Problem sets by name, or from a user's file."""

from collections.abc import Callable
from functools import partial

from reams.errors import InputError
from reams.problems import bundled, public
from reams.problems.problem import Entry

_LOADERS: dict[str, Callable[[], list[Entry]]] = {
    **{name: partial(bundled.bundled, name) for name in bundled.NAMES},
    "mathq": public.mathq,
    "svamp": public.svamp,
    "svamp-no-question": partial(public.svamp, with_question=False),
    "gsm8k": public.gsm8k,
    "gsm8k-train": partial(public.gsm8k, "train"),
}
NAMES = tuple(_LOADERS)

# The download that each public set needs.
SOURCES = {
    "mathq": "mathq",
    "svamp": "svamp",
    "svamp-no-question": "svamp",
    "gsm8k": "gsm8k",
    "gsm8k-train": "gsm8k",
}


def load_problems(name_or_path: str) -> list[Entry]:
    """A name wins over a file of that name; write `./starter` for the file."""
    if name_or_path in _LOADERS:
        return _LOADERS[name_or_path]()
    raise InputError(f"{name_or_path!r} is not a problem set. The sets: {', '.join(NAMES)}.")
