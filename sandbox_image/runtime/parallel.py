"""Lets `multiprocessing` work without /dev/shm or named sockets, which programs would share."""

import atexit
import ctypes
import importlib
import mmap
import multiprocessing
import os
import socket
from multiprocessing import connection, heap, managers, util
from typing import Any

from sandbox_image.confine import kernel

# What a program is told, so that its pools fit its limits and are the same size everywhere.
CORES = 2

_semaphores: list[mmap.mmap] = []
# A pair of sockets for each Manager. A new connection is passed in through it.
_doors: list[tuple[socket.socket, socket.socket]] = []
_multiprocessing = importlib.import_module("_multiprocessing")


class _Semaphore(_multiprocessing.SemLock):  # type: ignore[misc, name-defined]
    """Lies in anonymous shared memory, which forks inherit."""

    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
        _semaphores.append(memory := mmap.mmap(-1, mmap.PAGESIZE))
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        if kernel.libc.sem_init(ctypes.c_void_p(address), 1, value):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return cls._rebuild(address, kind, maxvalue, None)


class _Listener:
    def __init__(self, address: int, backlog: int) -> None:
        self.address = address

    def accept(self) -> Any:
        return connection.Connection(socket.recv_fds(_doors[self.address][0], 1, 1)[1][0])


def _client(address: int, authkey: bytes) -> Any:
    ours, theirs = connection.Pipe()
    with theirs:
        socket.send_fds(_doors[address][1], [b"."], [theirs.fileno()])
    connection.answer_challenge(ours, authkey)
    connection.deliver_challenge(ours, authkey)
    return ours


def adapt() -> None:
    vars(os).update(cpu_count=lambda: CORES, process_cpu_count=lambda: CORES)
    vars(_multiprocessing)["SemLock"] = _Semaphore
    setattr(heap.Arena, "_dir_candidates", [])  # noqa: B010

    # Only a fork inherits those semaphores, so it serves for every start method.
    fork = multiprocessing.get_context("fork")
    contexts = vars(multiprocessing.context)
    contexts["_concrete_contexts"].update(spawn=fork, forkserver=fork)
    contexts["_default_context"]._default_context = fork

    start = managers.BaseManager.start

    def start_manager(manager: Any, *arguments: Any, **keywords: Any) -> None:
        manager._address = len(_doors)
        _doors.append(socket.socketpair())
        start(manager, *arguments, **keywords)

    setattr(managers.BaseManager, "start", start_manager)  # noqa: B010
    vars(managers)["listener_client"]["pickle"] = (_Listener, _client)
    atexit.register(vars(util)["_exit_function"])
    for name in ("pool", "popen_fork", "queues", "synchronize"):
        importlib.import_module(f"multiprocessing.{name}")
