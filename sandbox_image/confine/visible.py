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
_INSTALL_FOLDERS = ("site-packages", "dist-packages")
_SHARED_OBJECT = re.compile(r"\.so(\.\d+)*$")
DEVICES = tuple(Path("/dev", name) for name in ("null", "zero", "random", "urandom"))


def readable() -> list[Path]:
    """Not all of sys.path: a checkout on it holds the answer key, and the user's own files."""
    names = [*_SYSTEM.split(), sys.executable, f"{sys.prefix}/pyvenv.cfg"]
    names += [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", f"{sys.base_prefix}/lib64"]
    names += [entry for entry in sys.path if entry.endswith(_INSTALL_FOLDERS)]
    # An environment may be made of links into the packages' own install folders.
    for spec in filter(None, map(importlib.util.find_spec, importable())):
        parents = map(str, Path(spec.origin or "").resolve().parents)
        names += [parent for parent in parents if parent.endswith(_INSTALL_FOLDERS)]
    paths = [Path(name) for name in names]
    # Module systems on clusters keep each library in a place of its own, and so may the user.
    for folder in map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)):
        if folder.is_absolute() and folder.name in ("lib", "lib64") and folder not in paths:
            found = [*folder.glob("*.so*"), *folder.glob("*/*.so*")]
            paths += [file for file in found if _SHARED_OBJECT.search(file.name) and file.is_file()]
    return [path for path in dict.fromkeys(paths) if os.access(path, os.R_OK)]


def gather(links: Path) -> list[Path]:
    """Link each library that was installed among other files, as by `pip install --target .`.

    Programs import it from `links`, so they need not see its folder. Returns what they must read.
    """
    strays: list[Path] = []
    for spec in filter(None, map(importlib.util.find_spec, importable())):
        # With uv's links, the package's real folder is that of its real __init__.py.
        file = Path(spec.origin).resolve() if spec.origin else None
        places = [file.parent if file.stem == "__init__" else file] if file else []
        for place in places or map(Path, spec.submodule_search_locations or ()):
            if not place.parent.name.endswith(_INSTALL_FOLDERS):
                strays += [place, *place.parent.glob("*.libs"), *place.parent.glob("*.dist-info")]
    links.mkdir()
    for stray in strays:
        with suppress(FileExistsError):
            (links / stray.name).symlink_to(stray.resolve())
    return [links, *(link.resolve() for link in links.iterdir())]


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
