"""What of the machine a program may read: the interpreter, its libraries, and nothing else."""

import importlib.metadata
import importlib.util
import os
import re
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

LIBRARIES = ("numpy", "sympy", "scipy", "matplotlib", "pandas", "seaborn", "networkx", "z3")
# The other modules of requirements.txt.
_WITH_THEM = (
    "PIL contourpy cycler dateutil fontTools isympy kiwisolver mpl_toolkits mpmath packaging "
    "pylab pyparsing tzdata"
)

_SYSTEM = (
    "/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/local/lib /usr/share/zoneinfo "
    "/usr/share/matplotlib /etc/ld.so.cache"
)
DEVICES = tuple(Path("/dev", name) for name in ("null", "zero", "random", "urandom"))


def readable() -> list[Path]:
    """Not all of sys.path: a checkout on it holds the answer key, and the user's own files."""
    paths = [*_SYSTEM.split(), sys.executable, f"{sys.prefix}/pyvenv.cfg"]
    paths += [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", f"{sys.base_prefix}/lib64"]
    paths += [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    # Module systems on clusters keep each library in a place of its own.
    paths += [
        entry
        for entry in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
        if Path(entry).is_absolute() and Path(entry).name in ("lib", "lib64")
    ]
    for name in LIBRARIES:
        if (spec := importlib.util.find_spec(name)) and spec.origin:
            paths += [str(p.parents[1]) for p in (Path(spec.origin), Path(spec.origin).resolve())]
    return [Path(path) for path in dict.fromkeys(paths) if os.access(path, os.R_OK)]


def importable() -> list[str]:
    """The image's modules, and those that this machine's versions of them need besides."""
    modules = {*LIBRARIES, *_WITH_THEM.split()}
    # Such as six for an older dateutil, and pytz for an older pandas.
    for distribution in (*LIBRARIES, "python-dateutil"):
        with suppress(importlib.metadata.PackageNotFoundError):
            needs = [n for n in importlib.metadata.requires(distribution) or [] if "extra" not in n]
            modules |= {re.split(r"[^\w-]", need)[0].replace("-", "_") for need in needs}
    return sorted(modules)


def hidden(roots: Iterable[Path], named: Iterable[Path]) -> list[Path]:
    """What stays unreadable within `roots`: the named paths, and any installed copy of the kit."""
    paths = list(named)
    for root in roots:
        paths += [root / "reams", *root.glob("python3*/*-packages/reams")]
    return sorted({path.resolve() for path in paths if os.access(path, os.F_OK)})
