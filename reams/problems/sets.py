"""Problem sets by name, each declared here and nowhere else, or from a user's file."""

import difflib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from reams.base.errors import InputError
from reams.problem import Entry
from reams.problems.bundled import bundled
from reams.problems.published import public
from reams.problems.published.listed import listed
from reams.problems.published.mawps_asdiv import mawps_asdiv
from reams.problems.published.varied import varied
from reams.problems.readers.read import LoadedSet, read_problems


@dataclass(frozen=True)
class ProblemSet:
    name: str
    title: str
    """What a sentence of the report calls it."""
    size: int
    load: Callable[[], list[Entry]]
    sources: tuple[str, ...] = ()
    """Its downloads, each with a manifest in data/sources/. Their text is never committed."""
    word_problems: bool = False
    """A fixed rule on a question's first numbers may solve some, so the report tries those."""


_MATHQ, _SVAMP, _MAWPS, _GSM8K = ("mathq",), ("svamp",), ("mawps-asdiv",), ("gsm8k",)
_HELD_OUT = partial(mawps_asdiv, "held-out")
_LISTED = (
    ProblemSet("starter", "the kit's starter set", 78, partial(bundled, "starter")),
    ProblemSet("dev", "dev", 39, partial(bundled, "dev")),
    ProblemSet("commonsense", "commonsense", 74, partial(bundled, "commonsense")),
    ProblemSet("mathq", "mathQ", 265, public.mathq, _MATHQ),
    ProblemSet(
        "mathq-varied",
        "mathQ with other numbers",
        123,
        partial(varied, "mathq/varied.jsonl", public.mathq),
        _MATHQ,
    ),
    ProblemSet(
        "mathq-dev", "mathq-dev", 259, partial(listed, "dev.jsonl"), ("math-test", "college-math")
    ),
    ProblemSet(
        "math-sample",
        "a random sample of MATH's test split",
        270,
        partial(listed, "math-sample.jsonl"),
        ("math-test",),
    ),
    ProblemSet("svamp", "SVAMP", 1000, public.svamp, _SVAMP, word_problems=True),
    ProblemSet(
        "svamp-no-question",
        "SVAMP without its question sentence",
        1000,
        partial(public.svamp, with_question=False),
        _SVAMP,
        word_problems=True,
    ),
    ProblemSet(
        "svamp-varied",
        "SVAMP with other numbers",
        998,
        partial(varied, "svamp-varied.jsonl", public.svamp),
        _SVAMP,
    ),
    ProblemSet(
        "mawps-asdiv",
        "mawps-asdiv",
        1660,
        partial(mawps_asdiv, "train"),
        _MAWPS,
        word_problems=True,
    ),
    ProblemSet(
        "mawps-asdiv-held-out",
        "the held-out word-problem set (MAWPS and ASDiv-A)",
        400,
        _HELD_OUT,
        _MAWPS,
        word_problems=True,
    ),
    ProblemSet(
        "mawps-asdiv-held-out-varied",
        "the held-out word-problem set with other numbers",
        394,
        partial(varied, "mawps-asdiv-held-out-varied.jsonl", _HELD_OUT),
        _MAWPS,
    ),
    ProblemSet("gsm8k", "GSM8K", 1319, public.gsm8k, _GSM8K, word_problems=True),
    ProblemSet("gsm8k-train", "gsm8k-train", 7473, partial(public.gsm8k, "train"), _GSM8K),
)
SETS = {each.name: each for each in _LISTED}


def sources_of(names: Iterable[str]) -> list[str]:
    """The downloads that these sets need. A user's file needs none."""
    return list(dict.fromkeys(s for name in names if name in SETS for s in SETS[name].sources))


def load_problems(name_or_path: str) -> list[Entry]:
    reading = read_set(name_or_path)
    reading.tell()
    return reading.entries


def read_set(
    name_or_path: str, fields: Mapping[str, str] | None = None, skip_unreadable: bool = False
) -> LoadedSet:
    """A name wins over a file of that name; write `./starter` for the file."""
    if name_or_path in SETS:
        if fields:
            raise InputError(f"{name_or_path} is the kit's own set, so it has no fields to name.")
        return LoadedSet(name_or_path, SETS[name_or_path].load())
    # os.path answers where pathlib raises: for an unknown `~user`, or a name that is too long.
    path = os.path.expanduser(name_or_path)  # noqa: PTH111
    if not os.path.exists(path):  # noqa: PTH110
        close = difflib.get_close_matches(name_or_path.lower(), SETS, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The sets are {', '.join(SETS)}."
        raise InputError(f"{name_or_path!r} is neither a problem set nor a file or folder. {hint}")
    return read_problems(Path(path), fields or {}, skip_unreadable)
