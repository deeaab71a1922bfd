"""The seccomp filter: a list of what a program may ask of the kernel. All else fails."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
import termios
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from sandbox_image.confine import kernel, syscalls

MACHINE = os.uname().machine

ALLOW, NOTIFY, KILL, ERRNO = 0x7FFF0000, 0x7FC00000, 0x80000000, 0x00050000
REFUSE = ERRNO | errno.EPERM
# The C library falls back on an older call when it is told that a newer one does not exist.
UNKNOWN = ERRNO | errno.ENOSYS

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1

# CLONE_PTRACE, CLONE_PARENT and every CLONE_NEW*.
_ESCAPING_CLONES = 0x00002000 | 0x00008000 | 0x7E020000
_CLONE_THREAD = 0x00010000
_SHARED_ANONYMOUS = 0x01 | 0x20
_TCGETS2 = 0x802C542A

SIGNALS = ("kill", "tkill", "tgkill")

Instruction = tuple[int, int, int, int]
Rule = tuple[Instruction, ...]


def rules(budgeted: int, signal: Rule) -> dict[str, Rule]:
    """The calls that need a rule, given what to do with budgeted calls and signals."""
    # Before its ABI 3, Landlock lets a file be truncated through an open that is not for writing.
    access = os.O_TRUNC | os.O_ACCMODE
    truncating = (os.O_TRUNC | os.O_RDONLY, os.O_TRUNC | os.O_ACCMODE)
    # Not the commands that lock shared files, or that have signals sent to another process.
    commands = (fcntl.F_DUPFD, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL)
    requests = (termios.TCGETS, _TCGETS2, termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO)
    # Landlock does not guard a file's mode, owner or times, and a process that leaves its group
    # would escape the kill at the end.
    refused = (
        "socket setsid setpgid seccomp truncate link linkat utimensat "
        "chmod fchmod fchmodat chown fchown lchown fchownat"
    )
    return {
        "open": _when(1, truncating, REFUSE, ALLOW, mask=access),
        "openat": _when(2, truncating, REFUSE, ALLOW, mask=access),
        "fcntl": _when(1, (*commands, fcntl.F_DUPFD_CLOEXEC), ALLOW, REFUSE),
        "ioctl": _when(1, (*requests, termios.FIONREAD), ALLOW, ERRNO | errno.ENOTTY),
        # Hints about its own pages: normal to don't-need, free, and huge pages.
        "madvise": _when(2, (0, 1, 2, 3, 4, 8, 14, 15), ALLOW, ERRNO | errno.EINVAL),
        # A datagram socket can send to any address. A connected stream has its one peer.
        "socketpair": _when(1, (socket.SOCK_STREAM,), ALLOW, REFUSE, mask=0xF),
        "prlimit64": _when(0, (0,), ALLOW, REFUSE),
        "mmap": _when(3, (_SHARED_ANONYMOUS,), budgeted, ALLOW, mask=_SHARED_ANONYMOUS),
        "clone": _when(0, (0,), budgeted, REFUSE, mask=_ESCAPING_CLONES),
        "fork": _always(budgeted),
        "vfork": _always(budgeted),
        # Its flags lie in memory, where no filter can see them.
        "clone3": _always(UNKNOWN),
        **dict.fromkeys(SIGNALS, signal),
        **dict.fromkeys(refused.split(), _always(REFUSE)),
    }


def assemble(machine: str, ruled: dict[str, Rule]) -> list[Instruction]:
    by_number = dict.fromkeys(syscalls.harmless(machine).values(), _always(ALLOW))
    by_number |= {number: ruled[name] for name, number in syscalls.ruled(machine).items()}
    # Neighbours with the same rule share a range. The last range takes in x32's numbers too.
    ranges: list[tuple[int, Rule]] = []
    for number in range(max(by_number) + 2):
        rule = by_number.get(number, _always(UNKNOWN))
        if not ranges or ranges[-1][1] != rule:
            ranges.append((number, rule))
    return [
        (_LOAD, 0, 0, 4),
        (_IF_EQUAL, 1, 0, syscalls.ARCHITECTURES[machine]),
        *_always(KILL),
        (_LOAD, 0, 0, 0),
        *_search(ranges),
    ]


class Filter:
    """Assembled once, and installed by each program's process."""

    def __init__(self, notify: bool, scoped: bool = False, others: list[int] | None = None) -> None:
        """Signals are kept in by the slot (`notify`), by Landlock (`scoped`), or by a list of all
        `others` that a program could name. Failing these, it may send none."""
        if notify or scoped:
            signal = _always(NOTIFY if notify else ALLOW)
        elif others is not None:
            # A negative number names a whole group, or everyone.
            signal = (
                (_LOAD, 0, 0, 16),
                (_IF_AT_LEAST, 0, 1, 2**31),
                *_always(REFUSE),
                *_when(0, others, REFUSE, ALLOW),
            )
        else:
            signal = _always(REFUSE)
        code = assemble(MACHINE, rules(NOTIFY if notify else ALLOW, signal))
        self._code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *i) for i in code))
        self._program = struct.pack("HP", len(code), ctypes.addressof(self._code))
        self._flags = _NEW_LISTENER if notify else 0
        self._number = syscalls.ruled(MACHINE)["seccomp"]

    def install(self) -> list[int]:
        """Returns the descriptor on which forks and signals are announced, if they are."""
        listener = kernel.syscall(self._number, _SET_MODE_FILTER, self._flags, self._program)
        return [listener] if self._flags else []


