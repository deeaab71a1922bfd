"""A keeper takes over connections from the slots, and runs one cell of its sessions at a time.

Between cells, all of a session's processes are stopped.
"""

import os
import resource
import selectors
import signal
import socket
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, NoReturn

from sandbox_image import link, wire
from sandbox_image.confine.plan import ConfinementPlan
from sandbox_image.forker import ruleset_for
from sandbox_image.limits import scratch
from sandbox_image.limits.usage import Usage
from sandbox_image.limits.watch import Watch, child_limits
from sandbox_image.sessions.forker import PID
from sandbox_image.slot import STALL_SECONDS, library_folders, stopped

# The kernel ends a session that has used the CPU time of this many cells at their limit.
MOST_FULL_CELLS = 1000
LOST = "The session has ended, so its variables and files are gone."


def keep_sessions(plan: ConfinementPlan, slots: socket.socket, forker: socket.socket) -> NoReturn:
    # Each session takes six descriptors.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    slots.setblocking(False)
    waiting = selectors.DefaultSelector()
    waiting.register(slots, selectors.EVENT_READ)
    while True:
        for key, _ in waiting.select():
            if key.fileobj is slots:
                # Another keeper may have been quicker.
                with suppress(BlockingIOError):
                    for client in socket.recv_fds(slots, 1, 1)[1]:
                        session = Session(plan, socket.socket(fileno=client), forker)
                        waiting.register(client, selectors.EVENT_READ, session)
            elif not key.data.answer():
                waiting.unregister(key.fd)
                key.data.close()


class Session:
    def __init__(self, plan: ConfinementPlan, client: socket.socket, forker: socket.socket) -> None:
        self._plan, self._forker, self._name = plan, forker, f"session-{os.urandom(8).hex()}"
        self._cell = plan.program(self._name)
        self._held = ExitStack()
        self.close = self._held.close
        self.client = self._held.enter_context(client)
        client.settimeout(STALL_SECONDS)
        self.pid = 0

    def answer(self) -> bool:
        """Reply to the client's next request, and say whether the session goes on."""
        with suppress(EOFError, OSError):
            try:
                request, source = wire.receive(self.client)
                reply, parts = self._run(source) if self.pid else (self._start(request), [])
            except (OSError, ValueError, TypeError, LookupError) as error:
                reply, parts = {"fault": f"The sandbox could not keep a session: {error}."}, []
            wire.send(self.client, reply, parts)
            return reply.get("ended") is False
        return False

    def _start(self, request: dict[str, Any]) -> dict[str, Any]:
        held, home = self._held, self._plan.scratch(self._name)
        self.limits = wire.ProgramLimits(**request["limits"])
        home.mkdir(parents=True)
        held.callback(self._remove_files)
        self.usage = Usage(self.limits, [home], self._plan.notify)
        self._folders = library_folders(self._plan, self._cell)
        with ExitStack() as lent:
            self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            held.enter_context(self.channel)
            lent.enter_context(theirs)
            self.pipes, passed = [], []
            for _ in ("stdout", "stderr"):
                ours, its = os.pipe()
                self.pipes.append(_closed_by(held, ours))
                passed.append(_closed_by(lent, its))
                os.set_blocking(ours, False)
            passed += [theirs.fileno(), _closed_by(lent, ruleset_for(self._plan, self._name))]
            limits = child_limits(self.limits, MOST_FULL_CELLS)
            self.pid = self._ask_forker(limits + self._name.encode(), passed)
            held.callback(self._ask_forker, PID.pack(self.pid))
        self.ended = _closed_by(held, os.pidfd_open(self.pid))
        message, listeners, _, _ = socket.recv_fds(self.channel, 1, 1)
        self.listeners = [_closed_by(held, listener) for listener in listeners]
        if message != link.CONFINED or len(listeners) != self._plan.notify:
            raise OSError("its process could not be confined")
        self.channel.setblocking(False)
        self.usage.start(self.pid, time.monotonic())
        return {"ended": False}

    def _run(self, source: bytes) -> tuple[dict[str, Any], list[bytes]]:
        self._cell.write_bytes(source)
        watch = _CellWatch(self)
        watch.run(self.client)
        reply: dict[str, Any] = {"status": watch.status or "error", "note": ""}
        if breach := watch.breach or ("memory" if watch.status == "limit" else None):
            reply = stopped(breach, self.limits)
        if ended := watch.status is None:
            reply["note"] = f"{reply['note']} {LOST}".lstrip()
        reply |= {"seconds": watch.seconds, "folders": self._folders, "ended": ended}
        return reply, [bytes(watch.stdout), bytes(watch.stderr), b""]

    def _ask_forker(self, request: bytes, descriptors: Sequence[int] = ()) -> int:
        socket.send_fds(self._forker, [request], descriptors)
        return int(PID.unpack(self._forker.recv(PID.size))[0])

    def _remove_files(self) -> None:
        with suppress(FileNotFoundError):
            scratch.empty(self._cell.parent)
            self._cell.parent.rmdir()


class _CellWatch(Watch):
    """Lets the session's processes run for one cell."""

    def __init__(self, session: Session) -> None:
        super().__init__(session.channel, session.limits, session.usage)
        self._session, self._pid = session, session.pid
        self.status: str | None = None
        """What the process says of the cell, which it could make true anyway. None ends it."""

    def run(self, client: socket.socket) -> None:
        session, started = self._session, time.monotonic()
        self._usage.start_again(started)
        self._on(session.channel.fileno(), self._hear)
        self._on(session.ended, self._hear)
        for listener in session.listeners:
            self._listener = listener
            self._on(listener, partial(self._decide, listener))
        readers = self._attach(client, session.pipes)
        os.killpg(self._pid, signal.SIGCONT)
        with suppress(OSError):
            session.channel.send(b".")
        self._follow()
        os.killpg(self._pid, signal.SIGSTOP)
        self.seconds = time.monotonic() - started
        for reader in readers:
            with suppress(BlockingIOError):
                while reader():
                    pass
        self.breach = self.breach or self._usage.check_at_end(0)
        if self.breach not in (None, "cpu", "wall", "output"):
            self.status = None
        self._handlers.clear()

    def _hear(self) -> bool:
        with suppress(OSError):
            said = self._session.channel.recv(16).decode(errors="replace")
            if said in ("ok", "syntax_error", "error", "limit"):
                self.status = said
        self.events[link.ENDED] = 0, 0
        return False


def _closed_by(stack: ExitStack, descriptor: int) -> int:
    stack.callback(os.close, descriptor)
    return descriptor
