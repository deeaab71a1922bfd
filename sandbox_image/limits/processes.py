"""Finding, measuring and ending the processes of a program."""

import os
import signal
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
_PAGE = os.sysconf("SC_PAGE_SIZE")
# __WALL: also a child that was cloned with an unusual exit signal.
_ALL_CHILDREN = 0x40000000


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    group: int
    threads: int
    resident: int
    """Bytes, with shared pages counted in full."""
    runnable: bool
    """On a core, or waiting for one or for the disk."""
    core: int
    """Where it last ran."""
    cpu_seconds: float
    children_cpu_seconds: float
    """Of the children that it has waited for."""


def read(pids: Collection[int]) -> Iterator[Process]:
    """Those of the processes that still exist."""
    for pid in pids:
        with suppress(OSError):
            fields = _stat(f"/proc/{pid}")
            own, children = (int(fields[i]) + int(fields[i + 1]) for i in (11, 13))
            states = [fields[0]]
            if (threads := int(fields[17])) > 1:
                states = list(_thread_states(pid))
            yield Process(
                pid=pid,
                parent=int(fields[1]),
                group=int(fields[2]),
                threads=threads,
                resident=int(fields[21]) * _PAGE,
                runnable=b"R" in states or b"D" in states,
                core=int(fields[36]),
                cpu_seconds=own / _TICKS_PER_SECOND,
                children_cpu_seconds=children / _TICKS_PER_SECOND,
            )


def in_group(group: int) -> list[int]:
    members = []
    for pid in everyone():
        with suppress(OSError):
            if os.getpgid(pid) == group:
                members.append(pid)
    return members


def memory(pids: Collection[int]) -> int:
    """Bytes in use, with a page that processes share divided among them."""
    total = 0
    for pid in pids:
        with suppress(OSError, IndexError):
            rollup = Path(f"/proc/{pid}/smaps_rollup").read_bytes()
            total += int(rollup.split(b"Pss:")[1].split()[0])
    return total * 1024


def address_space() -> int:
    return int(Path("/proc/self/statm").read_text().split()[0]) * _PAGE


def end_program(leader: int) -> tuple[int, float]:
    """Kill a program's group and wait for all of it. Returns its exit code and its CPU time.

    The caller adopts orphans, so when it has no child left in the group, nothing is left.
    """
    os.kill(leader, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)
    # By its own number, since it may have been killed before it made its group.
    _, status, usage = os.wait4(leader, _ALL_CHILDREN)
    usages = [usage]
    with suppress(ChildProcessError):
        while True:
            usages.append(os.wait4(-leader, _ALL_CHILDREN)[2])
    return os.waitstatus_to_exitcode(status), sum(each.ru_utime + each.ru_stime for each in usages)


def end_children() -> None:
    """Kill this process's children, and then the orphans that they leave to it."""
    me = os.getpid()
    while strays := [p for p in read(everyone()) if p.parent == me]:
        for stray in strays:
            os.kill(stray.pid, signal.SIGKILL)
            if stray.group not in (0, os.getpgrp()):
                with suppress(ProcessLookupError):
                    os.killpg(stray.group, signal.SIGKILL)
        for stray in strays:
            os.waitpid(stray.pid, _ALL_CHILDREN)


def everyone() -> list[int]:
    return [int(entry.name) for entry in os.scandir("/proc") if entry.name.isdigit()]


def _thread_states(pid: int) -> Iterator[bytes]:
    for task in list(os.scandir(f"/proc/{pid}/task")):
        with suppress(OSError):
            yield _stat(task.path)[0]


def _stat(folder: str) -> list[bytes]:
    # The name comes first, and may hold spaces and brackets.
    fields = Path(folder, "stat").read_bytes().rpartition(b")")[2].split()
    if not fields:
        raise ProcessLookupError(folder)
    return fields
