"""The protocol: one request and one reply on each connection to a Unix socket.

A message is a 4-byte length, a JSON header of that length, and then the parts whose sizes the
header lists under `parts`.

A request has `protocol` and one part. With `limits`, that part is a program, and the reply has
`status`, `note` (why it was stopped), `seconds`, `folders` (to cut from tracebacks), `killed` (if
from outside), and three parts: standard output, standard error and figures. Without `limits` it is
a greeting, and the reply has `protections` and `slots`.

A request with `session` keeps the connection, under Landlock only. The next request gives the
session's `limits`, and each later one a cell, whose reply also says if the session has `ended`.

Any request may get `fault` instead: the machinery failed, and the program has no result.
"""

import json
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

PROTOCOL = 2

_LARGEST_PART = 16 * 2**20


@dataclass(frozen=True)
class ProgramLimits:
    """Validated and documented by the client, in reams/sandbox/limits.py."""

    cpu_seconds: float
    max_slowdown: float
    wall_seconds: float
    memory_mb: int
    processes: int
    output_kb: int
    disk_mb: int


def receive(connection: socket.socket) -> tuple[dict[str, Any], bytes]:
    """A request's header and its code."""
    request = dict(json.loads(_read(connection, int.from_bytes(_read(connection, 4)))))
    if request.get("protocol") != PROTOCOL:
        raise ValueError("the client is of another version of the kit; build the images again")
    return request, _read(connection, request["parts"][0])


def send(connection: socket.socket, reply: Mapping[str, Any], parts: Sequence[bytes] = ()) -> None:
    header = json.dumps({**reply, "parts": [len(part) for part in parts]}).encode()
    connection.sendall(b"".join([len(header).to_bytes(4), header, *parts]))


def _read(connection: socket.socket, size: int) -> bytes:
    if size > _LARGEST_PART:
        raise ValueError("the request is too large")
    content = bytearray()
    while len(content) < size:
        if not (more := connection.recv(size - len(content))):
            raise EOFError("the client hung up")
        content += more
    return bytes(content)
