"""A Python tool for one rollout: a confined session whose variables last from call to call."""

import asyncio
import os
import socket
import threading
import weakref
from contextlib import suppress
from typing import Self

from reams.base.errors import InputError, MachineryError
from reams.sandbox import wire
from reams.sandbox.client import encode
from reams.sandbox.execution import Execution
from reams.sandbox.shared import limits_with, shared_sandbox


class PythonTool:
    """Make one for each rollout (docs/library.md). The limit on time applies to each call.

    The session starts with the first call. It ends with `close`, or when nothing refers to it.
    """

    def __init__(
        self,
        *,
        cpu_seconds: float | None = None,
        memory_mb: int | None = None,
        max_characters: int = 4000,
    ) -> None:
        if max_characters < 2:
            raise InputError("max_characters must be at least 2.")
        self._limits = limits_with(cpu_seconds=cpu_seconds, memory_mb=memory_mb)
        self._half = max_characters // 2
        self._turn = threading.Lock()
        self._session: _Session | None = None

    def __call__(self, code: str) -> str:
        """What the code printed, then its error, as text for the model. A long middle is cut."""
        execution = self.run(code)
        parts = (execution.stdout.rstrip("\n"), execution.stderr.rstrip("\n"))
        text, half = "\n".join(filter(None, parts)), self._half
        if (cut := len(text) - 2 * half) > 0:
            return f"{text[:half]}\n[{cut:,} characters left out]\n{text[-half:]}"
        return text

    async def acall(self, code: str) -> str:
        """The same call, for an event loop. Cancelling it ends the session."""
        try:
            return await asyncio.to_thread(self, code)
        except asyncio.CancelledError:
            self.close()
            raise

    def run(self, code: str) -> Execution:
        """Run `code` as a notebook's next cell. Only a broken sandbox raises a `ReamsError`."""
        if isinstance(cell := encode(code), Execution):
            return cell
        client = shared_sandbox()
        with self._turn:
            session = self._session
            is_new = not (session and session.is_open)
            if not session or is_new:
                session = self._session = _Session()
            try:
                if is_new:
                    client.start_session(session.connection, self._limits)
                reply, parts = wire.exchange(session.connection, {}, cell)
                if "fault" in reply:
                    raise MachineryError(reply["fault"])
            except BaseException as error:
                # An interrupted call would otherwise leave its reply for the next one to read.
                cause = "died" if session.is_open else "was closed"
                session.end()
                if isinstance(error, OSError | EOFError):
                    raise MachineryError(
                        f"The tool's session {cause} during a call. The next call starts a new one."
                    ) from error
                raise
            if reply["ended"]:
                session.end()
        return wire.read_execution(reply, parts)

    def close(self) -> None:
        """End the session's processes and delete its files. A later call starts afresh."""
        if self._session:
            self._session.end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Session:
    """The worker keeps a session for as long as its connection is open."""

    def __init__(self) -> None:
        self.connection, self._owner = socket.socket(socket.AF_UNIX), os.getpid()
        self.end = weakref.finalize(self, _hang_up, self.connection, self._owner)

    @property
    def is_open(self) -> bool:
        """A fork of this process gets a session of its own."""
        return self.end.alive and self._owner == os.getpid()


def _hang_up(connection: socket.socket, owner: int) -> None:
    with connection, suppress(OSError):
        # Unlike closing, this also reaches the copies that forks hold.
        if owner == os.getpid():
            connection.shutdown(socket.SHUT_RDWR)
