"""The protocol: one request and one reply on each connection to a Unix socket.

A message is a 4-byte length, a JSON header of that length, and then the parts whose sizes the
header lists under `parts`.

| request                   | reply                                                            |
| `limits`; part: the code  | `status`, `note`, `seconds`, `folders`, `killed`;                |
|                           | parts: standard output, standard error, figures                  |
| no `limits` (a greeting)  | `protections`, `slots`                                           |

Any request may get `fault` instead: the machinery failed, and the program has no result.
"""

import json
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

PROTOCOL = 1


@dataclass(frozen=True)
class Limits:
    """Validated and documented by the client, in reams/sandbox/limits.py."""

    cpu_seconds: float
    wall_seconds: float
    memory_mb: int
    processes: int
    output_kb: int
    disk_mb: int


def receive(connection: socket.socket, size: int) -> bytes:
    content = b""
    while len(content) < size:
        if not (more := connection.recv(size - len(content))):
            raise EOFError("the client hung up")
        content += more
    return content


def receive_header(connection: socket.socket) -> dict[str, Any]:
    size = int.from_bytes(receive(connection, 4))
    if size > 2**16:
        raise ValueError("not a request")
    return dict(json.loads(receive(connection, size)))


def send(
    connection: socket.socket, reply: Mapping[str, Any], parts: Sequence[memoryview] = ()
) -> None:
    header = json.dumps({**reply, "parts": [len(part) for part in parts]}).encode()
    connection.sendall(len(header).to_bytes(4) + header)
    for part in filter(None, parts):
        connection.sendall(part)
