"""Run the programs that Drori et al. (2022) published from Codex, with no model.

They ran them in a notebook, so each is run twice: as a plain script, like any model's program
here, and as a notebook's cell (docs/replay.md).
"""

import ast
import builtins
import warnings
from collections.abc import Callable, Sequence
from functools import partial

from reams.methods.algorithm1 import submit
from reams.methods.interface import AttemptsAndOutcomes, Method, Tools
from reams.methods.programs import run_programs
from reams.problem import Problem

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


def replay(
    prepare: Callable[[str], str], problems: Sequence[Problem], tools: Tools
) -> AttemptsAndOutcomes:
    programs = {problem: prepare(tools.published_program(problem)) for problem in problems}
    return submit(run_programs(programs, tools))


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


def _replaying(name: str, prepare: Callable[[str], str], how: str) -> Method:
    summary = f"Codex's programs, published because they worked, run as {how}."
    run = partial(replay, prepare)
    return Method(name, run, roles=(), shard_by="problem", replays=True, summary=summary)


AS_SCRIPT = _replaying("codex-replay", str, "scripts")
AS_NOTEBOOK = _replaying("codex-replay-notebook", as_notebook_cell, "notebook cells")
