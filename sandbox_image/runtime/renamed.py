"""Names that NumPy and SciPy had when the models were trained, and have since removed.

A program that uses one was right in the paper's day, so its crash would be a fault of ours.
"""

import importlib
import math

# By module: each old name, and today's for the same thing.
_RENAMED = {
    "numpy": {
        "trapz": "trapezoid",
        "product": "prod",
        "cumproduct": "cumprod",
        "round_": "round",
        "alltrue": "all",
        "sometrue": "any",
        "row_stack": "vstack",
        "mat": "asmatrix",
        "float_": "float64",
        "complex_": "complex128",
        "Inf": "inf",
        "Infinity": "inf",
        "infty": "inf",
        "PINF": "inf",
        "NaN": "nan",
    },
    "scipy.integrate": {
        "simps": "simpson",
        "trapz": "trapezoid",
        "cumtrapz": "cumulative_trapezoid",
    },
}


def restore() -> None:
    for name, renamed in _RENAMED.items():
        module = importlib.import_module(name)
        vars(module).update({old: getattr(module, new) for old, new in renamed.items()})
    vars(importlib.import_module("numpy")).update(math=math, NINF=-math.inf)
