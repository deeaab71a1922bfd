"""MAWPS (Koncel-Kedziorski et al.) and ASDiv-A (Miao et al.), as SVAMP's authors joined them.

Both repeat a wording many times, with other numbers or names. Each wording is kept once, and
wordings that are nearly the same form a family, which is never divided between two splits.
A family that is tested on gives one problem, so that those problems are independent.
data/mawps-asdiv.toml lists each split's rows.
"""

import csv
import operator
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal

from reams.base.files import DATA
from reams.problem import AnswerSpec, Entry, Problem
from reams.problems.published.sources import fetch_source, manifest

SOURCE = "mawps-asdiv"
PLACEHOLDER = re.compile(r"number(\d+)")
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}

# A placeholder or a constant, or an operator between two equations.
Equation = str | tuple["Equation", str, "Equation"]
Split = Literal["train", "validation", "held-out"]


@dataclass(frozen=True)
class WordProblem:
    """Its equation gives both its answer and a program."""

    id: str
    category: str
    wording: str
    """The question, with `number0`, `number1` and so on in place of its numbers."""
    numbers: tuple[str, ...]
    equation: Equation

    @property
    def value(self) -> Fraction:
        return self._value(self.equation)

    def entry(self) -> Entry:
        question = PLACEHOLDER.sub(lambda found: self.numbers[int(found[1])], self.wording)
        tags = {"operations": _operations(self.equation)}
        return Entry(Problem(self.id, question, self.category), _answer(self.value), tags)

    def program(self) -> str:
        return f"print({self._written(self.equation)})"

    def _number(self, leaf: str) -> str:
        return self.numbers[int(found[1])] if (found := PLACEHOLDER.fullmatch(leaf)) else leaf

    def _value(self, equation: Equation) -> Fraction:
        if isinstance(equation, str):
            return Fraction(self._number(equation))
        left, sign, right = equation
        return Fraction(OPERATORS[sign](self._value(left), self._value(right)))

    def _written(self, equation: Equation, binding: int = 0) -> str:
        """In Python, bracketed if it binds less tightly than `binding`."""
        if isinstance(equation, str):
            text = self._number(equation)
            own = 2 if "/" in text else 3
        else:
            left, sign, right = equation
            own = 1 if sign in "+-" else 2
            text = f"{self._written(left, own)} {sign} {self._written(right, own + 1)}"
        return f"({text})" if own < binding else text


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


def numeral(stored: str) -> str:
    """As a question would give it. The file stores 8 as 8.0, and 1/6 as a long decimal."""
    if len(stored.partition(".")[2]) > 9:
        return str(Fraction(stored).limit_denominator(100))
    return stored.removesuffix(".0")


def _operations(equation: Equation) -> int:
    return 0 if isinstance(equation, str) else 1 + sum(map(_operations, equation[::2]))


def _answer(value: Fraction) -> AnswerSpec:
    if value.denominator == 1 or Fraction(str(float(value))) != value:
        return str(value)
    return {"value": str(float(value))}  # A decimal in a bare string would be taken as rounded.
