"""Answers that are checked by what they do: factors, eigenvectors, lines, and stated properties."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import permutations
from typing import Any

import numpy as np

from reams.judge.kinds.formulas import value_at
from reams.judge.values import shapes
from reams.judge.values.evaluate import number_of
from reams.judge.values.precision import decimals
from reams.judge.values.tree import Apply, Node, Num, Seq, Sym, TooLarge, Unreadable, symbols

MAX_SIZE = 50
MAX_POWER = 1000

Array = np.ndarray


def array(node: Node) -> Array | None:
    """A printed number, vector or matrix."""
    if rows := shapes.matrix(node):
        if max(len(rows), len(rows[0])) > MAX_SIZE:
            raise TooLarge(f"a matrix has more than {MAX_SIZE} rows or columns")
        flat = shapes.numbers(tuple(entry for row in rows for entry in row))
        if len(rows[0]) > 1:
            return None if flat is None else np.array(flat).reshape(len(rows), -1)
    value = shapes.scalar(node)
    flat = shapes.numbers(shapes.vector(node) if value is None else (value,))
    return None if flat is None else np.array(flat if value is None else flat[0])


def slack(*nodes: Node) -> float:
    """The relative error that the printed digits allow, after a few products."""
    places = [n.place for node in nodes for n in decimals(node) if n.place is not None]
    finest = min(places, default=0)
    return max(3 * 10.0**finest, 1e-7) if finest <= -2 else 1e-9


def _close(a: Any, b: Any, allowed: float) -> bool:
    a, b = np.asarray(a), np.asarray(b)
    if a.shape != b.shape and a.ndim and b.ndim:
        return False
    return bool(np.abs(a - b).max() <= allowed * max(1.0, np.abs(b).max()))


def parallel(given: Node, key: Node) -> bool:
    x, k = array(given), array(key)
    return x is not None and k is not None and _parallel(x, k, slack(given))


def _parallel(x: Array, k: Array, allowed: float) -> bool:
    if x.shape != k.shape or not 1e-9 < np.abs(x).max() < 1e100:
        return False
    x, k = x / np.linalg.norm(x), k / np.linalg.norm(k)
    return _close(x, k * np.vdot(k, x), allowed)


def same_line(given: Node, key: Node) -> bool:
    traces = []
    for node in (given, key):
        entries, names = shapes.vector(node) or (), symbols(node)
        points = [
            [value_at(e, dict.fromkeys(names, t + 0j)) for e in entries] for t in (0, 1, -2.5)
        ]
        if len(names) != 1 or not entries:
            return False
        traces.append(np.array(points, dtype=complex))
    (a, b, c), (origin, other, _) = traces
    along, allowed = other - origin, slack(given)
    if not _parallel(b - a, along, allowed) or not _close(c, a - 2.5 * (b - a), allowed):
        return False
    return _close(a, origin, allowed) or _parallel(a - origin, along, allowed)


def are_eigenpairs(pairs: Sequence[Node], of: Node) -> bool:
    """Each of `pairs` is an eigenvalue with its vector."""
    a, allowed = array(of), slack(*pairs)
    read = [[array(item) for item in shapes.items(pair) or ()] for pair in pairs]
    assert a is not None
    vectors = []
    for value, vector in read:
        if value is None or vector is None or vector.shape != a.shape[:1] or not vector.any():
            return False
        vectors.append(vector / np.linalg.norm(vector))
        if not _close(a @ vectors[-1], value * vectors[-1], allowed * max(1, np.abs(a).max())):
            return False
    # A repeated eigenvalue may have fewer independent vectors than the matrix has rows.
    independent = np.linalg.matrix_rank(np.linalg.eig(a)[1], tol=1e-6)
    return bool(vectors) and np.linalg.matrix_rank(np.array(vectors), tol=1e-3) >= independent


def are_factors(form: str, factors: Sequence[Node], of: Node) -> bool:
    """Whether some of the printed arrays, in the roles that their form gives them, make `of`."""
    a, allowed = array(of), slack(*factors)
    arrays = [found for found in map(array, factors) if found is not None and found.ndim]
    assert a is not None
    if form in ("diagonal", "svd"):
        arrays = [np.diag(found) if found.ndim == 1 else found for found in arrays]
    if form == "lu":
        arrays += _swaps(factors, len(a))
    check, counts = _FORMS[form]
    for chosen in (c for count in counts for c in permutations(arrays, count)):
        try:
            if all(factor.ndim == 2 for factor in chosen) and check(a, allowed, *chosen):
                return True
        except ValueError:  # Their shapes do not fit these roles.
            continue
    return False


def _swaps(factors: Sequence[Node], size: int) -> list[Array]:
    """SymPy gives its pivoting as a list of the rows to swap."""
    order, swaps = list(range(size)), array(factors[-1]) if factors else None
    if swaps is None or swaps.shape[-1:] != (2,) or not np.isin(swaps, order).all():
        return []
    for i, j in swaps.real.astype(int).reshape(-1, 2):
        order[i], order[j] = order[j], order[i]
    return [np.eye(size)[order]]


def _is_lu(a: Array, allowed: float, lower: Array, upper: Array, p: Array | None = None) -> bool:
    if p is None:
        # SciPy can fold the permutation into L.
        lengths = [len(np.trim_zeros(np.abs(row) > allowed, "b")) for row in lower]
        p = np.eye(len(lower))[np.argsort(lengths, kind="stable")].T
        lower = p.T @ lower
    is_permutation = np.isin(p, (0, 1)).all() and _is_orthonormal(p, allowed)
    shaped = _close(lower, np.tril(lower), allowed) and _close(upper, np.triu(upper), allowed)
    products = (p @ lower @ upper, p.T @ lower @ upper)
    return bool(is_permutation) and shaped and any(_close(x, a, 3 * allowed) for x in products)


def _is_orthonormal(q: Array, allowed: float) -> bool:
    return _close(q.conj().T @ q, np.eye(q.shape[1]), allowed)


def _is_qr(a: Array, allowed: float, q: Array, r: Array) -> bool:
    shaped = _is_orthonormal(q, allowed) and _close(r, np.triu(r), allowed)
    return shaped and _close(q @ r, a, allowed)


def _is_diagonalization(a: Array, allowed: float, p: Array, d: Array) -> bool:
    if p.shape != a.shape or not np.abs(p).max(axis=0).all():
        return False
    p = p / np.linalg.norm(p, axis=0)
    shaped = _close(d, np.diag(np.diag(d)), allowed) and np.linalg.cond(p) < 1e4
    return shaped and _close(a @ p, p @ d, allowed * max(1, np.abs(a).max()))


def _is_svd(a: Array, allowed: float, u: Array, s: Array, v: Array) -> bool:
    rank = min(s.shape)
    if not _close(s[:rank, :rank], np.diag(np.abs(np.diag(s))), allowed):
        return False
    return _is_orthonormal(u, allowed) and any(
        _is_orthonormal(right.T, allowed)
        and _close(u[:, :rank] @ s[:rank, :rank] @ right[:rank], a, allowed)
        for right in (v, v.conj().T)
        if right.shape[1] == a.shape[1]
    )


_FORMS: dict[str, tuple[Callable[..., bool], tuple[int, ...]]] = {
    "lu": (_is_lu, (2, 3)),
    "qr": (_is_qr, (2,)),
    "diagonal": (_is_diagonalization, (2,)),
    "svd": (_is_svd, (3,)),
}


def holds(condition: Node, unknowns: Mapping[str, Node]) -> bool:
    arrays = {name: array(node) for name, node in unknowns.items()}
    if any(value is None for value in arrays.values()):
        return False
    try:
        with np.errstate(all="ignore"):
            return bool(_value(condition, arrays, min(slack(*unknowns.values()), 1e-3)))
    except Unreadable:
        raise
    except (ValueError, IndexError, TypeError, OverflowError):  # The shapes do not fit.
        return False


def _value(node: Node, arrays: Mapping[str, Any], allowed: float) -> Any:
    match node:
        case Sym(name) if name in arrays:
            return arrays[name]
        case Num() | Sym() if (number := number_of(node)) is not None:
            return complex(number)
        case Seq() if (literal := array(node)) is not None:
            return literal
        case Apply(name, args) if name in _COMPARISONS or name in _FUNCTIONS or name == "rank":
            values = [_value(arg, arrays, allowed) for arg in args]
            if name == "rank":
                return np.linalg.matrix_rank(values[0], rtol=allowed)
            if name in _FUNCTIONS:
                return _FUNCTIONS[name](*values)
            return _COMPARISONS[name](*values, _close(values[0], values[1], allowed))
        case Sym(name) | Apply(name, _):
            raise Unreadable(f"{name} is not known in a condition")
    raise Unreadable("a condition holds something that is no number or matrix")


def _times(a: Any, b: Any) -> Any:
    return a @ b if np.ndim(a) and np.ndim(b) else a * b


def _power(base: Any, exponent: complex) -> Any:
    if abs(exponent) > MAX_POWER:
        raise Unreadable(f"a power is past {MAX_POWER}")
    return np.linalg.matrix_power(base, int(exponent.real)) if np.ndim(base) else base**exponent


_COMPARISONS: dict[str, Callable[..., Any]] = {
    "=": lambda a, b, close: close,
    "!=": lambda a, b, close: not close,
    "<": lambda a, b, close: not close and np.all(np.real(a) < np.real(b)),
    ">": lambda a, b, close: not close and np.all(np.real(a) > np.real(b)),
    "<=": lambda a, b, close: close or np.all(np.real(a) < np.real(b)),
    ">=": lambda a, b, close: close or np.all(np.real(a) > np.real(b)),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("*", "letters"), lambda *factors: reduce(_times, factors)),
    **{name: getattr(np.linalg, name) for name in ("det", "inv", "norm")},
    **{name: getattr(np, name) for name in ("trace", "transpose", "abs", "sqrt")},
    **{"^": _power, "neg": operator.neg, "reciprocal": lambda x: 1 / x},
    "+": lambda *terms: reduce(operator.add, terms),
    "And": lambda *parts: all(parts),
    "rows": lambda a: a.shape[0],
    "columns": lambda a: a.shape[1],
    "entry": lambda a, i, j: a[int(i.real) - 1, int(j.real) - 1],
    "eye": lambda n: np.eye(min(int(n.real), MAX_SIZE + 1)),
    "min_eigenvalue": lambda a: np.linalg.eigvals(a).real.min(),
    "max_eigenvalue": lambda a: np.linalg.eigvals(a).real.max(),
}
