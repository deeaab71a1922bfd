"""MAWPS (Koncel-Kedziorski et al.) and ASDiv-A (Miao et al.), as SVAMP's authors joined them.

Both repeat a wording many times, with other numbers or names. Each wording is kept once, and
wordings that are nearly the same form a family, which is never divided between two splits.
"""

import csv
import hashlib
import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from reams.problem import Entry
from reams.problems.published.sources import fetch_source, manifest
from reams.problems.published.word_problem import (
    OPERATORS,
    PLACEHOLDER,
    Equation,
    WordProblem,
    numeral,
)

SOURCE = "mawps-asdiv"
HELD_OUT, VALIDATION = 400, 250
# Of the words in either question, the share that both have. A change of name leaves about this.
SAME_FAMILY = 0.8

Split = Literal["train", "validation", "held-out"]


def mawps_asdiv(split: Split) -> list[Entry]:
    return [problem.entry() for problem in word_problems(split)]


def held_out_varied() -> list[Entry]:
    return [other.entry() for problem in word_problems("held-out") if (other := problem.varied())]


def word_problems(split: Split, folder: Path | None = None) -> list[WordProblem]:
    """`folder` holds the download, where that cannot be fetched from here."""
    [path] = manifest(SOURCE).files
    return list(_splits((folder or fetch_source(SOURCE)) / path)[split])


@cache
def _splits(path: Path) -> dict[Split, list[WordProblem]]:
    """A family that is tested on gives one problem, so that those problems are independent."""
    by_wording: dict[tuple[str, ...], WordProblem] = {}
    for problem in _read(path):
        words = re.findall(r"[a-z]+|#", PLACEHOLDER.sub("#", problem.wording.lower()))
        by_wording.setdefault(tuple(words), problem)
    problems = list(by_wording.values())
    families = _families([set(words) - {"#"} for words in by_wording])
    families.sort(key=lambda family: hashlib.sha256(problems[family[0]].id.encode()).digest())
    rows: dict[Split, list[int]] = {
        "held-out": [family[0] for family in families[:HELD_OUT]],
        "validation": [family[0] for family in families[HELD_OUT : HELD_OUT + VALIDATION]],
        "train": sorted(row for family in families[HELD_OUT + VALIDATION :] for row in family),
    }
    return {split: [problems[row] for row in rows[split]] for split in rows}


def _read(path: Path) -> Iterator[WordProblem]:
    """The problems whose published answer is the value of their published equation."""
    with path.open(encoding="utf-8", newline="") as file:
        for number, row in enumerate(csv.DictReader(file), start=1):
            problem = WordProblem(
                f"mawps-asdiv-{number:04}",
                "MAWPS and ASDiv-A",
                _untokenized(row["Question"]),
                tuple(map(numeral, row["Numbers"].split())),
                _from_prefix(iter(row["Equation"].split())),
            )
            if math.isclose(problem.value, float(row["Answer"]), abs_tol=1e-6):
                yield problem


def _untokenized(text: str) -> str:
    """The file has spaces around punctuation, as in `Al 's $ 5 .`, and SVAMP's questions do not."""
    return re.sub(r" (?=[.,?!;:%)]|n't|'s\b)|(?<=[$(]) ", "", text.replace(" ’ s ", "'s "))


def _from_prefix(tokens: Iterator[str]) -> Equation:
    if (token := next(tokens)) in OPERATORS:
        return _from_prefix(tokens), token, _from_prefix(tokens)
    return numeral(token)


def _families(words: Sequence[set[str]]) -> list[list[int]]:
    import numpy as np
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    column: dict[str, int] = {}
    cells = [(row, column.setdefault(w, len(column))) for row, own in enumerate(words) for w in own]
    has = csr_array((np.ones(len(cells), np.int16), tuple(zip(*cells, strict=True))))
    both = (has @ has.T).toarray()
    either = both.diagonal() + both.diagonal()[:, None] - both
    families: dict[int, list[int]] = {}
    for row, label in enumerate(connected_components(csr_array(both / either >= SAME_FAMILY))[1]):
        families.setdefault(label, []).append(row)
    return list(families.values())
