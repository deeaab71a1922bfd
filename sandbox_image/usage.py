"""Measures what a running program uses, against its limits."""

import time
from pathlib import Path
from typing import Literal

from sandbox_image import processes, scratch
from sandbox_image.wire import Limits

Breach = Literal["cpu", "wall", "memory", "processes", "output", "disk"]

# Waiting for a core is not held against a program, up to this many times its wall limit.
PATIENCE = 40
# Forks are charged a share of the preloaded libraries, which take about this much.
_LIBRARIES_MB = 200


class Usage:
    def __init__(self, pid: int, limits: Limits, writable: list[Path], announced: bool) -> None:
        """`announced`: whether `admit` will hear of each new process and thread."""
        self._pid, self._limits, self._writable = pid, limits, writable
        self._alone = announced
        self._tasks = 1
        self._cpu_by_pid: dict[int, float] = {}
        self._cpu = self._asleep = 0.0
        self.started = self._measured = time.monotonic()

    def admit(self, thread: bool) -> bool:
        """Whether there is room for one more process or thread."""
        self._alone &= thread
        # Ends are not announced, so the living are counted whenever the budget seems spent.
        if self._tasks >= self._limits.processes:
            self._tasks = sum(process.threads for process in self._processes())
        self._tasks += 1
        return self._tasks <= self._limits.processes

    def check(self) -> Breach | None:
        limits, found, now = self._limits, self._processes(), time.monotonic()
        pids = [process.pid for process in found]
        # The first sum misses children that lived between two checks, and the second those that
        # nobody waited for.
        self._cpu_by_pid |= {process.pid: process.cpu_seconds for process in found}
        cpu = max(
            sum(self._cpu_by_pid.values()),
            sum(process.cpu_seconds + process.children_cpu_seconds for process in found),
        )
        if found and not any(process.runnable for process in found):
            self._asleep += max(0.0, now - self._measured - max(0.0, cpu - self._cpu))
        self._cpu, self._measured = cpu, now

        if sum(process.threads for process in found) > limits.processes:
            return "processes"
        if scratch.exceeds(limits.disk_mb * 2**20, self._writable, pids):
            return "disk"
        # One process is held by its limit on address space.
        if len(pids) > 1 and processes.memory(pids) > (_LIBRARIES_MB + limits.memory_mb) * 2**20:
            return "memory"
        if cpu > limits.cpu_seconds:
            return "cpu"
        if max(cpu + self._asleep, (now - self.started) / PATIENCE) > limits.wall_seconds:
            return "wall"
        return None

    def check_at_end(self, cpu_seconds: float) -> Breach | None:
        """So that a status does not depend on whether a check fell just before the end."""
        if scratch.exceeds(self._limits.disk_mb * 2**20, self._writable):
            return "disk"
        return "cpu" if cpu_seconds > self._limits.cpu_seconds else None

    def _processes(self) -> list[processes.Process]:
        return list(processes.read([self._pid] if self._alone else processes.in_group(self._pid)))
