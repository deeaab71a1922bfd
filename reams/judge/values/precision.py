"""When a printed number is the key's number."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from reams.judge.values import shapes
from reams.judge.values.evaluate import Number, number_of
from reams.judge.values.tree import Apply, Node, Num, is_call, rewritten, walk

# Fewer digits fit too many values: 0.02 is 1/50 as much as it is 88/4165.
MIN_DIGITS = 3
# What a numerical solver or optimiser may be off by, if it prints at least SOLVER_DIGITS digits.
SOLVER_ERROR, SOLVER_DIGITS = 1e-5, 6
# However large the number, that allowance never reaches a cent.
MAX_SOLVER_ERROR = 0.004
# What floating point alone may be off by, and what counts as zero.
FLOAT_ERROR = 1e-12
ZERO = 1e-9
# A smaller number is expected in digits, so `2**5 + 1` is working and `2**99` an answer.
LARGE = 10**6

_HALF = Fraction(5001, 10000)
_TRIGONOMETRIC = ("sin", "cos", "tan", "cot", "sec", "csc", "asin", "acos", "atan", "acot")


def decimals(node: Node) -> list[Num]:
    return [part for part in walk(node) if isinstance(part, Num) and part.place is not None]


def same_number(
    given: Node, key: Node, tolerance: float | None = None, place: int | None = None
) -> bool:
    """`place` is the last digit to which the array that holds the number was printed."""
    x, k = number_of(given), number_of(key)
    if x is None or k is None:
        return False
    if x == k:
        return True
    if _is_infinite(x) or _is_infinite(k):
        return _is_infinite(x) and _is_infinite(k) and x.real == k.real
    error, size = _distance(x, k), _distance(k, Fraction(0))
    if tolerance is not None:
        return error <= Fraction(tolerance) * Fraction(1_000_001, 1_000_000)
    printed = decimals(given)
    is_whole = isinstance(k, Fraction) and k.denominator == 1
    if error <= _rounding_of_key(key):
        return True
    if k == 0 or (size < ZERO and _cancels(key)):
        return error <= ZERO and (x == 0 or bool(printed) or not isinstance(x, Fraction))
    if is_whole and isinstance(x, Fraction) and not printed:
        return False
    is_finer = isinstance(k, Fraction) and k.denominator > 1 / FLOAT_ERROR and not printed
    if not is_whole and not is_finer and error <= size * Fraction(FLOAT_ERROR):
        return True
    digits = max((number.digits for number in printed), default=0)
    is_float = digits >= SOLVER_DIGITS or (not printed and not isinstance(x, Fraction))
    allowed = SOLVER_ERROR if printed or _is_measured(key) else 100 * FLOAT_ERROR
    if is_float and error <= min(size * Fraction(allowed), Fraction(MAX_SOLVER_ERROR)):
        return True
    return not is_whole and _is_rounding(given, k, error, size, place)


def as_rounded(key: Node, digits: int) -> Node:
    """With its decimals of so many digits taken as rounded. `14.0` is an integer all the same."""

    def mark(node: Node) -> Node:
        if not isinstance(node, Num) or node.place is None or node.digits < digits:
            return node
        return replace(node, rounded=node.place != -1 or node.value.denominator > 1)

    return rewritten(key, mark)


def _rounding_of_key(key: Node) -> Fraction:
    match key:
        case Num(_, int(place), True):
            return Fraction(10) ** place * _HALF
        case Apply("%", (inner,)):
            return _rounding_of_key(inner) / 100
    return Fraction(0)


def _cancels(key: Node) -> bool:
    """Whether a tiny value is what floating point leaves of zero, as it is for `sin(pi)`."""
    for part in walk(key):
        if isinstance(part, Apply) and part.name in ("+", "log", *_TRIGONOMETRIC):
            found = shapes.numbers((part, part.args[0]))
            if found and abs(found[0]) < abs(found[1]) * FLOAT_ERROR:
                return True
    return False


def _is_measured(key: Node) -> bool:
    return any(number.digits >= SOLVER_DIGITS for number in decimals(key))


def _is_infinite(value: Number) -> bool:
    return isinstance(value, complex) and cmath.isinf(value)


def _distance(a: Number, b: Number) -> Fraction:
    """Exact, so that numbers past the range of floats can be compared."""
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return abs(a - b)
    return max(abs(Fraction(a.real) - Fraction(b.real)), abs(Fraction(a.imag) - Fraction(b.imag)))


def _is_rounding(
    given: Node, k: Number, error: Fraction, size: Fraction, place: int | None
) -> bool:
    match given:
        case Apply("%", (Num(value, last),)):
            given = Num(value / 100, (last or 0) - 2)
        case Num(value, None) if value.denominator == 1:
            # 152 for 152.5 is a floor division; 5443 for 5442.695... is a rounding.
            if isinstance(k, Fraction) and 1000 % k.denominator == 0:
                return False
            given = Num(value, 0)
    if isinstance(given, Num) and given.place is not None:
        places = [given.place] if given.digits >= MIN_DIGITS else []
        places += [] if place is None else [place]
        return any(error <= Fraction(10) ** last * _HALF for last in places)
    return error <= size * Fraction(relative_rounding(given))


def relative_rounding(node: Node) -> float:
    """How far the rounded decimals in a formula may have moved it, as a part of its size."""
    digits = max((number.digits for number in decimals(node)), default=0)
    return max(10.0 ** (1 - min(digits, 20)) / 2, ZERO) if digits >= MIN_DIGITS else 0.0


def common_place(entries: Sequence[Node]) -> int | None:
    """The place to which an array was rounded, if that leaves its largest entry enough digits."""
    printed = [number for entry in entries for number in decimals(entry)]
    if not printed:
        return None
    place = min(number.place or 0 for number in printed)
    largest = Num(max(abs(number.value) for number in printed), place)
    return place if place > -20 and largest.digits >= MIN_DIGITS else None


def sharpness(value: Node) -> float:
    return max((number.digits for number in decimals(value)), default=math.inf)


def is_rounding_of(coarse: Node, fine: Node) -> bool:
    """Whether `coarse` is `fine`, or `fine` rounded to however few decimals."""
    printed = decimals(coarse)
    place = (printed[0].place or 0) - 2 * is_call(coarse, "%") if len(printed) == 1 else None
    is_whole = isinstance(coarse, Num) and coarse.value.denominator == 1
    return same_number(coarse, fine, place=None if is_whole else place)


def is_unfinished(given: Node) -> bool:
    """Arithmetic that is left undone, as an echo of the question would be."""
    if isinstance(given, Num) or is_call(given, "%") or _is_scientific(given):
        return False
    value = number_of(given)
    if isinstance(value, Fraction):
        return max(abs(value.numerator), value.denominator) < LARGE
    # Beside roots and logarithms, which may stay, it shows as two plain numbers not combined.
    is_whole = value is not None and abs(value) < LARGE and abs(value - round(value.real)) < ZERO
    joins = (part for part in walk(given) if isinstance(part, Apply) and part.name in ("+", "*"))
    return is_whole and any(sum(isinstance(arg, Num) for arg in part.args) > 1 for part in joins)


def _is_scientific(node: Node) -> bool:
    match node:
        case Apply("*", (Num(digit), Apply("^", (Num(ten), Num())))):
            return ten == 10 and 1 <= abs(digit) < 10
    return False


def is_single_power(node: Node) -> bool:
    """`2^12` or `6!`, or the negative or reciprocal of one."""
    match node:
        case Apply("^", (Num(), Num())) | Apply("factorial", (Num(),)):
            return True
        case Apply("neg", (inner,)):
            return is_single_power(inner)
        case Apply("*", (Num(one), Apply("reciprocal", (inner,)))) if abs(one) == 1:
            return is_single_power(inner)
    return False


def is_unevaluated(given: Node, key: Node) -> bool:
    """`tan(pi/4)` or `sqrt(144)`. Like arithmetic, it is to be worked out where it is rational."""
    is_function = any(is_call(part, *_TRIGONOMETRIC) for part in walk(given))
    is_function |= is_call(given, "sqrt", "cbrt", "log")
    return is_function and isinstance(number_of(key), Fraction) and not decimals(key)
