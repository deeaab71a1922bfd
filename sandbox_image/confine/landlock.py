"""Landlock, which decides what files a program can open. Works from ABI 1 (Linux 5.13) on."""

import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sandbox_image.confine import kernel

# These numbers are the same on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_CHAR, _MAKE_SOCKET, _MAKE_BLOCK, _TRUNCATE = 1 << 6, 1 << 9, 1 << 11, 1 << 14
_ON_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_WRITE = ~(_EXECUTE | _MAKE_CHAR | _MAKE_SOCKET | _MAKE_BLOCK)

# From this ABI on, signals and abstract sockets stop at the edge of the program.
SCOPED_ABI = 6


def abi() -> int:
    """The kernel's version of Landlock, or 0 if it has none."""
    try:
        return kernel.syscall(_CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def ruleset(
    version: int, readable: Iterable[Path], hidden: list[Path], writable: Iterable[Path]
) -> int:
    """A descriptor for `restrict`. It can be used for any number of programs."""
    known = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)) - 1
    tcp = 0b11 if version >= 4 else 0
    scopes = 0b11 if version >= SCOPED_ABI else 0
    rules = kernel.syscall(_CREATE_RULESET, struct.pack("QQQ", known, tcp, scopes), 24, 0)
    for root in readable:
        for path, rights in _around(root.resolve(), hidden):
            # An entry that is gone, or closed to this user, needs no rule.
            with suppress(FileNotFoundError, PermissionError):
                _allow(rules, path, rights & known)
    for path in writable:
        _allow(rules, path, _WRITE & known)
    return rules


def restrict(rules: int) -> None:
    kernel.syscall(_RESTRICT_SELF, rules, 0)


def _around(path: Path, hidden: list[Path]) -> Iterator[tuple[Path, int]]:
    """Landlock can only allow, so a folder that holds something hidden is allowed piecemeal."""
    if path in hidden:
        return
    within = [secret for secret in hidden if secret.is_relative_to(path)]
    if not within:
        yield path, _READ
        return
    yield path, _READ_DIR
    for entry in path.iterdir():
        if not entry.is_symlink():
            yield from _around(entry, within)


def _allow(rules: int, path: Path, rights: int) -> None:
    target = os.open(path, os.O_PATH)
    try:
        rights &= -1 if path.is_dir() else _ON_FILES
        kernel.syscall(_ADD_RULE, rules, 1, struct.pack("=Qi", rights, target), 0)
    finally:
        os.close(target)
