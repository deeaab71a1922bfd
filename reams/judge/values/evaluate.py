"""Gives a tree its number: an exact fraction where it has one, and a complex float elsewhere."""

import cmath
import math
import operator
import re
import zlib
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from reams.judge.values.tree import Apply, Node, Num, Seq, Sym, TooLarge

Number = Fraction | complex

# Exact arithmetic stops at about 4,000 digits, where one operation still takes microseconds.
MAX_BITS = 13_300
MAX_FACTORIAL = 1400
# An infinite sum is only ever a power series near its centre, where this many terms are plenty.
SERIES_TERMS = 30

_UNKNOWN_FUNCTION = re.compile(r"(?:[A-Za-z]|delta|theta|phi|psi)(?:_\w+)?'*")


class Undefined(Exception):
    """The tree has no number: it has a free symbol, an unknown function or a pole."""


_CONSTANTS: dict[str, Number] = {
    **dict.fromkeys(("E", "e"), complex(math.e)),
    **dict.fromkeys(("I", "i", "j"), 1j),
    **{"pi": complex(math.pi), "oo": complex(math.inf), "True": Fraction(1), "False": Fraction(0)},
}


def evaluate(node: Node, point: Mapping[str, Number] | None = None) -> Number:
    try:
        value = _value(node, point or {})
    except (ArithmeticError, ValueError, TypeError) as error:
        raise Undefined(str(error)) from error
    if isinstance(value, complex) and cmath.isnan(value):
        raise Undefined("it is not a number")
    return value


def number_of(node: Node) -> Number | None:
    try:
        return evaluate(node)
    except Undefined:
        return None


def _value(node: Node, point: Mapping[str, Number]) -> Number:
    match node:
        # First, and by keyword, since a formula's time is spent here.
        case Apply(name=name, args=args) if name in _FUNCTIONS:
            result = _FUNCTIONS[name](*[_value(arg, point) for arg in args])
            return Fraction(result) if isinstance(result, int) else _checked(result)
        case Num(value=value):
            return value
        case Sym(name=name) if name in point or name in _CONSTANTS:
            return point[name] if name in point else _CONSTANTS[name]
        case Apply("O", _):
            return Fraction(0)
        case Apply("Piecewise", branches):
            for branch in branches:
                if isinstance(branch, Seq) and branch.items and _value(branch.items[-1], point):
                    return _value(branch.items[0], point)
        case Apply("Sum", (term, Seq(_, (Sym(index), Num(first), Sym("oo"))))) if "Sum" in point:
            # The caller allows sums by defining "Sum", and a sum allows none inside it.
            inner = {name: value for name, value in point.items() if name != "Sum"}
            return _add(*(_value(term, {**inner, index: first + n}) for n in range(SERIES_TERMS)))
        case Apply(name, args) if point and _UNKNOWN_FUNCTION.fullmatch(name):
            return _stand_in(name, [_value(arg, point) for arg in args])
    raise Undefined("it is not a number")


def _stand_in(name: str, args: list[Number]) -> Number:
    """For a function such as `f` in a formula: a smooth one that differs for each name."""
    seed = zlib.crc32(name.encode()) % 1000 / 1000
    mixed = sum((index + 1 + seed) * complex(arg) for index, arg in enumerate(args))
    return 2 + seed + cmath.sin(mixed / 3 + 7 * seed)


def _checked(value: Fraction | complex | float) -> Number:
    if isinstance(value, (complex, float)):
        return complex(value.real, value.imag + 0.0)  # -0.0 would pick the other side of a cut.
    if max(value.numerator.bit_length(), value.denominator.bit_length()) > MAX_BITS:
        raise TooLarge("a number has more than 4,000 digits")
    return value


def _add(first: Number = Fraction(0), *terms: Number) -> Number:
    for term in terms:
        first = _checked(first + term)
    return first


def _multiply(first: Number, *factors: Number) -> Number:
    for factor in factors:
        first = _checked(first * factor)
    return first


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1:
        size = max(base.numerator.bit_length(), base.denominator.bit_length()) - 1
        if size * abs(exponent) > MAX_BITS:
            raise TooLarge("a power has more than 4,000 digits")
        return base ** int(exponent)
    return complex(base) ** complex(exponent)


def _real(value: Number) -> Fraction | float:
    if isinstance(value, complex) and abs(value.imag) > 1e-12 * abs(value.real):
        raise ValueError("it is not real")
    return value.real


def _count(value: Number) -> int:
    whole = int(_real(value))
    if whole != value:
        raise ValueError("it is not a whole number")
    return whole


def _factorial(value: Number) -> int:
    if _count(value) > MAX_FACTORIAL:
        raise TooLarge(f"a factorial is past {MAX_FACTORIAL}!")
    return math.factorial(_count(value))


def _binomial(top: Number, bottom: Number) -> int:
    n, k = _count(top), _count(bottom)
    if min(k, n - k) * n.bit_length() > MAX_BITS:
        raise TooLarge("a binomial coefficient is too large")
    return math.comb(n, k)


def _on_reals(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: function(*map(_real, args))


def _rounding(function: Callable[..., int]) -> Callable[..., Any]:
    """log(8)/log(2) is 3, whichever side of it floating point lands on."""
    return _on_reals(lambda x: function(round(x, 10) if isinstance(x, float) else x))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(cmath, name)
        for base in ("sin", "cos", "tan")
        for name in (base, f"a{base}", f"{base}h", f"a{base}h")
    },
    **{name: getattr(cmath, name) for name in ("exp", "log", "log10", "sqrt")},
    **{name: _on_reals(getattr(math, name)) for name in ("erf", "erfc", "gamma", "atan2")},
    **{"+": _add, "*": _multiply, "letters": _multiply, "^": _power, "neg": operator.neg},
    **{"abs": abs, "factorial": _factorial, "binomial": _binomial},
    **{"=": operator.eq, "!=": operator.ne, "And": lambda *a: all(a), "Or": lambda *a: any(a)},
    **{"<": _on_reals(operator.lt), "<=": _on_reals(operator.le), "Mod": _on_reals(operator.mod)},
    **{">": _on_reals(operator.gt), ">=": _on_reals(operator.ge), "ceiling": _rounding(math.ceil)},
    **{"Max": _on_reals(max), "Min": _on_reals(min), "max": _on_reals(max), "min": _on_reals(min)},
    "floor": _rounding(math.floor),
    "reciprocal": lambda x: 1 / x,
    "%": lambda x: x / 100,
    "re": lambda x: x.real,
    "im": lambda x: x.imag,
    "cot": lambda x: 1 / cmath.tan(x),
    "sec": lambda x: 1 / cmath.cos(x),
    "csc": lambda x: 1 / cmath.sin(x),
    "coth": lambda x: 1 / cmath.tanh(x),
    "acot": lambda x: cmath.atan(1 / x),
    "log2": lambda x: cmath.log(x, 2),
    "cbrt": _on_reals(math.cbrt),
    "sign": _on_reals(lambda x: (x > 0) - (x < 0)),
    "Heaviside": _on_reals(lambda x, at_zero=Fraction(1, 2): at_zero if x == 0 else x > 0),
}
