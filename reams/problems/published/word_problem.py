"""An arithmetic word problem with its numbers kept apart, so that they can be changed."""

import operator
import random
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

from reams.problem import AnswerSpec, Entry, Problem

PLACEHOLDER = re.compile(r"number(\d+)")
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
# A quotient is whole for few draws, and two nested ones for very few.
MOST_DRAWS = 2000

# A placeholder or a constant, or an operator between two equations.
Equation = str | tuple["Equation", str, "Equation"]


@dataclass(frozen=True)
class WordProblem:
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
        tags = {"operations": len(list(self._steps(self.equation)))}
        return Entry(Problem(self.id, question, self.category), _answer(self.value), tags)

    def program(self) -> str:
        return f"print({self._written(self.equation)})"

    def varied(self) -> "WordProblem | None":
        """The same problem with other numbers of the same form, and so with another answer.

        Each step of the working keeps its sign, and stays whole if it was. None if no draw does so.
        """
        rng, kinds, value = random.Random(self.id), self._kinds(), self.value
        for _ in range(MOST_DRAWS):
            other = replace(self, numbers=tuple(_like(number, rng) for number in self.numbers))
            # Where two numbers are equal, a program that takes the wrong one would pass.
            drawn = [number for number in other.numbers if not _stays(number)]
            with suppress(ZeroDivisionError):
                if len({*drawn}) == len(drawn) and other._kinds() == kinds and other.value != value:
                    return other
        return None

    def _number(self, leaf: str) -> str:
        return self.numbers[int(found[1])] if (found := PLACEHOLDER.fullmatch(leaf)) else leaf

    def _value(self, equation: Equation) -> Fraction:
        if isinstance(equation, str):
            return Fraction(self._number(equation))
        left, sign, right = equation
        return Fraction(OPERATORS[sign](self._value(left), self._value(right)))

    def _steps(self, equation: Equation) -> Iterator[Fraction]:
        if not isinstance(equation, str):
            yield from self._steps(equation[0])
            yield from self._steps(equation[2])
            yield self._value(equation)

    def _kinds(self) -> list[tuple[bool, bool, bool]]:
        return [(step > 0, step < 0, step.denominator == 1) for step in self._steps(self.equation)]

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


def numeral(stored: str) -> str:
    """As a question would give it. These sets store 8 as 8.0, and 1/6 as a long decimal."""
    if len(stored.partition(".")[2]) > 9:
        return str(Fraction(stored).limit_denominator(100))
    return stored.removesuffix(".0")


def _stays(number: str) -> bool:
    """The words around these would not fit another number."""
    return number in ("0", "1") or "/" in number


def _like(number: str, rng: random.Random) -> str:
    """Another with as many digits."""
    if _stays(number):
        return number
    sign = "-" * number.startswith("-")
    whole, _, decimals = number.lstrip("-").partition(".")
    if whole != "0":
        whole = str(rng.randrange(max(2, 10 ** (len(whole) - 1)), 10 ** max(len(whole), 1)))
    return sign + whole + "." * bool(decimals) + "".join(rng.choices("123456789", k=len(decimals)))


def _answer(value: Fraction) -> AnswerSpec:
    if value.denominator == 1 or Fraction(str(float(value))) != value:
        return str(value)
    return {"value": str(float(value))}  # A decimal in a bare string would be taken as rounded.
