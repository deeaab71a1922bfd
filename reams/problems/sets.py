"""Problem sets by name, or from a user's file."""

import difflib
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from reams.base.errors import InputError
from reams.problem import Entry
from reams.problems import bundled
from reams.problems.published import mathq_dev, mawps_asdiv, public, varied
from reams.problems.readers.read import LoadedSet, read_problems

_LOADERS: dict[str, Callable[[], list[Entry]]] = {
    **{name: partial(bundled.bundled, name) for name in bundled.NAMES},
    "mathq": public.mathq,
    "mathq-varied": varied.mathq_varied,
    "mathq-dev": mathq_dev.mathq_dev,
    "svamp": public.svamp,
    "svamp-no-question": partial(public.svamp, with_question=False),
    "svamp-varied": public.svamp_varied,
    "mawps-asdiv": partial(mawps_asdiv.mawps_asdiv, "train"),
    "mawps-asdiv-held-out": partial(mawps_asdiv.mawps_asdiv, "held-out"),
    "mawps-asdiv-held-out-varied": mawps_asdiv.held_out_varied,
    "gsm8k": public.gsm8k,
    "gsm8k-train": partial(public.gsm8k, "train"),
}
NAMES = tuple(_LOADERS)

# The downloads that each public set needs.
SOURCES = {
    "mathq": ("mathq",),
    "mathq-varied": ("mathq",),
    "mathq-dev": ("math-test", "college-math"),
    "svamp": ("svamp",),
    "svamp-no-question": ("svamp",),
    "svamp-varied": ("svamp",),
    "mawps-asdiv": ("mawps-asdiv",),
    "mawps-asdiv-held-out": ("mawps-asdiv",),
    "mawps-asdiv-held-out-varied": ("mawps-asdiv",),
    "gsm8k": ("gsm8k",),
    "gsm8k-train": ("gsm8k",),
}


def load_problems(name_or_path: str) -> list[Entry]:
    reading = read_set(name_or_path)
    reading.tell()
    return reading.entries


def read_set(
    name_or_path: str, fields: Mapping[str, str] | None = None, skip_unreadable: bool = False
) -> LoadedSet:
    """A name wins over a file of that name; write `./starter` for the file."""
    if name_or_path in _LOADERS:
        if fields:
            raise InputError(f"{name_or_path} is the kit's own set, so it has no fields to name.")
        return LoadedSet(name_or_path, _LOADERS[name_or_path]())
    # os.path answers where pathlib raises: for an unknown `~user`, or a name that is too long.
    path = os.path.expanduser(name_or_path)  # noqa: PTH111
    if not os.path.exists(path):  # noqa: PTH110
        close = difflib.get_close_matches(name_or_path.lower(), NAMES, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The sets are {', '.join(NAMES)}."
        raise InputError(f"{name_or_path!r} is neither a problem set nor a file or folder. {hint}")
    return read_problems(Path(path), fields or {}, skip_unreadable)
