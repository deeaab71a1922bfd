"""Run the programs that Drori et al. (2022) published from Codex, with no model.

They ran them in a notebook, so each is run twice: as a plain script, like any model's program
here, and as a notebook's cell (docs/replay.md).
"""

import ast
import warnings
from collections.abc import Callable, Mapping, Sequence

from reams.errors import InputError
from reams.method import Attempt, Method, Outcome, Steps, Tools
from reams.problems.problem import Problem

# What a notebook's earlier cells have usually imported, by the name that each import binds.
USUAL_IMPORTS = {
    "math": "import math",
    "random": "import random",
    "itertools": "import itertools",
    "numpy": "import numpy",
    "np": "import numpy as np",
    "scipy": "import scipy",
    "sympy": "import sympy",
    "sp": "import sympy as sp",
    "sym": "import sympy as sym",
    "plt": "import matplotlib.pyplot as plt",
    "pd": "import pandas as pd",
    "sns": "import seaborn as sns",
    "nx": "import networkx as nx",
}
# A notebook also shows the handles that plotting calls return, and no reader takes them for
# the answer.
SHOW_LAST = """\
_shown = _last[0] if isinstance(_last, list) and _last else _last
if _last is not None and not type(_shown).__module__.startswith(
    ("matplotlib", "mpl_toolkits", "sympy.plotting")
):
    print(repr(_last))
"""


def replay_methods(programs: Mapping[str, str]) -> tuple[Method, Method]:
    """The two replays of `programs`, which maps a problem's id to its published source."""

    def replay(name: str, prepare: Callable[[str], str]) -> Method:
        def run(problems: Sequence[Problem], tools: Tools) -> Steps:
            if unknown := [problem.id for problem in problems if problem.id not in programs]:
                raise InputError(
                    f"{name} has no published program for {unknown[0]!r}. "
                    "It runs only on the mathq problems."
                )
            sources = [prepare(programs[problem.id]) for problem in problems]
            executions = tools.sandbox.run(sources)
            for problem, source, execution in zip(problems, sources, executions, strict=True):
                yield Attempt(problem, 0, program=source, execution=execution)
                yield Outcome(problem, 0)

        return Method(name, run, roles=())

    return replay("codex-replay", str), replay("codex-replay-notebook", as_notebook_cell)


def as_notebook_cell(source: str) -> str:
    """A script that does what `source` does in a notebook.

    The usual imports are present, `%` and `!` lines are dropped, and the value of a last
    expression is shown. A program that needs none of this is returned as it is.
    """
    tree = _parse(source)
    if tree is None:
        lines = source.split("\n")
        stripped = "\n".join(line for line in lines if not line.startswith(("%", "!")))
        if (tree := _parse(stripped)) is None:
            return source
        source = stripped

    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr) and not _shows_nothing(last.value):
        # The parser counts columns in bytes.
        encoded = source.encode().splitlines(keepends=True)
        line = encoded[last.lineno - 1]
        encoded[last.lineno - 1] = line[: last.col_offset] + b"_last = " + line[last.col_offset :]
        if not source.rstrip().endswith(";"):
            source = b"".join(encoded).decode().rstrip() + "\n" + SHOW_LAST

    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    imported = {
        alias.asname or alias.name.partition(".")[0]
        for node in tree.body
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    imports = [line for name, line in USUAL_IMPORTS.items() if name in used - imported]
    return "\n".join([*imports, source])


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
