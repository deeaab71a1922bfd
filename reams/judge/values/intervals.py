"""Reads an interval, or a union of them, from any of its notations."""

import math
from dataclasses import dataclass
from fractions import Fraction

from reams.judge.values import shapes
from reams.judge.values.evaluate import number_of
from reams.judge.values.tree import Apply, Node, Seq, Sym, call, negative, symbols

MAX_PIECES = 100

_INFINITY = Sym("oo")
_MINUS_INFINITY = negative(_INFINITY)
_FLIPPED = {">": "<", ">=": "<="}


@dataclass(frozen=True)
class Interval:
    low: Node = _MINUS_INFINITY
    high: Node = _INFINITY
    low_closed: bool = False
    high_closed: bool = False


def intervals(node: Node) -> list[Interval] | None:
    """In increasing order."""
    match shapes.unwrap(node):
        case Apply("Interval", (inner,)):
            return intervals(inner)
        case Seq("()" | "[]" | "(]" | "[)" as brackets, (low, high)) if _are_real(low, high):
            closed = (
                brackets[0] == "[" and _is_finite(low),
                brackets[1] == "]" and _is_finite(high),
            )
            return [Interval(low, high, *closed)]
        case Sym("Reals"):
            return [Interval()]
        case Apply("!=", (Sym() as left, right)) if symbols(left) and _are_real(right):
            return [Interval(high=right), Interval(low=right)]
        case Apply("Complement", (whole, Seq("{}", points))) if _are_real(*points):
            holes = [intervals(call("!=", Sym("x"), point)) for point in points]
            return _intersection([intervals(whole), *holes])
        case Apply("Union" | "Or", pieces):
            found = [_points(piece) or intervals(piece) for piece in pieces]
            flat = [interval for piece in found for interval in piece or ()]
            return (
                sorted(flat, key=lambda interval: _position(interval.low)) if all(found) else None
            )
        case Apply("And", bounds) if len(symbols(node)) == 1:
            return _intersection([intervals(bound) for bound in bounds])
        case Apply(">" | ">=" as sign, (left, right)):
            return intervals(call(_FLIPPED[sign], right, left))
        case Apply("<" | "<=" as sign, (left, right)):
            return _bound(left, right, sign == "<=")
    return None


def _bound(left: Node, right: Node, closed: bool) -> list[Interval] | None:
    match left, right:
        case Apply("abs", (Sym(),)), _ if _are_real(right):
            return [Interval(negative(right), right, closed, closed)]
        case _, Apply("abs", (Sym(),)) if _are_real(left):
            return [
                Interval(high=negative(left), high_closed=closed),
                Interval(left, low_closed=closed),
            ]
        case Sym(), _ if symbols(left) and _are_real(right):
            return [Interval(high=right, high_closed=closed and _is_finite(right))]
        case _, Sym() if symbols(right) and _are_real(left):
            return [Interval(low=left, low_closed=closed and _is_finite(left))]
    return None


def _points(node: Node) -> list[Interval] | None:
    """The `{-2}` of `{-2} ∪ [1, 5)`."""
    match node:
        case Seq("{}", points) if _are_real(*points):
            return [Interval(point, point, True, True) for point in points]
        case Apply("=", (Sym(), point)) if _are_real(point):
            return [Interval(point, point, True, True)]
    return None


def _intersection(pieces: list[list[Interval] | None]) -> list[Interval] | None:
    common = [Interval()]
    for piece in pieces:
        if not piece or len(common) * len(piece) > MAX_PIECES:
            return None
        overlaps = (_overlap(a, b) for a in common for b in piece)
        common = [overlap for overlap in overlaps if overlap is not None]
    return common or None


def _overlap(a: Interval, b: Interval) -> Interval | None:
    above = max(a, b, key=lambda i: (_position(i.low), not i.low_closed))
    below = min(a, b, key=lambda i: (_position(i.high), i.high_closed))
    low, high = _position(above.low), _position(below.high)
    if low > high or (low == high and not (above.low_closed and below.high_closed)):
        return None
    return Interval(above.low, below.high, above.low_closed, below.high_closed)


def _are_real(*nodes: Node) -> bool:
    return all((value := number_of(node)) is not None and not value.imag for node in nodes)


def _is_finite(node: Node) -> bool:
    return _position(node) not in (math.inf, -math.inf)


def _position(node: Node) -> Fraction | float:
    value = number_of(node)
    assert value is not None
    return value.real
