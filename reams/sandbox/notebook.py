"""Turns a notebook's cell into a script that shows the same."""

import ast
import builtins
import warnings

# What a notebook's earlier cells have usually imported, by the name that each import binds.
USUAL_IMPORTS = {
    "math": "import math",
    "random": "import random",
    "itertools": "import itertools",
    "numpy": "import numpy",
    "np": "import numpy as np",
    "scipy": "import scipy",
    "stats": "from scipy import stats",
    "sympy": "import sympy",
    "sp": "import sympy as sp",
    "sym": "import sympy as sym",
    "plt": "import matplotlib.pyplot as plt",
    "pd": "import pandas as pd",
    "sns": "import seaborn as sns",
    "nx": "import networkx as nx",
}
MAGICS = ("%", "!", "get_ipython()")
# A notebook also shows the handles that plotting calls return, and no reader takes them for
# the answer.
SHOW_LAST = """\
_shown = _last[0] if isinstance(_last, list) and _last else _last
if _last is not None and not type(_shown).__module__.startswith(
    ("matplotlib", "mpl_toolkits", "sympy.plotting")
):
    print(repr(_last))
"""


def as_notebook_cell(source: str) -> str:
    """A script that does what `source` does in a notebook.

    The usual imports are present, IPython's own commands are dropped, and the value of a last
    expression is shown. A program that needs none of this is returned as it is.
    """
    if _parse(source) is None or "get_ipython()" in source:
        source = "\n".join(line for line in source.split("\n") if not line.startswith(MAGICS))
    if (tree := _parse(source)) is None:
        return source

    last = tree.body[-1] if tree.body else None
    is_shown = isinstance(last, ast.Expr) and not _shows_nothing(last.value)
    if last and is_shown and not source.rstrip().endswith(";"):
        # The parser counts columns in bytes.
        lines = source.encode().splitlines(keepends=True)
        line = lines[last.lineno - 1]
        lines[last.lineno - 1] = line[: last.col_offset] + b"_last = " + line[last.col_offset :]
        source = b"".join(lines).decode().rstrip() + "\n" + SHOW_LAST

    unbound, has_star = _unbound_names(tree)
    imports = [line for name, line in USUAL_IMPORTS.items() if name in unbound]
    if unbound - USUAL_IMPORTS.keys() and not has_star:
        imports.insert(0, "from sympy import *")
    return "\n".join([*imports, source])


def _unbound_names(tree: ast.Module) -> tuple[set[str], bool]:
    """The names that a program uses and nowhere binds, and whether it imports `*`."""
    used, bound = set(), {*vars(builtins), "__file__"}
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Load()):
                used.add(name)
            case ast.alias(name, alias):
                bound.add(alias or name.partition(".")[0])
            case ast.Name(name) | ast.arg(name) | ast.FunctionDef(name) | ast.ClassDef(name):
                bound.add(name)
    return used - bound, "*" in bound


def _parse(source: str) -> ast.Module | None:
    with warnings.catch_warnings():
        # Docstrings that quote LaTeX are full of invalid escapes.
        warnings.simplefilter("ignore")
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError):
            return None


def _shows_nothing(value: ast.expr) -> bool:
    return isinstance(value, ast.Call) and ast.unparse(value.func) in ("print", "plt.show")
