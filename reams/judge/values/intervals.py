"""Reads an interval, or a union of them, from any of its notations."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from reams.judge.values import shapes
from reams.judge.values.evaluate import number_of
from reams.judge.values.tree import Apply, Node, Seq, Sym, call, negative, symbols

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
        case Apply("Union" | "Or", pieces):
            found = [intervals(piece) for piece in pieces]
            flat = [interval for piece in found for interval in piece or ()]
            return (
                sorted(flat, key=lambda interval: _position(interval.low)) if all(found) else None
            )
        case Apply("And", bounds):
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
        case Sym(), _ if symbols(left) and _are_real(right):
            return [Interval(high=right, high_closed=closed and _is_finite(right))]
        case _, Sym() if symbols(right) and _are_real(left):
            return [Interval(low=left, low_closed=closed and _is_finite(left))]
    return None


def _intersection(pieces: list[list[Interval] | None]) -> list[Interval] | None:
    common = Interval()
    for piece in pieces:
        if not piece or len(piece) > 1:
            return None
        if _position(piece[0].low) > _position(common.low):
            common = replace(common, low=piece[0].low, low_closed=piece[0].low_closed)
        if _position(piece[0].high) < _position(common.high):
            common = replace(common, high=piece[0].high, high_closed=piece[0].high_closed)
    return [common]


def _are_real(*nodes: Node) -> bool:
    return all((value := number_of(node)) is not None and not value.imag for node in nodes)


def _is_finite(node: Node) -> bool:
    return _position(node) not in (math.inf, -math.inf)


def _position(node: Node) -> Fraction | float:
    value = number_of(node)
    assert value is not None
    return value.real
