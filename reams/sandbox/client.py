"""Sends programs to a worker, and sends them again if the worker dies under them."""

import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from reams.base.errors import MachineryError
from reams.sandbox import wire
from reams.sandbox.execution import Execution
from reams.sandbox.limits import Limits

# No program is near this size, and it is refused before any memory is spent on it.
LARGEST_PROGRAM_BYTES = 4 * 2**20
# A fault that comes back this many times on one program will not go away.
TRIES = 6
# How long a socket may take to appear: a container that starts beside this one is seconds late.
START_SECONDS = 60.0
# Once a worker has answered, only a restart can make its socket vanish, and not for long.
RESTART_SECONDS = 10.0
# Allowance for loading the libraries from a slow disk, and for other clients' programs.
QUEUE_SECONDS = 600.0


class Client:
    """A thread-safe Sandbox. `revive` is called whenever nothing listens at `address`."""

    def __init__(
        self, address: Path, limits: Limits, revive: Callable[[], None] = lambda: None
    ) -> None:
        self.address = address
        self.limits = limits
        self._revive = revive
        self._lock = threading.Lock()
        self._connections: set[socket.socket] = set()
        self._closed = False

        greeting, _ = self._ask({}, b"", START_SECONDS)
        self.protections: dict[str, bool] = greeting["protections"]
        self.slots: int = greeting["slots"]
        """How many programs the worker runs at once."""
        # With a second program queued behind each, no slot waits for this process.
        self._threads = ThreadPoolExecutor(2 * self.slots, thread_name_prefix="sandbox")

    def within(self, cpu_seconds: float) -> "Client":
        """Another client of the same worker, whose programs get at most this much CPU time."""
        shorter = {"cpu_seconds": min(cpu_seconds, self.limits.cpu_seconds)}
        return Client(self.address, self.limits.model_copy(update=shorter), self._revive)

    def run(self, programs: Sequence[str]) -> list[Execution]:
        """Run each program as a script, several at once, and return the results in order."""
        return list(self.stream(programs))

    def stream(self, programs: Sequence[str], limits: Limits | None = None) -> Iterator[Execution]:
        """As `run`, but yield each result as soon as those before it are in."""
        if isinstance(programs, str):
            raise TypeError("Give a sequence of programs, not one string.")
        self._check_open()
        return self._threads.map(partial(self._run_one, _request(limits or self.limits)), programs)

    def start_session(self, connection: socket.socket, limits: Limits) -> None:
        """Make `connection` lead to a new session, which lasts until it is closed."""
        if not self.protections["landlock"]:
            raise MachineryError(
                "A session needs Landlock, in Linux 5.13 or later, to keep rollouts apart. "
                "On this kernel, `reams.execute(programs, notebook=True)` still runs single cells."
            )
        self._dial(connection, time.monotonic() + RESTART_SECONDS)
        request = _request(limits)
        connection.settimeout(_reply_seconds(request))
        for step in ({"session": True}, request):
            if fault := wire.exchange(connection, step, b"")[0].get("fault"):
                raise MachineryError(fault)

    def close(self) -> None:
        """Hang up, which makes the worker end this client's programs."""
        with self._lock:
            self._closed = True
            for connection in self._connections:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
        self._threads.shutdown()

    def _run_one(self, request: Mapping[str, Any], program: str) -> Execution:
        if isinstance(code := encode(program), Execution):
            return code
        reply, parts = self._ask(request, code, RESTART_SECONDS)
        if reply.get("killed"):
            # Perhaps by an operator, or for a neighbour's memory. A second time, it is its own.
            reply, parts = self._ask(request, code, RESTART_SECONDS)
        return wire.read_execution(reply, parts)

    def _ask(
        self, request: Mapping[str, Any], code: bytes, patience: float
    ) -> tuple[dict[str, Any], list[bytes]]:
        seconds = _reply_seconds(request)
        for attempt in range(TRIES):
            if attempt:
                time.sleep(0.05 * attempt)
            try:
                with self._connection(patience) as connection:
                    connection.settimeout(seconds)
                    reply, parts = wire.exchange(connection, request, code)
            except TimeoutError:
                raise MachineryError(
                    f"The sandbox at {self.address} gave no reply in {seconds:.0f} s. "
                    "Run the command again."
                ) from None
            except (OSError, EOFError) as error:
                self._check_open()
                fault = (
                    f"The sandbox's worker died {TRIES} times in a row ({error}). "
                    "See that the machine has memory to spare, and run the command again."
                )
                continue
            if "fault" not in reply:
                return reply, parts
            fault = reply["fault"]
        raise MachineryError(fault)

    @contextmanager
    def _connection(self, patience: float) -> Iterator[socket.socket]:
        with socket.socket(socket.AF_UNIX) as connection:
            with self._lock:
                self._connections.add(connection)
            try:
                self._dial(connection, time.monotonic() + patience)
                self._check_open()
                yield connection
            finally:
                with self._lock:
                    self._connections.discard(connection)

    def _dial(self, connection: socket.socket, deadline: float) -> None:
        while True:
            self._check_open()
            try:
                return wire.dial(connection, self.address)
            except OSError as error:
                absent = isinstance(error, FileNotFoundError | ConnectionRefusedError)
                if not absent or time.monotonic() > deadline:
                    raise MachineryError(
                        f"No sandbox answers at {self.address}: {error.strerror}. "
                        "Run the command again; `reams doctor` checks the set-up."
                    ) from None
            self._revive()
            time.sleep(0.02)

    def _check_open(self) -> None:
        if self._closed:
            raise MachineryError("The sandbox was closed before its programs had run.")


def encode(program: str) -> bytes | Execution:
    """The bytes to send, or the result of a program that is too long to send."""
    if not isinstance(program, str):
        raise TypeError(f"A program must be a string, not {type(program).__name__}.")
    code = program.encode(errors="surrogatepass")
    if len(code) > LARGEST_PROGRAM_BYTES:
        note = f"The program is longer than {LARGEST_PROGRAM_BYTES // 2**20} MB.\n"
        return Execution("limit", stderr=note)
    return code


def _request(limits: Limits) -> dict[str, Any]:
    wall_seconds = limits.wall_seconds or 3 * limits.cpu_seconds
    return {"limits": limits.model_dump() | {"wall_seconds": wall_seconds}}


def _reply_seconds(request: Mapping[str, Any]) -> float:
    return QUEUE_SECONDS + 100 * float(request.get("limits", {}).get("wall_seconds", 0))


@contextmanager
def connect(socket_path: Path | str, limits: Limits) -> Iterator[Client]:
    """Use a worker that something else has started, waiting for it if it is not up yet."""
    with closing(Client(Path(socket_path), limits)) as client:
        yield client
