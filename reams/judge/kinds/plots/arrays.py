"""A formula as a NumPy function, for judging plots."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reams.base.errors import InputError
from reams.judge.reading.parser import parse
from reams.judge.values.tree import Apply, Node, Num, Sym, TooLarge, Unreadable

_CONSTANTS = {"pi": math.pi, "E": math.e, "e": math.e, "oo": math.inf}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp")},
    **{name: getattr(np, name) for name in ("log", "log10", "log2", "sqrt", "cbrt", "abs", "sign")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "atan2", "floor")},
    **dict.fromkeys(("*", "letters"), lambda *factors: reduce(np.multiply, factors)),
    **{"^": np.power, "neg": np.negative, "reciprocal": np.reciprocal, "ceiling": np.ceil},
    "+": lambda *terms: reduce(np.add, terms),
    "=": lambda left, right: left - right,
    "Max": lambda *args: reduce(np.maximum, args),
    "Min": lambda *args: reduce(np.minimum, args),
    "cot": lambda x: 1 / np.tan(x),
    "sec": lambda x: 1 / np.cos(x),
    "csc": lambda x: 1 / np.sin(x),
    "Heaviside": lambda x: np.heaviside(x, 0.5),
}


def function_of(text: str, variables: Sequence[str]) -> Callable[..., NDArray[np.float64]]:
    """A real function, nan outside its domain. An equation gives its left side minus its right."""

    def function(*values: Any) -> NDArray[np.float64]:
        arrays = [np.asarray(value, dtype=float) for value in values]
        with np.errstate(all="ignore"):
            result = _value(tree, _CONSTANTS | dict(zip(variables, arrays, strict=True)))
        zeros = np.zeros(np.broadcast_shapes(*(array.shape for array in arrays)))
        return np.asarray(result + zeros, dtype=float)

    try:
        tree = parse(text)
        function(*[1.0] * len(variables))
    except (Unreadable, TooLarge, TypeError, OverflowError) as error:
        of = ", ".join(variables) or "no variable"
        raise InputError(f"Cannot read {text!r} as a formula in {of}: {error}.") from error
    return function


def _value(node: Node, point: Mapping[str, Any]) -> Any:
    match node:
        case Num(value):
            return np.float64(value)
        case Sym(name) if name in point:
            return point[name]
        case Apply(name, args) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*(_value(arg, point) for arg in args))
        case Sym(name) | Apply(name, _):
            raise Unreadable(f"{name} is not known")
    raise Unreadable("it is not a single value")
