"""A forker forks a fresh child for each program, and does as little else as it can.

It never sees a program's code or output, so no child inherits anything of an earlier one. And
after a fork, each page that either side writes has to be copied: that is most of the cost.
"""

import os
import resource
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from sandbox_image import link
from sandbox_image.confine import kernel, landlock, seccomp, visible
from sandbox_image.confine.plan import ConfinementPlan
from sandbox_image.limits import processes
from sandbox_image.runtime.script import Script

OPEN_FILES = 256

_CONFINED = link.EVENT.pack(link.CONFINED, 0, 0)


def ruleset_for(plan: ConfinementPlan, name: int | str) -> int:
    """Landlock's rules for the programs of one slot or session."""
    home = plan.scratch(name)
    readable = [*plan.readable, *visible.DEVICES, home.parent]
    return landlock.ruleset(plan.landlock_abi, readable, plan.hidden, [home, Path(os.devnull)])


class Confinement:
    """Prepared once in the process that forks, and entered by each of its children."""

    def __init__(self, plan: ConfinementPlan) -> None:
        self._pid, self._notify = os.getpid(), plan.notify
        # In a namespace of its own, every process that exists by now is the worker's.
        others = processes.everyone() if plan.mechanism == "bubblewrap" else None
        self.filter = seccomp.Filter(plan.notify, plan.signals_scoped, others)
        self._address_space = processes.address_space()

        kernel.adopt_orphans()
        # If the pool dies, an exception lets this process end its program first. Programs
        # inherit the handler, so the signal is one that they have no use for.
        signal.signal(signal.SIGPWR, lambda *_: sys.exit())
        kernel.die_with(os.getppid(), signal.SIGPWR)

        # What is the same for all children is set here, and inherited.
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        kernel.cap(resource.RLIMIT_NOFILE, OPEN_FILES)
        # Unlike 0, a limit of 1 also stops a core dump that would be piped to a crash reporter.
        kernel.cap(resource.RLIMIT_CORE, 1)
        held = (int(entry.name) for entry in os.scandir("/proc/self/fd"))
        self.descriptors = max(OPEN_FILES, *held) + 1

    def move_to(self, home: Path, ruleset: int | None) -> None:
        self._home, self._ruleset = str(home), ruleset
        os.environ.update(HOME=self._home, TMPDIR=self._home)
        tempfile.tempdir = self._home
        sys.path.insert(0, self._home)

    def enter(self, limits: bytes, pipes: Sequence[int]) -> None:
        """All but the filter, which the child installs when it needs no other call."""
        memory, file_size, cpu_seconds = link.CHILD_LIMITS.unpack(limits)
        os.dup2(pipes[0], 1)
        os.dup2(pipes[1], 2)
        if not self._notify:
            # Forks are then only counted from time to time, by a slot that they must not starve.
            os.nice(10)
        os.setpgid(0, 0)
        kernel.die_with(self._pid, signal.SIGKILL)
        os.chdir(self._home)
        if self._ruleset is None:
            # The forker hides from its children, but the slot must see their open files.
            kernel.set_inspectable(True)
        else:
            landlock.restrict(self._ruleset)
        kernel.cap(resource.RLIMIT_AS, self._address_space + memory)
        kernel.cap(resource.RLIMIT_FSIZE, file_size)
        kernel.cap(resource.RLIMIT_CPU, cpu_seconds)


class Forker:
    def __init__(
        self, plan: ConfinementPlan, number: int, slot: socket.socket, script: Script
    ) -> None:
        self._slot, self._script = slot, script
        self._program = str(plan.program(number))
        ruleset = ruleset_for(plan, number) if plan.mechanism == "landlock" else None
        self._confinement = Confinement(plan)
        self._confinement.move_to(plan.scratch(number), ruleset)

    def serve(self) -> NoReturn:
        slot = self._slot
        while True:
            limits, pipes, _, _ = socket.recv_fds(slot, link.CHILD_LIMITS.size, 2)
            started = time.monotonic()
            if not (pid := os.fork()):
                self._become_program(limits, pipes)
            try:
                for pipe in pipes:
                    os.close(pipe)
                slot.send(link.EVENT.pack(link.FORKED, pid, started))
                os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
                slot.send(link.EVENT.pack(link.ENDED, 0, 0))
                slot.recv(1)
            finally:
                code, cpu_seconds = processes.end_program(pid)
            slot.send(link.EVENT.pack(link.REAPED, code, cpu_seconds))

    def _become_program(self, limits: bytes, pipes: list[int]) -> NoReturn:
        try:
            try:
                self._confinement.enter(limits, pipes)
                file = os.open(self._program, os.O_RDONLY)
                source = os.pread(file, os.lseek(file, 0, os.SEEK_END), 0)
                socket.send_fds(self._slot, [_CONFINED], self._confinement.filter.install())
            except Exception as error:
                os.write(2, str(error).encode(errors="replace"))
                raise
            if code := self._script.compile(source, self._program):
                os.closerange(3, self._confinement.descriptors)
                self._script.run(code, source)
            self._slot.send(link.EVENT.pack(link.NOT_PYTHON, 0, 0))
        finally:
            os._exit(1)
