"""A confined container that cannot outlive the process that started it.

That process holds the container's standard input open. However it ends, SIGKILL included, the
engine closes that input, the container's command stops, and the engine removes the container
with its volumes. Nothing has a name, so two runs cannot collide.
"""

import codecs
import socket
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from docker.errors import DockerException
from docker.types import LogConfig
from docker.utils.socket import STDOUT, frames_iter

from reams.base.errors import MachineryError
from reproduce.containers.engine import Engine

LABEL = "reams.container"
# The images' own user, who owns nothing on a host.
NOBODY = 65532

# No start takes this long, so a container that has waited for one has lost its owner.
ABANDONED_SECONDS = 600
REMOVAL_SECONDS = 60


class Container:
    def __init__(self, engine: Engine, identifier: str) -> None:
        self.id = identifier
        self._engine = engine
        self._status: int | None = None
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._streams = engine.attach_socket(identifier, params=streams)
        # Both begin before the container does: once it has gone, it cannot be asked. The engine
        # sends this reply's headers when it has begun to wait, which the SDK's `wait` hides.
        address = f"{engine.base_url}/v{engine.api_version}/containers/{identifier}/wait"
        self._exit = engine.post(address, params={"condition": "next-exit"}, stream=True)
        self._threads = [
            threading.Thread(target=work, daemon=True) for work in (self._relay, self._await_end)
        ]
        for thread in self._threads:
            thread.start()

    def send(self, content: bytes) -> None:
        """Write to the command's standard input. If it has ended already, `wait` tells how."""
        with suppress(OSError):
            connection_of(self._streams).sendall(content)

    def wait(self) -> int:
        """The command's exit status, once all of its output has been passed on."""
        for thread in self._threads:
            # In short waits, because Ctrl-C does not interrupt a join on Windows.
            while thread.is_alive():
                thread.join(1)
        if self._status is None:
            raise MachineryError("The Docker engine stopped answering. Run the command again.")
        return self._status

    def close(self) -> None:
        for thread in self._threads:
            thread.join(REMOVAL_SECONDS)
        hang_up(self._streams)

    def _relay(self) -> None:
        decoders = [codecs.getincrementaldecoder("utf-8")("replace") for _ in range(2)]
        for stream, content in frames_iter(self._streams, tty=False):
            is_output = stream == STDOUT
            # The container would block if reading stopped when the terminal went away.
            with suppress(OSError, ValueError):
                text = decoders[is_output].decode(content)
                print(text, end="", file=sys.stdout if is_output else sys.stderr, flush=True)

    def _await_end(self) -> None:
        with suppress(DockerException, OSError, KeyError), self._exit:
            self._status = self._exit.json()["StatusCode"]
            # This gives the status too, but under Podman it is always 0.
            self._engine.wait(self.id, condition="removed")


@contextmanager
def start_container(
    engine: Engine,
    image: str,
    command: Sequence[str],
    grants: Mapping[str, Any],
    **settings: Any,
) -> Iterator[Container]:
    """`grants` are the SDK's host settings, on top of those that allow nothing."""
    _remove_abandoned(engine)
    nothing = {"network_mode": "none", "security_opt": ["no-new-privileges"]}
    host = engine.create_host_config(
        read_only=True,
        cap_drop=["ALL"],
        auto_remove=True,
        log_config=LogConfig(type="none"),
        **{**nothing, **grants},
    )
    identifier = engine.create_container(
        image,
        list(command),
        stdin_open=True,
        labels=[LABEL],
        host_config=host,
        # A proxy's address may hold a password, and only a container with a network needs it.
        use_config_proxy="network_mode" in grants,
        **settings,
    )["Id"]
    container = None
    try:
        container = Container(engine, identifier)
        engine.start(identifier)
        yield container
    finally:
        _remove(engine, identifier)
        if container:
            container.close()


def connection_of(streams: Any) -> socket.socket:
    """The socket behind what the SDK returns, which for a Unix socket can only be read."""
    connection: socket.socket = getattr(streams, "_sock", streams)
    return connection


def hang_up(streams: Any) -> None:
    with suppress(OSError):
        connection_of(streams).shutdown(socket.SHUT_RDWR)
    getattr(streams, "_response", streams).close()


def _remove(engine: Engine, identifier: str) -> None:
    # The engine may have removed it already, or be doing so.
    with suppress(DockerException, OSError):
        engine.remove_container(identifier, v=True, force=True)


def _remove_abandoned(engine: Engine) -> None:
    """A kill between a container's creation and its start is the one that leaves something."""
    for found in engine.containers(all=True, filters={"label": LABEL, "status": "created"}):
        if time.time() - found["Created"] > ABANDONED_SECONDS:
            _remove(engine, found["Id"])
