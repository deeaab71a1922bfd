"""Compares formulas by their values at fixed points. Each test is a fixed amount of arithmetic."""

import cmath
import math
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

from reams.judge.evaluate import Number, Undefined, evaluate
from reams.judge.precision import ZERO, relative_rounding
from reams.judge.tree import Call, Node, Sym, TooLarge, call, is_call, negative, symbols, walk

POINTS = 12
# Every point outside the key's domain is dropped, and this many must be left.
MIN_POINTS = 4
MAX_NODES = 1500
# Series are compared on a circle of this radius, up to half this many coefficients.
SERIES_RADIUS, SERIES_POINTS = 0.5, 64

Domain = tuple[float, float] | None
Point = dict[str, Number]

_DEFAULT_DOMAIN = (-2.9, 3.7)
_VARIABLES = frozenset("xt")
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
    if sum(1 for _ in walk(given)) > MAX_NODES:
        raise TooLarge(f"the formula has more than {MAX_NODES} terms")
    low, high = domain or _DEFAULT_DOMAIN
    names = sorted(symbols(key))
    if any(part in (call("Heaviside", Sym(name)) for name in "xt") for part in walk(given)):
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
    """An irrational stride covers the range evenly, and never lands on a round number."""
    strides = {name: math.sqrt(prime) % 1 for name, prime in zip(names, _primes(), strict=False)}
    for step in range(1, 8 * POINTS):
        yield {n: complex(low + (high - low) * (step * s % 1)) for n, s in strides.items()}


def _primes() -> Iterator[int]:
    return (n for n in range(2, 10_000) if all(n % d for d in range(2, math.isqrt(n) + 1)))


def renamings(given: Node, key: Node, free: Sequence[str] = ()) -> list[dict[str, str]]:
    """The ways in which the output's own symbols may stand for the key's."""
    own, missing = sorted(symbols(given) - symbols(key)), symbols(key) - symbols(given)
    loose = [name for name in missing if name in free or name in _VARIABLES]
    if len(own) > min(len(loose), 3):
        return []
    ways = (dict(zip(own, names, strict=True)) for names in permutations(loose, len(own)))
    return [w for w in ways if all(new in free or old in _VARIABLES for old, new in w.items())]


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