@dataclass(frozen=True)
class PendingCall:
    """A call that waits for approval."""

    id: int
    kind: Literal["process", "thread", "signal", "shared memory"]
    value: int = 0
    """A signal's target, as `kill` takes it, or the memory's size."""


def receive(listener: int) -> PendingCall:
    message = bytearray(80)
    fcntl.ioctl(listener, _RECEIVE, message)
    identifier, number, first, second = struct.unpack_from("=Q8xi12xi4xQ", message)
    name = next(name for name, known in syscalls.ruled(MACHINE).items() if known == number)
    if name in SIGNALS:
        return PendingCall(identifier, "signal", first)
    if name == "mmap":
        return PendingCall(identifier, "shared memory", second)
    thread = name == "clone" and first & _CLONE_THREAD
    return PendingCall(identifier, "thread" if thread else "process")


def answer(listener: int, call: int, error: int = 0) -> None:
    """Let the call go ahead, or fail it with `error`."""
    fcntl.ioctl(listener, _SEND, struct.pack("QqiI", call, 0, -error, 0 if error else _CONTINUE))


def available() -> bool:
    wide = struct.calcsize("P") == 8
    return wide and MACHINE in syscalls.ARCHITECTURES and _works(Filter(notify=False).install)


def can_notify() -> bool:
    """It needs Linux 5.5, and that nothing above (WSL, LXD) holds the one listener allowed."""

    def trial() -> None:
        program = Filter(notify=True)
        # The real filter would refuse the ioctl, so the listener is tried from outside it.
        ours, theirs = socket.socketpair()
        if not os.fork():
            with suppress(OSError):
                socket.send_fds(theirs, [b"."], program.install())
            os._exit(0)
        os.wait()
        theirs.close()
        # "No such request" shows that the kernel understood the answer.
        with suppress(FileNotFoundError):
            answer(socket.recv_fds(ours, 1, 1)[1][0], 0)

    return _works(trial)


def _works(trial: Callable[[], object]) -> bool:
    if not (pid := os.fork()):
        try:
            kernel.drop_privileges(keep_reading=False)
            trial()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


def _always(action: int) -> Rule:
    return ((_RETURN, 0, 0, action),)


def _when(
    argument: int, values: Collection[int], then: int, otherwise: int, mask: int | None = None
) -> Rule:
    """Compares the low half of an argument, which for these calls holds all that matters."""
    load = [(_LOAD, 0, 0, 16 + 8 * argument)] + ([(_AND, 0, 0, mask)] if mask else [])
    tests = [(_IF_EQUAL, len(values) - i, 0, value) for i, value in enumerate(values)]
    return (*load, *tests, *_always(otherwise), *_always(then))


def _search(ranges: list[tuple[int, Rule]]) -> Rule:
    """Bisects. The kernel runs a new filter on every number, so its depth is paid per program."""
    if len(ranges) == 1:
        return ranges[0][1]
    middle = len(ranges) // 2
    below, above = _search(ranges[:middle]), _search(ranges[middle:])
    return ((_IF_AT_LEAST, len(below), 0, ranges[middle][0]), *below, *above)
