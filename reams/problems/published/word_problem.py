"""An arithmetic word problem with its equation, which gives both its answer and a program."""

import operator
import re
from dataclasses import dataclass
from fractions import Fraction

from reams.problem import AnswerSpec, Entry, Problem

PLACEHOLDER = re.compile(r"number(\d+)")
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}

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


def numeral(stored: str) -> str:
    """As a question would give it. These sets store 8 as 8.0, and 1/6 as a long decimal."""
    if len(stored.partition(".")[2]) > 9:
        return str(Fraction(stored).limit_denominator(100))
    return stored.removesuffix(".0")


def _operations(equation: Equation) -> int:
    return 0 if isinstance(equation, str) else 1 + sum(map(_operations, equation[::2]))


def _answer(value: Fraction) -> AnswerSpec:
    if value.denominator == 1 or Fraction(str(float(value))) != value:
        return str(value)
    return {"value": str(float(value))}  # A decimal in a bare string would be taken as rounded.
