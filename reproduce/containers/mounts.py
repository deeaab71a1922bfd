"""What the runner sees of the host's files, and as which user.

Every path is mounted where it lies on the host, so a profile's paths and the runner's messages
mean the same on both sides.
"""

import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath

from docker.types import Mount

from reproduce.containers.container import NOBODY


@dataclass(frozen=True)
class User:
    uid: int
    gid: int
    groups: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"{self.uid}:{self.gid}"


def is_root() -> bool:
    return sys.platform != "win32" and os.getuid() == 0


def unprivileged_user() -> User:
    """The caller, unless that is root."""
    if sys.platform == "win32" or is_root():
        return User(NOBODY, NOBODY)
    return User(os.getuid(), os.getgid(), tuple(os.getgroups()))


def inside(path: PurePath) -> str:
    r"""A path in the container. Windows' C:\models becomes /C/models."""
    drive = [part for part in path.drive.replace(":", "").split("\\") if part]
    return "/" + "/".join([*drive, *path.parts[1:]])


def read_only_mounts(paths: Iterable[Path], staging: Path) -> list[Mount]:
    """The paths, and each file that a link in them leads to, and nothing beside those.

    What only root may read is copied to `staging` first, since the runner is not root.
    """
    wanted = dict.fromkeys(found for path in paths for found in _with_link_targets(path))
    mounts = []
    for number, path in enumerate(wanted):
        source = path.resolve()
        if is_root() and not all(map(_is_public, _tree(source))):
            source = _public_copy(source, staging / str(number))
        mounts.append(Mount(inside(path), str(source), "bind", read_only=True))
    return mounts


@contextmanager
def lent_to(user: User, folder: Path) -> Iterator[None]:
    """Let `user` write in root's folder, and then give all that is in it back to root."""
    if not is_root():
        yield
        return
    try:
        _change_owner(folder, user.uid, user.gid)
        yield
    finally:
        _change_owner(folder, os.getuid(), os.getgid())


def _with_link_targets(path: Path) -> Iterator[Path]:
    """A model from the hub is a folder of links to ../../blobs."""
    yield path
    for link in _tree(path):
        if link != path and link.is_symlink() and link.exists():
            # Windows reports a link's target in its long-path form.
            named = str(link.readlink()).removeprefix("\\\\?\\")
            target = Path(os.path.normpath(link.parent / named))
            if not target.is_relative_to(path):
                yield target


def _tree(path: Path) -> list[Path]:
    """The path and all below it. Links below it are not followed."""
    return [path, *path.rglob("*")]


def _is_public(path: Path) -> bool:
    mode = path.lstat().st_mode
    needed = stat.S_IROTH | (stat.S_IXOTH if stat.S_ISDIR(mode) else 0)
    return mode & needed == needed


def _public_copy(source: Path, copy: Path) -> Path:
    if source.is_dir():
        shutil.copytree(source, copy, symlinks=True)
    else:
        shutil.copyfile(source, copy)
    for path in _tree(copy):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() else 0o644)
    return copy


def _change_owner(folder: Path, uid: int, gid: int) -> None:
    for path in _tree(folder):
        os.chown(path, uid, gid, follow_symlinks=False)
