"""The sandbox behind `reams.execute`: one for each process, started on first use."""

import atexit
import os
import threading
from collections.abc import Iterable

from pydantic import ValidationError

from reams.base.config_table import first_fault
from reams.base.errors import InputError
from reams.sandbox.client import Client, encode
from reams.sandbox.execution import Execution
from reams.sandbox.limits import Limits
from reams.sandbox.local import LocalWorker
from reams.sandbox.notebook import as_notebook_cell

# A variable reaches a trainer's spawned and remote workers, where a call would not.
CPU_SECONDS = "REAMS_CPU_SECONDS"

_lock = threading.Lock()
_running: tuple[LocalWorker, Client] | None = None


def execute(
    programs: Iterable[str],
    *,
    notebook: bool = False,
    cpu_seconds: float | None = None,
    memory_mb: int | None = None,
) -> list[Execution]:
    """Run each program as a script in the sandbox, several at once (docs/library.md).

    Whatever a program does is told by its `Execution`. A broken sandbox raises a `ReamsError`.
    """
    if isinstance(programs, str):
        raise TypeError("Give a sequence of programs, not one string.")
    programs = list(programs)
    limits = limits_with(cpu_seconds=cpu_seconds, memory_mb=memory_mb)
    for row, program in enumerate(programs):
        # One that is not a string is refused before any has run.
        if isinstance(encode(program), bytes) and notebook:
            programs[row] = as_notebook_cell(program)
    return list(shared_sandbox().stream(programs, limits)) if programs else []


def limits_with(**given: float | None) -> Limits:
    """The default limits, with those that are given in their place."""
    chosen: dict[str, object] = {name: value for name, value in given.items() if value is not None}
    source = ""
    if "cpu_seconds" not in chosen and (seconds := os.environ.get(CPU_SECONDS)):
        chosen["cpu_seconds"], source = seconds, f" {CPU_SECONDS} is {seconds}."
    try:
        return Limits.model_validate(chosen)
    except ValidationError as error:
        raise InputError(f"{first_fault(error)}.{source}") from None


def shared_sandbox() -> Client:
    global _running
    with _lock:
        if _running is None:
            _running = _start()
        return _running[1]


def _start() -> tuple[LocalWorker, Client]:
    limits, worker = limits_with(), LocalWorker()
    try:
        return worker, Client(worker.address, limits, worker.revive)
    except BaseException:
        worker.close()
        raise


@atexit.register
def _stop() -> None:
    """A process that ends without this still closes the worker's input, which stops it."""
    global _running
    if _running:
        (worker, client), _running = _running, None
        client.close()
        worker.close()


def _leave_to_parent() -> None:
    """A fork has none of the client's threads, and must neither stop the worker nor keep it."""
    global _running
    if _running:
        _running[0].disown()
    _running = None
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_leave_to_parent
    )
