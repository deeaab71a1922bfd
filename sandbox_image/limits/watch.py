"""Watches one program from outside, and stops it at the first limit that it passes."""

import errno
import math
import os
import select
import signal
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from sandbox_image import link
from sandbox_image.confine import seccomp
from sandbox_image.limits.usage import Breach, Usage
from sandbox_image.wire import ProgramLimits

# How often a program is measured. Most have ended before the first time.
TICK_SECONDS = 0.02
# How long a program that is out of time gets to flush what it has printed.
GRACE_SECONDS = 0.2


def child_limits(limits: ProgramLimits, cells: int = 1) -> bytes:
    """The exact limits on disk and time are held by the watch. These are a second line."""
    seconds = cells * math.ceil(limits.cpu_seconds * limits.max_slowdown) + 2
    return link.CHILD_LIMITS.pack(limits.memory_mb * 2**20, limits.disk_mb * 2**20 + 1, seconds)


class Watch:
    def __init__(self, forker: socket.socket, limits: ProgramLimits, usage: Usage) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self.breach: Breach | None = None
        self.events: dict[bytes, tuple[int, float]] = {}
        self.sent_signals = False
        self.seconds = 0.0
        self._forker, self._limits, self._usage = forker, limits, usage
        self._room = limits.output_kb * 1024
        self._poll = select.poll()
        self._handlers: dict[int, Callable[[], bool]] = {}
        self._owned: list[int] = []
        self._listener: int | None = None
        self._abandoned = False

    def run(self, client: socket.socket) -> None:
        """Have the program forked, and return when none of its processes is left."""
        try:
            pipes = self._start_program()
            self._await(link.FORKED)
            self._pid, started = self.events[link.FORKED]
            self._usage.start(self._pid, started)
            self._on(self._forker.fileno(), self._hear)
            readers = self._attach(client, pipes)
            try:
                self._follow()
            finally:
                self._end()
            self.seconds = time.monotonic() - started
            for reader in readers:
                while reader():
                    pass
            self.breach = self.breach or self._usage.check_at_end(self.events[link.REAPED][1])
        finally:
            # They refer back to this object, whose output would stay until a collection.
            self._handlers.clear()
            for descriptor in self._owned:
                os.close(descriptor)

    def _attach(self, client: socket.socket, pipes: Sequence[int]) -> list[Callable[[], bool]]:
        """Returns the readers of standard output and error."""
        self._on(client.fileno(), self._abandon, select.POLLRDHUP)
        for pipe, output in zip(pipes, (self.stdout, self.stderr), strict=True):
            self._on(pipe, partial(self._read, pipe, output))
        return [self._handlers[pipe] for pipe in pipes]

    def _start_program(self) -> tuple[int, int]:
        (stdout, their_stdout), (stderr, their_stderr) = os.pipe(), os.pipe()
        self._owned += [stdout, stderr]
        try:
            socket.send_fds(
                self._forker, [child_limits(self._limits)], [their_stdout, their_stderr]
            )
        finally:
            os.close(their_stdout)
            os.close(their_stderr)
        return stdout, stderr

    def _follow(self) -> None:
        due = time.monotonic() + TICK_SECONDS
        while not (link.ENDED in self.events or self.breach or self._abandoned):
            if time.monotonic() < due:
                self._dispatch(due)
                continue
            spent = time.process_time()
            self.breach = self._usage.check(held_up=bool(self._poll.poll(0)))
            due = time.monotonic() + max(TICK_SECONDS, time.process_time() - spent)
        if self.breach in ("cpu", "wall"):
            os.kill(self._pid, signal.SIGXCPU)
            due = time.monotonic() + GRACE_SECONDS
            while link.ENDED not in self.events and time.monotonic() < due:
                self._dispatch(due)

    def _end(self) -> None:
        if link.ENDED not in self.events:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
                os.killpg(self._pid, signal.SIGKILL)
            self._await(link.ENDED)
        self._forker.send(link.REAP)
        self._await(link.REAPED)

    def _on(self, descriptor: int, handler: Callable[[], bool], event: int = select.POLLIN) -> None:
        """Call `handler` whenever the descriptor is ready, until it returns False."""
        self._handlers[descriptor] = handler
        self._poll.register(descriptor, event)

    def _dispatch(self, until: float) -> None:
        for descriptor, event in self._poll.poll(max(0.0, until - time.monotonic()) * 1000):
            # Reading a listener whose processes are all gone would block.
            deserted = descriptor == self._listener and not event & select.POLLIN
            if deserted or not self._handlers[descriptor]():
                self._poll.unregister(descriptor)

    def _await(self, kind: bytes) -> None:
        while kind not in self.events:
            self._hear()

    def _hear(self) -> bool:
        message, descriptors, _, _ = socket.recv_fds(self._forker, link.EVENT.size, 1)
        kind, number, seconds = link.EVENT.unpack(message)
        self.events[kind] = number, seconds
        for listener in descriptors:
            self._listener = listener
            self._owned.append(listener)
            self._on(listener, partial(self._decide, listener))
        return True

    def _read(self, pipe: int, output: bytearray) -> bool:
        chunk = os.read(pipe, 2**16)
        output += chunk[: self._room]
        if len(chunk) > self._room:
            self.breach = self.breach or "output"
        self._room = max(0, self._room - len(chunk))
        return bool(chunk)

    def _abandon(self) -> bool:
        self._abandoned = True
        return False

    def _decide(self, listener: int) -> bool:
        # The caller may have been interrupted or killed meanwhile.
        with suppress(FileNotFoundError, InterruptedError):
            call = seccomp.receive(listener)
            error, breach = 0, None
            if call.kind == "signal":
                error = self._refusal_of_signal(call.value)
            elif call.kind == "shared memory":
                breach = self._usage.admit_shared_memory(call.value)
            else:
                breach = self._usage.admit_task(call.kind == "thread")
            # Left unanswered, the caller waits for the kill.
            if not breach:
                seccomp.answer(listener, call.id, error)
            self.breach = self.breach or breach
        return True

    def _refusal_of_signal(self, target: int) -> int:
        try:
            own = target in (0, -self._pid) or (target > 0 and os.getpgid(target) == self._pid)
        except ProcessLookupError:
            return errno.ESRCH
        self.sent_signals |= own
        return 0 if own else errno.EPERM
