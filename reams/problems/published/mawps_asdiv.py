"""MAWPS (Koncel-Kedziorski et al.) and ASDiv-A (Miao et al.), as SVAMP's authors joined them.

Both repeat a wording many times, with other numbers or names. Each wording is kept once, and
wordings that are nearly the same form a family, which is never divided between two splits.
A family that is tested on gives one problem, so that those problems are independent.
data/mawps-asdiv.toml lists each split's rows.
"""

import csv
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from reams.base.files import DATA
from reams.problem import Entry
from reams.problems.published.sources import fetch_source, manifest
from reams.problems.published.word_problem import (
    OPERATORS,
    Equation,
    WordProblem,
    numeral,
)

SOURCE = "mawps-asdiv"

Split = Literal["train", "validation", "held-out"]


def mawps_asdiv(split: Split) -> list[Entry]:
    return [problem.entry() for problem in word_problems(split)]


def word_problems(split: Split, folder: Path | None = None) -> list[WordProblem]:
    """`folder` holds the download, where that cannot be fetched from here."""
    [path] = manifest(SOURCE).files
    with ((folder or fetch_source(SOURCE)) / path).open(encoding="utf-8", newline="") as file:
        rows = dict(enumerate(csv.DictReader(file), start=1))
    return [
        WordProblem(
            f"mawps-asdiv-{number:04}",
            "MAWPS and ASDiv-A",
            _untokenized(rows[number]["Question"]),
            tuple(map(numeral, rows[number]["Numbers"].split())),
            _from_prefix(iter(rows[number]["Equation"].split())),
        )
        for number in tomllib.loads((DATA / f"{SOURCE}.toml").read_text("utf-8"))[split]
    ]


def _untokenized(text: str) -> str:
    """The file has spaces around punctuation, as in `Al 's $ 5 .`, and SVAMP's questions do not."""
    return re.sub(r" (?=[.,?!;:%)]|n't|'s\b)|(?<=[$(]) ", "", text.replace(" ’ s ", "'s "))


def _from_prefix(tokens: Iterator[str]) -> Equation:
    if (token := next(tokens)) in OPERATORS:
        return _from_prefix(tokens), token, _from_prefix(tokens)
    return numeral(token)
