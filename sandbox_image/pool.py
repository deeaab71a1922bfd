"""Loads the libraries, and forks the slots and their forkers. It ends when any of them does.

worker.py starts it as `python -m sandbox_image.pool LISTENER PLAN`, in a clean environment.
Both arguments are file descriptors.
"""

import os
import pickle
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from sandbox_image.confine import kernel
from sandbox_image.confine.plan import ConfinementPlan
from sandbox_image.forker import Forker
from sandbox_image.limits import scratch
from sandbox_image.link import Report
from sandbox_image.runtime import imports, preload
from sandbox_image.runtime.script import Collect, Script
from sandbox_image.sessions.forker import fork_sessions
from sandbox_image.sessions.keeper import keep_sessions
from sandbox_image.slot import Slot


def _link() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(type=socket.SOCK_SEQPACKET)


@dataclass(frozen=True)
class SlotLinks:
    """What one slot shares with its two forkers. The slot has the first end of each link."""

    number: int
    report: Report = field(default_factory=Report)
    small: tuple[socket.socket, socket.socket] = field(default_factory=_link)
    full: tuple[socket.socket, socket.socket] = field(default_factory=_link)
    keeper: tuple[socket.socket, socket.socket] = field(default_factory=_link)
    """From the keeper of sessions that works beside the slot, to its own forker."""


class Pool:
    def __init__(self, listener: socket.socket, plan: ConfinementPlan) -> None:
        self._listener, self._plan = listener, plan
        self._sessions = _link()
        # Under bubblewrap, each slot has a pool, and namespaces, to itself.
        self._links = [
            SlotLinks(n) for n in range(1 if plan.mechanism == "bubblewrap" else plan.slots)
        ]

    def run(self) -> NoReturn:
        plan = self._plan
        # The last pool may have been killed in the middle of a program.
        for folder in plan.swept or [plan.folder]:
            scratch.empty(folder)
        for links in self._links:
            plan.scratch(links.number).mkdir(parents=True)
        kernel.drop_privileges(keep_reading=plan.mechanism == "landlock")
        # Without Landlock, only this keeps a program out of the pool's entries in /proc.
        kernel.set_inspectable(plan.mechanism == "landlock")

        if plan.importable is not None:
            imports.allow_only(plan.importable)
        preload.load_basics()
        if plan.mechanism == "landlock":
            # Small programs need not wait for the libraries.
            self._start_all(self._serve_slot)
            self._start_all(lambda links: self._serve_forks(links, links.small[1], list))
        collect = preload.load_libraries(plan.folder)
        if plan.mechanism != "landlock":
            self._start_all(self._serve_slot)
        self._start_all(lambda links: self._serve_forks(links, links.full[1], collect))
        if plan.mechanism == "landlock":
            self._start_all(lambda links: keep_sessions(plan, self._sessions[1], links.keeper[0]))
            self._start_all(self._fork_sessions)

        failed = os.waitstatus_to_exitcode(os.wait()[1]) > 0
        os._exit(int(failed))

    def _serve_slot(self, links: SlotLinks) -> None:
        small = links.small if self._plan.mechanism == "landlock" else links.full
        ends = small[0], links.full[0], self._sessions[0]
        Slot(self._plan, links.number, links.report, *ends).serve(self._listener)

    def _serve_forks(self, links: SlotLinks, slot: socket.socket, collect: Collect) -> None:
        self._keep_from_programs(links)
        Forker(self._plan, links.number, slot, Script(links.report, collect)).serve()

    def _fork_sessions(self, links: SlotLinks) -> None:
        self._keep_from_programs(None)
        fork_sessions(self._plan, links.keeper[1])

    def _keep_from_programs(self, own: SlotLinks | None) -> None:
        for other in self._links:
            if other is not own:
                other.report.close()
        # Programs get an import path and an environment that name only what they can read.
        sys.path[:] = [entry for entry in sys.path if self._plan.can_read(Path(entry))]
        sys.dont_write_bytecode = True
        os.environ.pop("PWD", None)
        named = os.environ["PYTHONPATH"].split(os.pathsep)
        os.environ["PYTHONPATH"] = os.pathsep.join(entry for entry in named if entry in sys.path)

    def _start_all(self, serve: Callable[[SlotLinks], None]) -> None:
        pool = os.getpid()
        for links in self._links:
            if not os.fork():
                try:
                    kernel.die_with(pool, signal.SIGKILL)
                    serve(links)
                except Exception:
                    traceback.print_exc()
                    os._exit(1)
                finally:
                    os._exit(0)


if __name__ == "__main__":
    with os.fdopen(int(sys.argv[2]), "rb") as file:
        chosen: ConfinementPlan = pickle.load(file)
    if chosen.mechanism != "bubblewrap":
        kernel.die_with(os.getppid(), signal.SIGKILL)
    Pool(socket.socket(fileno=int(sys.argv[1])), chosen).run()
