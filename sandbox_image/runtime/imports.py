"""Lets a program on the host import only what it would find in the sandbox's image.

This keeps verdicts the same in both isolations, and is no part of confinement. It binds the
libraries too: SymPy and pandas behave differently when they find gmpy2 or pyarrow.
"""

import os
import sys
from collections.abc import Collection, Sequence
from importlib.machinery import BuiltinImporter, FrozenImporter, ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType


def allow_only(modules: Collection[str]) -> None:
    """The standard library stays, and so do folders that are put on the import path later."""
    standard = Path(os.__file__).parent
    installed = {e for e in sys.path if Path(e) != standard and Path(e).name != "lib-dynload"}

    class Finder(PathFinder):
        @classmethod
        def find_spec(
            cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
        ) -> ModuleSpec | None:
            if path is None and name not in modules:
                path = [entry for entry in sys.path if entry not in installed]
            return super().find_spec(name, path, target)

    # Editable installs and setuptools bring finders of their own.
    sys.meta_path[:] = [BuiltinImporter, FrozenImporter, Finder]
