"""Small calls to Linux, most of which the standard library does not wrap."""

import ctypes
import os
import resource
import signal
import struct

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long

_PR_SET_PDEATHSIG = 1
_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522
_CAP_DAC_READ_SEARCH = 1 << 2


def syscall(number: int, *arguments: int | bytes) -> int:
    words = [ctypes.c_long(a) if isinstance(a, int) else a for a in (number, *arguments)]
    return _checked(libc.syscall(*words))


def die_with(parent: int, how: signal.Signals) -> None:
    _prctl(_PR_SET_PDEATHSIG, how)
    if os.getppid() != parent:
        os._exit(0)


def adopt_orphans() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def set_inspectable(inspectable: bool) -> None:
    """Whether others of this user may open this process's memory and files through /proc."""
    _prctl(_PR_SET_DUMPABLE, inspectable)


def drop_privileges(keep_reading: bool) -> None:
    """Give up every capability for good, but root's right to read if `keep_reading`.

    Root needs that one for an interpreter in another user's home. Landlock still bounds it.
    """
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0))
    held = ctypes.create_string_buffer(24)
    _checked(libc.capget(header, held))
    kept = struct.unpack_from("I", held.raw)[0] & (_CAP_DAC_READ_SEARCH if keep_reading else 0)
    _checked(libc.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)))


def cap(kind: int, value: int) -> None:
    """Set a resource limit for good, or keep the lower one that is already there."""
    if (hard := resource.getrlimit(kind)[1]) != resource.RLIM_INFINITY:
        value = min(value, hard)
    resource.setrlimit(kind, (value, value))


def _prctl(option: int, value: int) -> None:
    zero = ctypes.c_ulong(0)
    _checked(libc.prctl(option, ctypes.c_ulong(value), zero, zero, zero))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
