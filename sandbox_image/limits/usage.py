"""Measures what a running program uses, against its limits."""

import time
from pathlib import Path
from typing import Literal

from sandbox_image.limits import processes, scratch
from sandbox_image.limits.speed import Speed
from sandbox_image.wire import ProgramLimits

Breach = Literal["cpu", "wall", "memory", "processes", "output", "disk"]

# Waiting for a core is not held against a program, up to this many times its wall limit.
PATIENCE = 40
# On a busy host checks are far apart, and one glance says little about all the time between.
_LONGEST_NAP_SECONDS = 0.05
# Forks are charged a share of the preloaded libraries, which take about this much.
_LIBRARIES_MB = 200


class Usage:
    """Made before the program is forked, and started once it is."""

    def __init__(self, limits: ProgramLimits, writable: list[Path], announced: bool) -> None:
        """`announced`: whether each new process and thread has to be admitted."""
        self._limits, self._writable = limits, writable
        self._disk = scratch.size(writable) + limits.disk_mb * 2**20
        self._alone = announced
        self._tasks = 1
        self._shared = 0
        self._cpu_by_pid: dict[int, float] = {}
        self._earlier = self._cpu = self._asleep = 0.0
        self._speed = Speed(limits.max_slowdown, limits.cpu_seconds)

    def start(self, pid: int, when: float) -> None:
        self._pid = pid
        self._started = self._measured = when

    def start_again(self, when: float) -> None:
        """A session's next cell has the whole time. Its files and processes still count."""
        self._earlier = self._total_cpu(list(processes.read(self._pids())))
        self._started = self._measured = when
        self._cpu = self._asleep = 0.0
        self._speed = Speed(self._limits.max_slowdown, self._limits.cpu_seconds)

    def admit_task(self, thread: bool) -> Breach | None:
        self._alone &= thread
        # Ends are not announced, so the living are counted whenever the budget seems spent.
        if self._tasks >= self._limits.processes:
            self._tasks = sum(process.threads for process in processes.read(self._pids()))
        self._tasks += 1
        return "processes" if self._tasks > self._limits.processes else None

    def admit_shared_memory(self, size: int) -> Breach | None:
        """One mapped page keeps all of such memory alive, unseen, so it is never given back."""
        self._shared += size
        return "memory" if self._shared > self._limits.memory_mb * 2**20 else None

    def check(self, held_up: bool) -> Breach | None:
        """`held_up`: whether the program may be waiting for the slot, which is not sleep."""
        # The cheapest measures come first: a program with many processes starves this one.
        limits, pids = self._limits, self._pids()
        if len(pids) > limits.processes:
            return "processes"
        found = list(processes.read(pids))
        if sum(process.threads for process in found) > limits.processes:
            return "processes"
        if breach := self._check_time(found, held_up):
            return breach
        if self._is_over_disk(pids):
            return "disk"
        # One process is held by its limit on address space.
        allowed = (_LIBRARIES_MB + limits.memory_mb) * 2**20
        suspect = len(found) > 1 and sum(process.resident for process in found) > allowed
        return "memory" if suspect and processes.memory(pids) > allowed else None

    def check_at_end(self, cpu_seconds: float) -> Breach | None:
        """So that a status does not depend on whether a check fell just before the end."""
        if cpu_seconds / self._speed.slowdown > self._limits.cpu_seconds:
            return "cpu"
        return "disk" if self._is_over_disk([]) else None

    def _total_cpu(self, found: list[processes.Process]) -> float:
        # The first sum misses children that lived between two checks, and the second those that
        # nobody waited for.
        self._cpu_by_pid |= {process.pid: process.cpu_seconds for process in found}
        return max(
            sum(self._cpu_by_pid.values()),
            sum(process.cpu_seconds + process.children_cpu_seconds for process in found),
        )

    def _check_time(self, found: list[processes.Process], held_up: bool) -> Breach | None:
        cpu = self._total_cpu(found) - self._earlier
        now = time.monotonic()
        if found and not held_up and not any(process.runnable for process in found):
            idle = now - self._measured - max(0.0, cpu - self._cpu)
            self._asleep += min(max(0.0, idle), _LONGEST_NAP_SECONDS)
        self._cpu, self._measured = cpu, now
        if found:
            self._speed.follow(cpu, max(found, key=lambda process: process.runnable).core)
        # Work is counted at the reference machine's speed. Sleep takes as long on any machine.
        work = cpu / self._speed.slowdown
        if work > self._limits.cpu_seconds:
            return "cpu"
        wall = max(work + self._asleep, (now - self._started) / PATIENCE)
        return "wall" if wall > self._limits.wall_seconds else None

    def _is_over_disk(self, pids: list[int]) -> bool:
        return scratch.size(self._writable, pids, enough=self._disk) > self._disk

    def _pids(self) -> list[int]:
        return [self._pid] if self._alone else processes.in_group(self._pid)
