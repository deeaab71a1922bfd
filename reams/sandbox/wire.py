"""The client's half of the protocol that sandbox_image/wire.py describes."""

import base64
import io
import json
import os
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reams.sandbox.execution import Execution, Figure

PROTOCOL = 2

# A socket's address holds 108 bytes.
_LONGEST_ADDRESS = 100


def dial(connection: socket.socket, address: Path) -> None:
    if len(os.fsencode(address)) <= _LONGEST_ADDRESS:
        connection.connect(str(address))
        return
    folder = os.open(address.parent, os.O_RDONLY)
    try:
        connection.connect(f"/proc/self/fd/{folder}/{address.name}")
    finally:
        os.close(folder)


def exchange(
    connection: socket.socket, request: Mapping[str, Any], code: bytes
) -> tuple[dict[str, Any], list[bytes]]:
    """Send a request and return the reply with its parts. Raises EOFError if it is cut short."""
    header = json.dumps({**request, "protocol": PROTOCOL, "parts": [len(code)]}).encode()
    connection.sendall(len(header).to_bytes(4) + header + code)
    with connection.makefile("rb") as stream:
        reply = json.loads(_read(stream, int.from_bytes(_read(stream, 4))))
        return reply, [_read(stream, size) for size in reply["parts"]]


def read_execution(reply: Mapping[str, Any], parts: list[bytes]) -> Execution:
    stdout, stderr = (part.decode(errors="replace") for part in parts[:2])
    # Tracebacks are stored and shown to models, so they must read the same on every machine.
    for folder in reply["folders"]:
        stdout = stdout.replace(f'File "{folder}/', 'File "')
        stderr = stderr.replace(f"{folder}/", "")
    if note := reply["note"]:
        stderr += f"{note}\n" if stderr.endswith("\n") or not stderr else f"\n{note}\n"
    return Execution(reply["status"], stdout, stderr, reply["seconds"], _read_figures(parts[2]))


def _read_figures(part: bytes) -> tuple[Figure, ...]:
    """This part was written in the program's own process, so it may hold anything."""
    try:
        pairs = json.loads(part.decode()) if part else []
        return tuple(Figure(dict(data), base64.b64decode(png)) for data, png in pairs)
    except (ValueError, TypeError, RecursionError):
        return ()


def _read(stream: io.BufferedIOBase, size: int) -> bytes:
    content = stream.read(size)
    if len(content) < size:
        raise EOFError("the worker closed the connection")
    return content