def _agree(pairs: Sequence[tuple[complex, complex]], given: Node) -> bool:
    rounding = relative_rounding(given)
    typical = sorted(abs(wanted) for _, wanted in pairs)[len(pairs) // 2]
    floor = typical * max(rounding, ZERO)
    return all(abs(x - k) <= max(2 * rounding, ZERO) * abs(k) + floor + 1e-14 for x, k in pairs)


def same_function(given: Node, key: Node, domain: Domain = None, free: Sequence[str] = ()) -> bool:
    return any(_agree(pairs, given) for pairs in _pairs(given, key, domain, free))


def same_antiderivative(given: Node, key: Node, domain: Domain) -> bool:
    given, key = _without_constant(given), _without_constant(key)
    for pairs in _pairs(given, key, domain):
        # Real parts: log(-x) and log(x) differ by a constant that jumps at their pole.
        shift = pairs[0][0].real - pairs[0][1].real
        if _agree([(x.real - shift, k.real) for x, k in pairs], given):
            return True
    return False


def _without_constant(node: Node) -> Node:
    if not isinstance(node, Call) or node.name != "+":
        return node
    added = re.compile(r"[CcKk]\d*|[Cc]onst\w*")
    return Call("+", tuple(t for t in node.args if not (isinstance(t, Sym) and added.fullmatch(t.name))))


def difference(equation: Node) -> Node:
    """Left side minus right side. A lone formula is taken to equal zero, as SymPy takes it."""
    if isinstance(equation, Call) and equation.name == "=":
        left, right = (_as_symbol(side) for side in equation.args)
        return call("+", left, negative(right))
    return equation


def _as_symbol(side: Node) -> Node:
    match side:
        case Call(name, (Sym(),)) if len(name) == 1 and name.isalpha():
            return Sym(name)  # `y(x)`
    return side


def same_equation(given: Node, key: Node, domain: Domain) -> bool:
    given = difference(given)
    for pairs in _pairs(given, difference(key), domain):
        x, k = max(pairs, key=lambda pair: abs(pair[1]))
        if abs(x) > ZERO and _agree([(a * k / x, b) for a, b in pairs], given):
            return True
    return False


def same_family(given: Node, key: Node, domain: Domain, particular: bool) -> bool:
    """Each of the output's functions is one of the key's, and it has as many free constants.

    If a particular solution is asked for, it may have fewer.
    """
    import numpy as np

    fixed = sorted(constants(key))
    variables = symbols(key) - set(fixed)
    rename = {v: min(variables) for v in _VARIABLES - variables} if len(variables) == 1 else {}
    own = sorted(symbols(given) - variables - set(rename))
    if len(own) > len(fixed) + 2 or "y" in own or not (own or particular):
        return False
    points = [point for point, _ in sample(key, given, domain or (0.1, 1.3))]
    points = [point | {old: point[new] for old, new in rename.items()} for point in points]

    def values(node: Node, names: Sequence[str], setting: np.ndarray) -> np.ndarray:
        chosen = dict(zip(names, map(complex, setting), strict=True))
        return np.array([value_at(node, point | chosen) for point in points], dtype=complex)

    def slopes(node: Node, names: Sequence[str], setting: np.ndarray) -> np.ndarray:
        steps = 1e-5 * np.eye(len(names))
        rises = [values(node, names, setting + h) - values(node, names, setting - h) for h in steps]
        return np.array(rises).T / 2e-5

    draws = random.Random(0)
    for _ in range(2):
        setting = np.array([draws.uniform(0.5, 1.5) for _ in own])
        target, reach = values(given, own, setting), slopes(given, own, setting)
        if len(points) < MIN_POINTS or not np.isfinite([*target, *reach.flat]).all():
            return False
        if not particular and np.linalg.matrix_rank(reach, rtol=1e-7) != len(fixed):
            return False
        fit = np.ones(len(fixed), dtype=complex)
        for _ in range(25):  # Gauss-Newton: one step is exact when the key is linear in them.
            fitted, jacobian = values(key, fixed, fit), slopes(key, fixed, fit)
            if not np.isfinite([*fitted, *jacobian.flat]).all():
                return False
            step = np.linalg.lstsq(jacobian, target - fitted)[0]
            if np.abs(step).max() < 1e-11:
                break
            fit += step / max(1, np.abs(step).max() / 10)
        if not _agree(list(zip(target, fitted, strict=True)), given):
            return False
    return True


def same_series(given: Node, key: Node, terms: int) -> bool:
    """The output is a sum or a polynomial, and has the Taylor coefficients of `key` so far."""
    import numpy as np

    factors, own = constants(key), symbols(given) - _VARIABLES - symbols(key) - {"..."}
    variables = (symbols(key) - factors) | _VARIABLES
    has_factor = bool(own or constants(given))
    sample(key, given, None)
    if has_factor != bool(factors) or len(own) > 1 or not _is_power_series(given, variables):
        return False
    fixed: Point = {"...": 0j, "Sum": 0j} | dict.fromkeys(factors | own | constants(given), 1.3 + 0j)
    circle = SERIES_RADIUS * np.exp(2j * np.pi * np.arange(SERIES_POINTS) / SERIES_POINTS)

    def coefficients(node: Node) -> np.ndarray:
        values = [value_at(node, fixed | dict.fromkeys(variables, complex(z))) for z in circle]
        return np.fft.fft(np.array(values, dtype=complex))[: SERIES_POINTS // 2] / SERIES_POINTS

    ours, theirs = coefficients(key), coefficients(given)
    shown = np.flatnonzero(np.abs(theirs) > 1e-13)
    if len(shown) < terms:
        return False
    ours, theirs = ours[: shown[-1] + 1], theirs[: shown[-1] + 1]
    return bool(np.allclose(theirs, ours, rtol=max(10 * relative_rounding(given), ZERO), atol=1e-13))


def _is_power_series(node: Node, variables: set[str]) -> bool:
    for part in walk(node):
        if isinstance(part, Call) and not is_call(part, "+", "*", "letters", "neg", "Sum", "O"):
            inner = part.args[1:] if part.name == "^" else part.args
            if any(symbols(arg) & variables for arg in inner):
                return False
    return True
