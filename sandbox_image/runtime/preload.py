"""Imports and warms the libraries once, so that no program pays for that."""

import atexit
import gc
import importlib
import io
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from sandbox_image.runtime import renamed, seeds
from sandbox_image.runtime.script import Collect

# A program that imports only these is forked from a small process, at a fraction of the cost.
BASICS = "cmath collections decimal fractions functools itertools math operator random statistics"

# Those that programs use often. Each one makes every fork a little slower, so seaborn, networkx
# and z3 are left to the programs that want them.
LIBRARIES = (
    "numpy numpy.fft numpy.polynomial sympy sympy.abc sympy.plotting scipy.integrate scipy.linalg "
    "scipy.optimize scipy.special scipy.stats matplotlib.pyplot mpl_toolkits.mplot3d pandas"
)

_BASIC = rf"(?:{BASICS.replace(' ', '|')})(?: as \w+)?"
_BASIC_IMPORT = re.compile(
    rf"^ *(?:import {_BASIC}(?:, ?{_BASIC})*|from {_BASIC} import [\w ,*]+)\r?$".encode(), re.M
)


def needs_libraries(source: bytes) -> bool:
    """Chooses the forker, and has no part in confinement: both confine their children alike."""
    return b"import" in _BASIC_IMPORT.sub(b"", source)


def load_basics() -> None:
    seeds.seed_python()
    for name in BASICS.split():
        importlib.import_module(name)
    sys.set_int_max_str_digits(0)
    _freeze()


def load_libraries(folder: Path) -> Collect:
    """Uses `folder` meanwhile. Returns the function that gathers a program's figures."""
    # Where pandas finds pyarrow it starts a thread, and a process with threads cannot fork.
    sys.modules["pyarrow"] = None  # type: ignore[assignment]
    with tempfile.TemporaryDirectory(dir=folder) as font_cache:
        os.environ["MPLCONFIGDIR"] = font_cache
        for name in LIBRARIES.split():
            importlib.import_module(name)
        _warm_sympy()
        _warm_linear_algebra()
        _warm_matplotlib()
        from sandbox_image.runtime import figures, parallel

        figures.install()
    del sys.modules["pyarrow"], os.environ["MPLCONFIGDIR"]
    seeds.seed_libraries()
    renamed.restore()
    # The libraries' exit handlers are for the worker, and not for each program.
    atexit._clear()
    parallel.adapt()
    # The filter refuses chmod and utime, which must not make a plain copy of a file fail.
    vars(shutil).update(copymode=_skip, copystat=_skip)
    _freeze()
    return figures.collect


def _freeze() -> None:
    # A collection in a program would otherwise write to, and so copy, every page of the heap.
    gc.collect()
    gc.freeze()


def _warm_sympy() -> None:
    """SymPy imports much of itself, and fills its dispatch tables, only on first use."""
    import sympy

    x, n = sympy.symbols("x n")
    results = [
        sympy.solve(x**2 - 2, x),
        sympy.solve([x + n - 3, x - n - 1]),
        sympy.solveset(x**2 - 4, x),
        sympy.integrate(x * sympy.exp(x), (x, 0, 1)),
        sympy.limit(sympy.sin(x) / x, x, 0),
        sympy.simplify(sympy.sin(x) ** 2 + sympy.cos(x) ** 2),
        sympy.series(sympy.exp(x), x, 0, 3),
        sympy.summation(n, (n, 1, x)),
        sympy.Matrix([[1, 2], [3, 4]]).eigenvals(),
        sympy.sympify("sqrt(2)").evalf(),
        sympy.lambdify(x, x**2)(1),
    ]
    for show in (str, sympy.pretty, sympy.latex):
        show(results)


def _warm_linear_algebra() -> None:
    """Each OpenBLAS maps a large buffer on first use, and aborts if a memory limit refuses it."""
    import numpy
    import scipy.linalg

    square = numpy.eye(200)
    scipy.linalg.inv(square @ square + numpy.tri(200))
    scipy.linalg.blas.dgemm(1.0, square, square)
    str(numpy.linalg.solve(square, square))


def _warm_matplotlib() -> None:
    from matplotlib import font_manager, pyplot

    pyplot.figure(figsize=(2, 2)).add_subplot().plot([0, 1])
    pyplot.savefig(io.BytesIO(), format="png")
    pyplot.close("all")
    # An open font file would have one read position for all programs.
    vars(font_manager)["_get_font"].cache_clear()


def _skip(*arguments: object, **keywords: object) -> None:
    pass
