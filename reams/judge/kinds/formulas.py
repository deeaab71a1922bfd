"""Compares formulas by their values at fixed points. Each test is a fixed amount of arithmetic."""

import cmath
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

from reams.judge.values.evaluate import Number, Undefined, evaluate
from reams.judge.values.precision import ZERO, relative_rounding
from reams.judge.values.tree import (
    Apply,
    Node,
    Sym,
    TooLarge,
    call,
    is_call,
    negative,
    size,
    symbols,
    walk,
)

POINTS = 12
# Every point outside the key's domain is dropped, and this many must be left.
MIN_POINTS = 4
MAX_NODES = 1500

Domain = tuple[float, float] | None
Point = dict[str, Number]

_DEFAULT_DOMAIN = (-2.9, 3.7)
VARIABLES = frozenset("xt")
_STEPS_AT_ZERO = tuple(call("Heaviside", Sym(name)) for name in "xt")
_CONSTANT = re.compile(r"[Cc]\d*")


def constants(node: Node) -> set[str]:
    """The constants of integration."""
    return {name for name in symbols(node) if _CONSTANT.fullmatch(name)}


def value_at(node: Node, point: Mapping[str, Number]) -> complex | None:
    try:
        value = complex(evaluate(node, point))
    except (Undefined, OverflowError):
        return None
    return value if cmath.isfinite(value) else None


def sample(key: Node, given: Node, domain: Domain) -> list[tuple[Point, complex]]:
    """Points spread over the domain, with the key's value at each. A real key stays real."""
    if size(given) > MAX_NODES:
        raise TooLarge(f"the formula has more than {MAX_NODES} terms")
    low, high = domain or _DEFAULT_DOMAIN
    names = sorted(symbols(key))
    if any(part in _STEPS_AT_ZERO for part in walk(given)):
        low = max(low, 0.1)  # A transform's inverse is wanted only for positive times.
    is_complex = any(part in (Sym("I"), Sym("i")) for part in walk(key))
    found: list[tuple[Point, complex]] = []
    for point in _points(names, low, high):
        value = value_at(key, point)
        if value is not None and (is_complex or abs(value.imag) <= ZERO * abs(value.real)):
            found.append((point, value))
        if len(found) == POINTS:
            break
    return found


def _points(names: Sequence[str], low: float, high: float) -> Iterator[Point]:
    """An irrational stride covers the range evenly, and never lands on a round number.

    Whole numbers come last, for a formula such as `(-1)**n` that is real nowhere else.
    """
    strides = {name: math.sqrt(prime) % 1 for name, prime in zip(names, _primes(), strict=False)}
    for step in range(1, 8 * POINTS):
        yield {n: complex(low + (high - low) * (step * s % 1)) for n, s in strides.items()}
    for step in range(1, POINTS + 1):
        yield {name: complex(step + index * (step % 5)) for index, name in enumerate(names)}


def _primes() -> Iterator[int]:
    return (n for n in range(2, 10_000) if all(n % d for d in range(2, math.isqrt(n) + 1)))


def renamings(given: Node, key: Node, free: Sequence[str] = ()) -> list[dict[str, str]]:
    """The ways in which the output's own symbols may stand for the key's."""
    own, missing = sorted(symbols(given) - symbols(key)), symbols(key) - symbols(given)
    loose = [name for name in missing if name in free or name in VARIABLES]
    if len(own) > min(len(loose), 3):
        return []
    ways = (dict(zip(own, names, strict=True)) for names in permutations(loose, len(own)))
    return [w for w in ways if all(new in free or old in VARIABLES for old, new in w.items())]


def _pairs(
    given: Node, key: Node, domain: Domain, free: Sequence[str] = ()
) -> Iterator[list[tuple[complex, complex]]]:
    """For each renaming, the output's value and the key's at each point."""
    samples = sample(key, given, domain)
    for renaming in renamings(given, key, free) if len(samples) >= MIN_POINTS else ():
        pairs = []
        for point, wanted in samples:
            value = value_at(given, point | {old: point[new] for old, new in renaming.items()})
            if value is None:
                break
            pairs.append((value, wanted))
        else:
            yield pairs


def agree(pairs: Sequence[tuple[complex, complex]], given: Node) -> bool:
    rounding = relative_rounding(given)
    typical = sorted(abs(wanted) for _, wanted in pairs)[len(pairs) // 2]
    floor = typical * max(rounding, ZERO)
    return all(abs(x - k) <= max(2 * rounding, ZERO) * abs(k) + floor + 1e-14 for x, k in pairs)


def same_function(given: Node, key: Node, domain: Domain = None, free: Sequence[str] = ()) -> bool:
    if _has_order_term(key) and not _has_order_term(given):
        return False
    return any(agree(pairs, given) for pairs in _pairs(given, key, domain, free))


def _has_order_term(node: Node) -> bool:
    return any(is_call(part, "O") for part in walk(node))


def same_antiderivative(given: Node, key: Node, domain: Domain) -> bool:
    given, key = _without_constant(given), _without_constant(key)
    for pairs in _pairs(given, key, domain):
        # Real parts: log(-x) and log(x) differ by a constant that jumps at their pole.
        shift = pairs[0][0].real - pairs[0][1].real
        if agree([(x.real - shift, k.real) for x, k in pairs], given):
            return True
    return False


def _without_constant(node: Node) -> Node:
    if not isinstance(node, Apply) or node.name != "+":
        return node
    added = re.compile(r"[CcKk]\d*|[Cc]onst\w*")
    return Apply(
        "+", tuple(t for t in node.args if not (isinstance(t, Sym) and added.fullmatch(t.name)))
    )


def difference(equation: Node) -> Node:
    """Left side minus right side. A lone formula is taken to equal zero, as SymPy takes it."""
    if isinstance(equation, Apply) and equation.name == "=":
        left, right = (_as_symbol(side) for side in equation.args)
        return call("+", left, negative(right))
    return equation


def _as_symbol(side: Node) -> Node:
    match side:
        case Apply(name, (Sym(),)) if len(name) == 1 and name.isalpha():
            return Sym(name)  # `y(x)`
    return side


def same_equation(given: Node, key: Node, domain: Domain) -> bool:
    given = difference(given)
    for pairs in _pairs(given, difference(key), domain):
        x, k = max(pairs, key=lambda pair: abs(pair[1]))
        if abs(x) > ZERO and agree([(a * k / x, b) for a, b in pairs], given):
            return True
    return False
