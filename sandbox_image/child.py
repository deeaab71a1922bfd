"""What a fresh fork does to itself before any of the program's code is looked at."""

import math
import os
import resource
import signal
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from sandbox_image import kernel, landlock, script, seccomp, wire

OPEN_FILES = 256

# What the child tells the slot. It closes the channel before the program starts.
CONFINED, NOT_PYTHON = b"C", b"S"


@dataclass(frozen=True)
class Cell:
    """What a slot prepares once for all of its programs."""

    slot: int
    program: str
    scratch: Path
    writable: list[Path]
    ruleset: int | None
    filter: seccomp.Filter
    address_space: int
    resident: int
    """This and the last are the preloaded worker's, in bytes."""


@dataclass(frozen=True)
class Channels:
    control: socket.socket
    stdout: int
    stderr: int
    report: script.Report


def enter(
    cell: Cell, limits: wire.Limits, client: socket.socket, size: int, channels: Channels
) -> NoReturn:
    """Read `size` bytes of code from the client, confine this process, and run the code."""
    try:
        try:
            source = wire.receive(client, size)
            _take_place(cell, channels, source)
            _confine(cell, limits, channels.control)
        except Exception as error:
            os.write(channels.stderr, str(error).encode(errors="replace"))
            raise
        if code := script.compile_program(source, cell.program):
            channels.control.close()
            script.run(code, channels.report)
        channels.control.send(NOT_PYTHON)
    finally:
        os._exit(1)


def _take_place(cell: Cell, channels: Channels, source: bytes) -> None:
    os.setpgid(0, 0)
    kernel.die_with(cell.slot, signal.SIGKILL)
    kernel.set_inspectable(True)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # Beside the scratch folder, which starts empty. Tracebacks and `inspect` read it.
    with open(cell.program, "xb") as file:  # noqa: PTH123
        file.write(source)
    os.chdir(cell.scratch)
    os.dup2(channels.stdout, 1)
    os.dup2(channels.stderr, 2)


def _confine(cell: Cell, limits: wire.Limits, control: socket.socket) -> None:
    if cell.ruleset is not None:
        landlock.restrict(cell.ruleset)
    _cap(resource.RLIMIT_AS, cell.address_space + script.Report.SIZE + limits.memory_mb * 2**20)
    # The slot holds the exact limits. These two stop a process that outruns or outlives it.
    _cap(resource.RLIMIT_FSIZE, limits.disk_mb * 2**20 + 1)
    _cap(resource.RLIMIT_CPU, math.ceil(limits.cpu_seconds) + 2)
    _cap(resource.RLIMIT_NOFILE, OPEN_FILES)
    # Unlike 0, a limit of 1 also stops a core dump that would be piped to a crash reporter.
    _cap(resource.RLIMIT_CORE, 1)
    socket.send_fds(control, [CONFINED], cell.filter.install())
    os.closerange(3, control.fileno())
    os.closerange(control.fileno() + 1, OPEN_FILES)


def _cap(kind: int, value: int) -> None:
    if (hard := resource.getrlimit(kind)[1]) != resource.RLIM_INFINITY:
        value = min(value, hard)
    resource.setrlimit(kind, (value, value))
