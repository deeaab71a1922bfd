"""Watches one running program from outside, and stops it at the first limit that it passes."""

import errno
import mmap
import os
import select
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Literal

from sandbox_image import child, kernel, processes, scratch, seccomp, wire

Breach = Literal["cpu", "wall", "memory", "processes", "output", "disk"]

# How often a program is measured. Most have ended before the first time.
TICK_SECONDS = 0.02
# How long a program that is out of time gets to flush what it has printed.
GRACE_SECONDS = 0.05
# Waiting for a core is not held against a program, up to this many times its wall limit.
PATIENCE = 40

_PIDFD_OPEN = 434


class Output:
    """One stream, kept outside the heap: the next program's fork must find none of it there."""

    def __init__(self, pipe: int, limit: int) -> None:
        self.pipe = pipe
        self.size = 0
        self._memory = memoryview(mmap.mmap(-1, limit + 1, flags=mmap.MAP_PRIVATE))

    def read(self) -> bool:
        """False at the end of the stream, or of the room for it."""
        count = os.readv(self.pipe, [self._memory[self.size :]])
        self.size += count
        return count > 0

    @property
    def content(self) -> memoryview:
        return self._memory[: min(self.size, len(self._memory) - 1)]


class Watch:
    def __init__(
        self,
        pid: int,
        cell: child.Cell,
        limits: wire.Limits,
        control: socket.socket,
        pipes: tuple[int, int],
        closing: ExitStack,
    ) -> None:
        self.outputs = [Output(pipe, limits.output_kb * 1024) for pipe in pipes]
        self.breach: Breach | None = None
        self.told = b""
        """What the child said before the program started."""
        self.sent_signals = False
        self._pid, self._cell, self._limits, self._control = pid, cell, limits, control
        self._closing = closing
        self._listener: int | None = None
        self._poll = select.poll()
        self._handlers: dict[int, Callable[[], bool]] = {}
        self._ended = False
        self._forked = False
        self._tasks = 1
        self._cpu_by_pid: dict[int, float] = {}
        self._cpu = self._asleep = 0.0
        self._started = self._measured = time.monotonic()

    def wait(self, client: socket.socket) -> None:
        """Return when the main process has ended, or has to be. Raises if the client hangs up."""
        self._on(self._control.fileno(), self._hear_child)
        self._on(client.fileno(), _client_left, select.POLLRDHUP)
        for output in self.outputs:
            self._on(output.pipe, output.read)
        # Before Linux 5.3, the end is noticed at the next tick.
        with suppress(OSError):
            self._on(self._own(kernel.syscall(_PIDFD_OPEN, self._pid, 0)), self._check_end)

        due = self._started + TICK_SECONDS
        while not (self._ended or self.breach):
            self._dispatch(due)
            if not self._ended and time.monotonic() >= due:
                spent = time.process_time()
                self._check_end()
                self.breach = self.breach or self._measure()
                due = time.monotonic() + max(TICK_SECONDS, time.process_time() - spent)
        if self.breach in ("cpu", "wall"):
            os.kill(self._pid, signal.SIGXCPU)
            due = time.monotonic() + GRACE_SECONDS
            while not self._ended and time.monotonic() < due:
                self._dispatch(due)

    def settle(self, cpu_seconds: float) -> None:
        """With every process gone, take what is left to read, and the final measures."""
        while self._hear_child():
            pass
        for output in self.outputs:
            while output.read():
                pass
        self._check_output()
        if not self.breach and self._over_disk([]):
            self.breach = "disk"
        if not self.breach and cpu_seconds > self._limits.cpu_seconds:
            self.breach = "cpu"

    def _on(self, descriptor: int, handler: Callable[[], bool], event: int = select.POLLIN) -> None:
        """Call `handler` when the descriptor is ready, until it returns False."""
        self._handlers[descriptor] = handler
        self._poll.register(descriptor, event)

    def _own(self, descriptor: int) -> int:
        self._closing.callback(os.close, descriptor)
        return descriptor

    def _dispatch(self, until: float) -> None:
        for descriptor, event in self._poll.poll(max(0.0, until - time.monotonic()) * 1000):
            # Reading a listener whose processes are all gone would block.
            deserted = descriptor == self._listener and not event & select.POLLIN
            if deserted or not self._handlers[descriptor]():
                self._poll.unregister(descriptor)
        self._check_output()

    def _hear_child(self) -> bool:
        message, descriptors, _, _ = socket.recv_fds(self._control, 1, 1)
        self.told += message
        if descriptors:
            self._listener = listener = self._own(descriptors[0])
            self._on(listener, lambda: self._decide(listener))
        return bool(message)

    def _check_end(self) -> bool:
        # Not reaped yet, so that its number cannot pass to another process before the kill.
        self._ended = bool(os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))
        return not self._ended

    def _check_output(self) -> None:
        if sum(output.size for output in self.outputs) > self._limits.output_kb * 1024:
            self.breach = self.breach or "output"

    def _decide(self, listener: int) -> bool:
        # The caller may have been interrupted or killed meanwhile.
        with suppress(FileNotFoundError, InterruptedError):
            request = seccomp.receive(listener)
            if request.target is not None:
                seccomp.answer(listener, request.id, self._refusal_of_signal(request.target))
            elif self._admit_task(request.thread):
                seccomp.answer(listener, request.id)
            else:
                self.breach = self.breach or "processes"
        return True

    def _refusal_of_signal(self, target: int) -> int:
        try:
            own = target in (0, -self._pid) or (target > 0 and os.getpgid(target) == self._pid)
        except ProcessLookupError:
            return errno.ESRCH
        self.sent_signals |= own
        return 0 if own else errno.EPERM

    def _admit_task(self, thread: bool) -> bool:
        self._forked |= not thread
        # Ends are not announced, so the living are counted whenever the budget seems spent.
        if self._tasks >= self._limits.processes:
            self._tasks = sum(process.threads for process in self._processes())
        self._tasks += 1
        return self._tasks <= self._limits.processes

    def _processes(self) -> list[processes.Process]:
        alone = self._listener is not None and not self._forked
        return list(processes.read([self._pid] if alone else processes.in_group(self._pid)))

    def _measure(self) -> Breach | None:
        limits, found, now = self._limits, self._processes(), time.monotonic()
        pids = [process.pid for process in found]
        # The first sum misses children that lived between two ticks, and the second those that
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
        if self._over_disk(pids):
            return "disk"
        # One process is held by its limit on address space.
        allowed = self._cell.resident + limits.memory_mb * 2**20
        if len(pids) > 1 and processes.proportional_memory(pids) > allowed:
            return "memory"
        if cpu > limits.cpu_seconds:
            return "cpu"
        if max(cpu + self._asleep, (now - self._started) / PATIENCE) > limits.wall_seconds:
            return "wall"
        return None

    def _over_disk(self, pids: list[int]) -> bool:
        return scratch.exceeds(self._limits.disk_mb * 2**20, self._cell.writable, pids)


def _client_left() -> bool:
    raise EOFError("the client hung up")
