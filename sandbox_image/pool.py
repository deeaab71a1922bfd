"""Loads the libraries, and forks the slots and their forkers. It ends when any of them does.

worker.py starts it as `python -m sandbox_image.pool LISTENER PLAN`, in a clean environment.
"""

import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from sandbox_image.confine import kernel
from sandbox_image.confine.plan import Plan
from sandbox_image.forker import Forker
from sandbox_image.limits import scratch
from sandbox_image.link import Report
from sandbox_image.runtime import preload
from sandbox_image.runtime.script import Collect, Script
from sandbox_image.slot import Slot


def _link() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(type=socket.SOCK_SEQPACKET)


@dataclass(frozen=True)
class Bay:
    """What one slot shares with its two forkers. The slot has the first end of each link."""

    number: int
    report: Report = field(default_factory=Report)
    small: tuple[socket.socket, socket.socket] = field(default_factory=_link)
    full: tuple[socket.socket, socket.socket] = field(default_factory=_link)


class Pool:
    def __init__(self, listener: socket.socket, plan: Plan) -> None:
        self._listener, self._plan = listener, plan
        # Under bubblewrap, each slot has a pool, and namespaces, to itself.
        self._bays = [Bay(n) for n in range(1 if plan.walls == "bubblewrap" else plan.slots)]

    def run(self) -> NoReturn:
        plan = self._plan
        # The last pool may have been killed in the middle of a program.
        for folder in plan.swept or [plan.folder]:
            scratch.empty(folder)
        for bay in self._bays:
            plan.scratch(bay.number).mkdir(parents=True)
        kernel.drop_privileges(keep_reading=plan.walls == "landlock")
        # Without Landlock, only this keeps a program out of the pool's entries in /proc.
        kernel.set_inspectable(plan.walls == "landlock")

        preload.load_basics()
        if plan.walls == "landlock":
            # Small programs need not wait for the libraries.
            self._start_all(self._serve_slot)
            self._start_all(lambda bay: self._serve_forks(bay, bay.small[1], list))
        collect = preload.load_libraries(plan.folder)
        if plan.walls != "landlock":
            self._start_all(self._serve_slot)
        self._start_all(lambda bay: self._serve_forks(bay, bay.full[1], collect))

        failed = os.waitstatus_to_exitcode(os.wait()[1]) > 0
        os._exit(int(failed))

    def _serve_slot(self, bay: Bay) -> None:
        small = bay.small if self._plan.walls == "landlock" else bay.full
        Slot(self._plan, bay.number, bay.report, small[0], bay.full[0]).serve(self._listener)

    def _serve_forks(self, bay: Bay, slot: socket.socket, collect: Collect) -> None:
        for other in self._bays:
            if other is not bay:
                other.report.close()
        # Programs get an import path and an environment that name only what they can read.
        sys.path[:] = [entry for entry in sys.path if self._plan.can_read(Path(entry))]
        sys.dont_write_bytecode = True
        os.environ.pop("PWD", None)
        named = os.environ["PYTHONPATH"].split(os.pathsep)
        os.environ["PYTHONPATH"] = os.pathsep.join(entry for entry in named if entry in sys.path)
        Forker(self._plan, bay.number, slot, Script(bay.report, collect)).serve()

    def _start_all(self, serve: Callable[[Bay], None]) -> None:
        pool = os.getpid()
        for bay in self._bays:
            if not os.fork():
                try:
                    kernel.die_with(pool, signal.SIGKILL)
                    serve(bay)
                except Exception:
                    traceback.print_exc()
                    os._exit(1)
                finally:
                    os._exit(0)


if __name__ == "__main__":
    chosen = Plan.loads(sys.argv[2])
    if chosen.walls != "bubblewrap":
        kernel.die_with(os.getppid(), signal.SIGKILL)
    Pool(socket.socket(fileno=int(sys.argv[1])), chosen).run()
