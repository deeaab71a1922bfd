"""Compares formulas by their values at fixed points. Each test is a fixed amount of arithmetic."""

import cmath
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import chain, islice, permutations

from reams.judge.values.evaluate import Number, Undefined, evaluate
from reams.judge.values.precision import ZERO, relative_rounding
from reams.judge.values.tree import (
    Apply,
    Node,
    Num,
    Sym,
    TooLarge,
    call,
    is_call,
    negative,
    rewritten,
    size,
    symbols,
    walk,
)

POINTS = 12
# Every point outside the key's domain is dropped, and this many must be left.
MIN_POINTS = 4
MAX_NODES = 1500
# Points beyond each of this many constants are added, on both sides.
MAX_KINKS = 6
MAX_LINKS = 10

Domain = tuple[float, float] | None
Point = dict[str, Number]

_DEFAULT_DOMAIN = (-2.9, 3.7)
VARIABLES = frozenset("xt")
_STEP_AT_ZERO = call("Heaviside", Sym("t"))
# A formula with one of these may change its form anywhere. Without them, agreement on a short
# stretch is agreement everywhere.
_ROUNDINGS = ("floor", "ceiling", "Mod")
_KINKS = ("abs", "sign", "Heaviside", "Piecewise", "Max", "Min", "max", "min", "sqrt", *_ROUNDINGS)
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
    names, parts = sorted(symbols(key)), [*walk(key), *walk(given)]
    if _STEP_AT_ZERO in parts and (domain or "t" in names):
        low = max(low, 0.1)  # A transform's inverse is wanted only for positive times.
    is_counted = any(is_call(part, *_ROUNDINGS) for part in parts) and not set(names) & set("xyt")
    near = list(_near(key, low, high, is_counted))
    if domain or is_counted:
        return near
    kinks = {size for part in parts if is_call(part, *_KINKS) for size in _reach(part)}
    far = [side * (1.37 * k + 0.61) for k in sorted(kinks)[-MAX_KINKS:] for side in (1, -1)]
    far = [x for x in far if x > 0 or low < 0]
    points: list[Point] = [{n: x * (1 + 0.07 * i) + 0j for i, n in enumerate(names)} for x in far]
    return near + list(_valued(key, points))


def _reach(node: Node) -> set[float]:
    """How far from 0 a kink may lie, to judge by the numbers in it."""
    sizes = [abs(part.value) for part in walk(node) if isinstance(part, Num)]
    usable = [float(size) for size in sizes if 1e-3 < size < 1e4] or [1.0]
    return {max(usable), max(usable) / min(*usable, 1.0)}


@lru_cache(maxsize=1024)
def _near(
    key: Node, low: float, high: float, is_counted: bool
) -> tuple[tuple[Point, complex], ...]:
    names = sorted(symbols(key))
    points = chain(() if is_counted else _spread(names, low, high), _whole(names))
    return tuple(islice(_valued(key, points), POINTS))


def _valued(key: Node, points: Iterable[Point]) -> Iterator[tuple[Point, complex]]:
    is_complex = any(part in (Sym("I"), Sym("i")) for part in walk(key))
    for point in points:
        value = value_at(key, point)
        if value is not None and (is_complex or abs(value.imag) <= ZERO * abs(value.real)):
            yield point, value


def _spread(names: Sequence[str], low: float, high: float) -> Iterator[Point]:
    """An irrational stride covers the range evenly, and never lands on a round number."""
    strides = {name: math.sqrt(prime) % 1 for name, prime in zip(names, _primes(), strict=False)}
    for step in range(1, 8 * POINTS):
        yield {n: complex(low + (high - low) * (step * s % 1)) for n, s in strides.items()}


def _whole(names: Sequence[str]) -> Iterator[Point]:
    """For a formula that counts, or one such as `(-1)**n` that is real nowhere else."""
    for step in range(1, 2 * POINTS + 1):
        order = names if step % 2 else names[::-1]
        yield {name: Fraction(step + index * (step % 5)) for index, name in enumerate(order)}


def _primes() -> Iterator[int]:
    return (n for n in range(2, 10_000) if all(n % d for d in range(2, math.isqrt(n) + 1)))


def renamings(given: Node, key: Node, free: Sequence[str] = ()) -> list[dict[str, str]]:
    """The ways in which the output's own symbols may stand for the key's."""
    own, missing = sorted(symbols(given) - symbols(key)), symbols(key) - symbols(given)
    # In `pi/5 + k pi` the letter only counts.
    alike = [VARIABLES, {"C", "c"}, {"k", "n"} if Sym("pi") in walk(key) else set()]
    loose = [name for name in missing if name in free or name in set[str]().union(*alike) - {"C"}]
    if len(own) > min(len(loose), 3):
        return []
    ways = (dict(zip(own, names, strict=True)) for names in permutations(loose, len(own)))
    return [w for w in ways if all(new in free or {old, new} in alike for old, new in w.items())]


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
    floor = typical * max(rounding, ZERO) + (1e-14 if typical == 0 else 0)
    return all(abs(x - k) <= max(2 * rounding, ZERO) * abs(k) + floor for x, k in pairs)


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
    sides = difference(given), difference(key)
    if derivatives := [name for name in symbols(key) if name.endswith("'")]:
        highest = max(derivatives, key=lambda name: (name.count("'"), name))
        given, key = (_over_coefficient(side, highest) for side in sides)
        return same_function(given, key, domain) or _is_multiple(*sides, domain)
    return _is_multiple(*sides, domain)


def _over_coefficient(side: Node, name: str) -> Node:
    """A differential equation may be scaled by a parameter, so it is brought to `y' + ... = 0`."""

    def at(value: int) -> Node:
        return rewritten(side, lambda part: Num(Fraction(value)) if part == Sym(name) else part)

    return call("*", side, call("reciprocal", call("+", at(1), negative(at(0)))))


def same_inequalities(given: Node, key: Node) -> bool:
    """Each comparison of the one is a comparison of the other, rearranged or scaled."""
    ours, theirs = inequalities(key), inequalities(given)
    if not ours or len(ours) != len(theirs):
        return False
    hits = [
        [sign == other and _is_multiple(x, k, None, sign != "!=") for other, x in theirs]
        for sign, k in ours
    ]
    return all(map(any, hits)) and all(map(any, zip(*hits, strict=True)))


def inequalities(node: Node) -> list[tuple[str, Node]]:
    """`a < b <= c` as `0 < b - a` and `0 <= c - b`."""
    match node:
        case Apply("And", parts) if len(parts) <= MAX_LINKS:
            found = [inequalities(part) for part in parts]
            return [link for links in found for link in links] if all(found) else []
        case Apply("<" | "<=" | "!=" as sign, (low, high)):
            return [(sign, _symbolic(call("+", high, negative(low))))]
        case Apply(">" | ">=" as sign, (high, low)):
            return inequalities(call(sign.replace(">", "<"), low, high))
    return []


def _symbolic(node: Node) -> Node:
    """With a value such as `f(2)` as a symbol of its own."""

    def name(part: Node) -> Node:
        match part:
            case Apply(function, (Num(value),)) if len(function) == 1 and function.isalpha():
                return Sym(f"{function}({value})")
        return part

    return rewritten(node, name)


def _is_multiple(given: Node, key: Node, domain: Domain, is_positive: bool = False) -> bool:
    for pairs in _pairs(given, key, domain):
        x, k = max(pairs, key=lambda pair: abs(pair[1]))
        keeps_order = not is_positive or (x * k.conjugate()).real > 0
        if abs(x) > ZERO and keeps_order and agree([(a * k / x, b) for a, b in pairs], given):
            return True
    return False
