"""A slot takes one request at a time, and forks a fresh child of the preloaded worker for it.

It never reads a program's code, and keeps its output outside the heap, so no child inherits
anything of an earlier one.
"""

import os
import signal
import socket
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NoReturn

from sandbox_image import child, kernel, landlock, processes, scratch, seccomp, visible, wire
from sandbox_image.plan import Plan
from sandbox_image.script import Report
from sandbox_image.watch import Breach, Watch

# A client that stalls in the middle of a message gives up its slot after this long.
STALL_SECONDS = 60

NOTES: dict[Breach, str] = {
    "cpu": "Stopped: the program used more than {0.cpu_seconds:g} s of CPU time.",
    "wall": "Stopped: the program ran for more than {0.wall_seconds:g} s.",
    "memory": "Stopped: the program needed more than {0.memory_mb} MB of memory.",
    "processes": "Stopped: the program had more than {0.processes} processes and threads.",
    "output": "Stopped: the program printed more than {0.output_kb} KB.",
    "disk": "Stopped: the program wrote more than {0.disk_mb} MB of files.",
}


def serve(listener: socket.socket, plan: Plan, number: int) -> NoReturn:
    kernel.adopt_orphans()
    cell = _prepare(plan, plan.folder / str(number))
    libraries = {*sys.path, str(Path(__file__).parents[1])} - {"/"}
    folders = sorted({*libraries, str(cell.scratch.parent)}, key=len, reverse=True)
    while True:
        with listener.accept()[0] as client, suppress(EOFError, ConnectionError, TimeoutError):
            client.settimeout(STALL_SECONDS)
            try:
                request = wire.receive_header(client)
                if request.get("protocol") != wire.PROTOCOL:
                    raise ValueError("it belongs to another version of the kit; rebuild its image")
                if "limits" not in request:
                    wire.send(client, {"protections": plan.protections, "slots": plan.slots})
                    continue
                limits = wire.Limits(**request["limits"])
                _run(cell, limits, client, request["parts"][0], folders)
            except (ConnectionError, TimeoutError):
                raise
            except (OSError, ValueError, TypeError, LookupError) as error:
                wire.send(client, {"fault": f"The sandbox could not run a program: {error}."})


def _prepare(plan: Plan, folder: Path) -> child.Cell:
    home = folder / "scratch"
    home.mkdir(parents=True, exist_ok=True)
    os.environ.update(HOME=str(home), TMPDIR=str(home))
    tempfile.tempdir = str(home)
    sys.path.insert(0, str(home))
    ruleset = None
    if plan.walls == "landlock":
        readable = [*plan.readable, *visible.DEVICES, folder]
        ruleset = landlock.ruleset(
            plan.landlock_abi, readable, plan.hidden, [home, Path(os.devnull)]
        )
    cell = child.Cell(
        os.getpid(),
        str(folder / "program.py"),
        home,
        plan.swept or [home],
        ruleset,
        seccomp.Filter(plan.notify, plan.signals_fenced),
        *processes.own_memory(),
    )
    # This slot may replace one that was killed in the middle of a program.
    _sweep(cell)
    return cell


def _run(
    cell: child.Cell, limits: wire.Limits, client: socket.socket, size: int, folders: list[str]
) -> None:
    with ExitStack() as closing:
        closing.callback(_sweep, cell)
        control, their_control = socket.socketpair()
        closing.enter_context(control)
        (stdout, their_stdout), (stderr, their_stderr) = os.pipe(), os.pipe()
        closing.callback(os.close, stdout)
        closing.callback(os.close, stderr)
        report = Report()
        started = time.monotonic()
        try:
            if not (pid := os.fork()):
                channels = child.Channels(their_control, their_stdout, their_stderr, report)
                child.enter(cell, limits, client, size, channels)
        finally:
            their_control.close()
            os.close(their_stdout)
            os.close(their_stderr)
        try:
            watch = Watch(pid, cell, limits, control, (stdout, stderr), closing)
            watch.wait(client)
        finally:
            code, cpu_seconds = processes.end_program(pid)
        seconds = time.monotonic() - started
        watch.settle(cpu_seconds)
        reply = _conclude(watch, code, report, limits)
        if reply["status"] == "error" and any(map(scratch.is_full, cell.writable)):
            raise OSError(f"the disk that holds {cell.scratch} is full; free some space")
    parts = [*(output.content for output in watch.outputs), report.figures]
    wire.send(client, reply | {"seconds": seconds, "folders": folders}, parts)


def _conclude(watch: Watch, code: int, report: Report, limits: wire.Limits) -> dict[str, Any]:
    """The status rests on what the slot saw. The report can only say why a failure failed."""
    if watch.breach:
        status = "timeout" if watch.breach in ("cpu", "wall") else "limit"
        return {"status": status, "note": NOTES[watch.breach].format(limits)}
    if code == -signal.SIGKILL and not watch.sent_signals:
        note = "Stopped: the system killed the program, most likely for want of memory."
        return {"status": "limit", "note": note, "killed": True}
    if child.CONFINED not in watch.told:
        cause = bytes(watch.outputs[1].content).decode(errors="replace") or f"exit code {code}"
        raise OSError(f"its process could not be confined ({cause})")
    if child.NOT_PYTHON in watch.told:
        return {"status": "syntax_error", "note": ""}
    if code == 0:
        return {"status": "ok", "note": ""}
    if report.ending == Report.OUT_OF_MEMORY:
        return {"status": "limit", "note": NOTES["memory"].format(limits)}
    if report.ending == Report.FIGURES_TOO_LARGE:
        note = f"Stopped: the program's figures take more than {Report.SIZE // 2**20} MB."
        return {"status": "limit", "note": note}
    if code == -signal.SIGXFSZ:
        return {"status": "limit", "note": NOTES["disk"].format(limits)}
    note = f"The program was ended by a signal: {signal.strsignal(-code)}." if code < 0 else ""
    return {"status": "error", "note": note}


def _sweep(cell: child.Cell) -> None:
    for folder in cell.writable:
        scratch.empty(folder)
    if cell.scratch not in cell.writable:
        cell.scratch.mkdir(parents=True)
    with suppress(FileNotFoundError):
        os.unlink(cell.program)  # noqa: PTH108
