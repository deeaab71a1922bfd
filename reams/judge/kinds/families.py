"""Compares the general solutions of differential equations, and power series."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from reams.judge.kinds.formulas import (
    MIN_POINTS,
    VARIABLES,
    Domain,
    Point,
    agree,
    constants,
    sample,
    value_at,
)
from reams.judge.values.precision import ZERO, relative_rounding
from reams.judge.values.tree import Apply, Node, TooLarge, is_call, size, symbols, walk

# Both evaluate a formula thousands of times, so it must be short.
MAX_NODES = 400
FIT_STEPS = 25
# A fit cannot cross a pole on the real line, so it starts on both sides and off the line.
FIT_STARTS = (1, -2, 1 + 2j)
# Series are compared on a circle of this radius, up to half this many coefficients.
SERIES_RADIUS, SERIES_POINTS = 0.5, 64

Array = Any
Family = Callable[[Array], Array]
"""From a setting of the constants to the function's values at the sample points."""


def same_family(given: Node, key: Node, domain: Domain, particular: bool) -> bool:
    """Each of the output's functions is one of the key's, and it has as many free constants.

    If a particular solution is asked for, it may have fewer.
    """
    _check_size(given)
    fixed = sorted(constants(key))
    variables = symbols(key) - set(fixed)
    rename = dict.fromkeys(VARIABLES - variables, min(variables)) if len(variables) == 1 else {}
    own = sorted(symbols(given) - variables - set(rename))
    if len(own) > len(fixed) + 2 or "y" in own or not (own or particular):
        return False
    points = [point for point, _ in sample(key, given, domain or (0.1, 1.3))]
    points = [point | {old: point[new] for old, new in rename.items()} for point in points]
    theirs, ours = _family(given, own, points), _family(key, fixed, points)
    draws = random.Random(0)
    for _ in range(2):
        setting = np.array([draws.uniform(0.5, 1.5) for _ in own])
        target, reach = theirs(setting), _slopes(theirs, setting)
        if len(points) < MIN_POINTS or not np.isfinite([*target, *reach.flat]).all():
            return False
        if not particular and np.linalg.matrix_rank(reach, rtol=1e-7) != len(fixed):
            return False
        fits = (_fit(ours, np.full(len(fixed), start + 0j), target) for start in FIT_STARTS)
        if not any(agree(list(zip(target, fitted, strict=True)), given) for fitted in fits):
            return False
    return True


def _check_size(given: Node) -> None:
    if size(given) > MAX_NODES:
        raise TooLarge(f"the formula has more than {MAX_NODES} terms")


def _family(node: Node, names: Sequence[str], points: Sequence[Point]) -> Family:
    def values(setting: Array) -> Array:
        chosen: Point = dict(zip(names, map(complex, setting), strict=True))
        return np.array([value_at(node, point | chosen) for point in points], dtype=complex)

    return values


def _slopes(family: Family, setting: Array) -> Array:
    steps = 1e-5 * np.eye(len(setting))
    return np.array([family(setting + h) - family(setting - h) for h in steps]).T / 2e-5


def _fit(family: Family, setting: Array, target: Array) -> Array:
    """The family's nearest function, by Gauss-Newton: one step, if it is linear."""
    for _ in range(FIT_STEPS):
        fitted, slopes = family(setting), _slopes(family, setting)
        if not np.isfinite([*fitted, *slopes.flat]).all():
            break
        step = np.linalg.lstsq(slopes, target - fitted)[0]
        setting = setting + step
        if np.abs(step).max() < 1e-8 * (1 + np.abs(setting).max()):
            break
    return family(setting)


def same_series(given: Node, key: Node, terms: int) -> bool:
    """The output is a sum or a polynomial, and has the Taylor coefficients of `key` so far."""
    _check_size(given)
    variables = (symbols(key) - constants(key)) | VARIABLES
    own = symbols(given) - variables - {"..."}
    if len(own) != len(constants(key)) or not _is_power_series(given, variables):
        return False
    fixed: Point = dict.fromkeys(constants(key) | own, 1.3 + 0j)
    fixed |= {"...": 0j, "Sum": 0j}
    circle = SERIES_RADIUS * np.exp(2j * np.pi * np.arange(SERIES_POINTS) / SERIES_POINTS)

    def coefficients(node: Node) -> Array:
        values = [value_at(node, {**fixed, **dict.fromkeys(variables, complex(z))}) for z in circle]
        return np.fft.fft(np.array(values, dtype=complex))[: SERIES_POINTS // 2] / SERIES_POINTS

    ours, theirs = coefficients(key), coefficients(given)
    shown = np.flatnonzero(np.abs(theirs) > 1e-13)
    if len(shown) < max(terms, 1):
        return False
    allowed = max(10 * relative_rounding(given), ZERO)
    return bool(np.allclose(theirs[: shown[-1] + 1], ours[: shown[-1] + 1], allowed, atol=1e-13))


def _is_power_series(node: Node, variables: set[str]) -> bool:
    for part in walk(node):
        if isinstance(part, Apply) and not is_call(part, "+", "*", "letters", "neg", "Sum", "O"):
            inner = part.args[1:] if part.name == "^" else part.args
            if any(symbols(arg) & variables for arg in inner):
                return False
    return True
