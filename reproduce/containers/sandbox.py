"""The sandbox's container, for the runner or for a client on the host."""

import os
import platform
import socket
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from docker.errors import DockerException
from docker.types import Mount
from docker.utils.socket import frames_iter

from reams.base.errors import MachineryError
from reams.sandbox import Client, Limits, connect
from reproduce.containers.container import (
    NOBODY,
    Container,
    connection_of,
    hang_up,
    start_container,
)
from reproduce.containers.engine import Engine, maps_root_to_caller
from reproduce.containers.mounts import lent_to, unprivileged_user

SOCKET_FOLDER = "/run/reams"
SOCKET = f"{SOCKET_FOLDER}/socket"

MOST_SLOTS = 16
# The worker with its libraries loaded.
WORKER_MB = 512
WORKER_PROCESSES = 32

# Joins a command's standard streams to the worker's socket, waiting for that to appear.
RELAY = f"""
import os, select, socket, sys, time
worker = socket.socket(socket.AF_UNIX)
while worker.connect_ex({SOCKET!r}):
    time.sleep(0.05)
while True:
    source = select.select([0, worker], [], [])[0][0]
    if not (content := worker.recv(65536) if source is worker else os.read(0, 65536)):
        break
    if source is worker:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    else:
        worker.sendall(content)
"""


def sandbox_container(
    engine: Engine, image: str, limits: Limits, folder: Path | None = None, **settings: Any
) -> AbstractContextManager[Container]:
    """The worker, with its socket in a volume of its own or in the host's `folder`.

    The worker holds each program to `limits`. The container's limits are a second wall, wide
    enough that a program within its own never meets them.
    """
    slots = min(engine.info()["NCPU"], MOST_SLOTS)
    scratch_mb = slots * 4 * limits.disk_mb
    memory = f"{WORKER_MB + slots * limits.memory_mb + scratch_mb}m"
    grants = {
        "mounts": [Mount(SOCKET_FOLDER, str(folder), "bind")] if folder else [],
        "tmpfs": {"/tmp": f"size={scratch_mb}m,mode=1777"},
        "mem_limit": memory,
        "memswap_limit": memory,
        "pids_limit": WORKER_PROCESSES + slots * 2 * limits.processes,
    }
    command = ["python", "-m", "sandbox_image.worker", SOCKET, "--contained", "--attached"]
    return start_container(
        engine,
        image,
        [*command, f"--slots={slots}"],
        grants,
        volumes=None if folder else [SOCKET_FOLDER],
        **settings,
    )


@contextmanager
def host_sandbox(engine: Engine, image: str, limits: Limits) -> Iterator[Client]:
    """A sandbox in its container, for this process."""
    if not hasattr(socket, "AF_UNIX"):
        raise MachineryError("On Windows this command needs WSL 2. `reams reproduce` does not.")
    serve = _through_folder if shares_sockets(engine) else _through_engine
    with TemporaryDirectory(prefix="reams-", ignore_cleanup_errors=True) as private:
        (folder := Path(private, "sandbox")).mkdir()
        with serve(engine, image, limits, folder), connect(folder / "socket", limits) as client:
            yield client


def shares_sockets(engine: Engine) -> bool:
    """Whether the host can use a socket that a container makes in a mounted folder."""
    facts = engine.info()
    native = facts["KernelVersion"] == platform.release()
    return native and "Desktop" not in facts["OperatingSystem"] and not maps_root_to_caller(facts)


@contextmanager
def _through_folder(engine: Engine, image: str, limits: Limits, folder: Path) -> Iterator[None]:
    user = unprivileged_user()
    with lent_to(user, folder), sandbox_container(engine, image, limits, folder, user=str(user)):
        yield


@contextmanager
def _through_engine(engine: Engine, image: str, limits: Limits, folder: Path) -> Iterator[None]:
    """For an engine in a virtual machine: each connection is carried by a `docker exec`."""
    with (
        sandbox_container(engine, image, limits) as container,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        listener.bind(os.fspath(folder / "socket"))
        listener.listen(socket.SOMAXCONN)

        def accept() -> None:
            with suppress(OSError):
                while True:
                    arguments = (engine, container, listener.accept()[0])
                    threading.Thread(target=_carry, args=arguments, daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()
        try:
            yield
        finally:
            # On Linux only a shutdown wakes a thread that is in accept().
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


def _carry(engine: Engine, container: Container, client: socket.socket) -> None:
    """A fault just closes the connection: the client tries again, then says what happened."""
    with client, suppress(DockerException, OSError):
        # As another user than the programs, which therefore cannot touch it.
        command, user = ["python", "-ISc", RELAY], f"{NOBODY + 1}:{NOBODY + 1}"
        relay = engine.exec_create(container.id, command, stdin=True, stderr=False, user=user)
        streams = engine.exec_start(relay, socket=True)

        def send() -> None:
            with suppress(OSError):
                while content := client.recv(65536):
                    connection_of(streams).sendall(content)
                connection_of(streams).shutdown(socket.SHUT_WR)

        threading.Thread(target=send, daemon=True).start()
        try:
            for _, content in frames_iter(streams, tty=False):
                client.sendall(content)
            client.shutdown(socket.SHUT_RDWR)
        finally:
            hang_up(streams)
