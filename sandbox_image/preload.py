"""Imports and warms the libraries once, so that no program pays for that."""

import atexit
import gc
import importlib
import io
import multiprocessing.util
import os
import shutil
import sys
import tempfile
from pathlib import Path

from sandbox_image import parallel, seeds

try:
    from sandbox_image import figures
except ImportError:
    import types

    figures = types.SimpleNamespace(install=list, collect=list)

# Those that programs use often. Each one makes every fork a little slower, so seaborn, networkx
# and z3 are left to the programs that want them.
MODULES = (
    "numpy numpy.fft numpy.polynomial sympy sympy.abc sympy.plotting scipy.integrate scipy.linalg "
    "scipy.optimize scipy.special scipy.stats matplotlib.pyplot mpl_toolkits.mplot3d pandas "
    "cmath decimal fractions statistics"
)


def preload(folder: Path) -> None:
    """`folder` holds matplotlib's font cache for as long as this takes."""
    seeds.replace_entropy()
    parallel.adapt()
    with tempfile.TemporaryDirectory(dir=folder) as cache:
        os.environ["MPLCONFIGDIR"] = cache
        # Where pandas finds pyarrow it starts a thread, and a process with threads cannot fork.
        sys.modules["pyarrow"] = None  # type: ignore[assignment]
        for name in MODULES.split():
            importlib.import_module(name)
        _warm_sympy()
        _warm_linear_algebra()
        _warm_matplotlib()
        figures.install()
        del sys.modules["pyarrow"], os.environ["MPLCONFIGDIR"]
    seeds.seed_libraries()

    sys.set_int_max_str_digits(0)
    # The filter refuses chmod and utime, which must not make a plain copy of a file fail.
    vars(shutil).update(copymode=_skip, copystat=_skip)
    # The libraries' exit handlers are for the worker. This one joins a program's children.
    atexit._clear()
    atexit.register(vars(multiprocessing.util)["_exit_function"])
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
