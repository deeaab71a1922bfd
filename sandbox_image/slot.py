"""A slot takes one request at a time from the socket, has it run, and replies."""

import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from sandbox_image import link, wire
from sandbox_image.confine.plan import ConfinementPlan
from sandbox_image.limits import scratch
from sandbox_image.limits.usage import Breach, Usage
from sandbox_image.limits.watch import Watch
from sandbox_image.link import Report
from sandbox_image.runtime.preload import needs_libraries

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


class Slot:
    def __init__(
        self,
        plan: ConfinementPlan,
        number: int,
        report: Report,
        small: socket.socket,
        full: socket.socket,
        sessions: socket.socket,
    ) -> None:
        """`small` and `full` lead to the forkers without and with the libraries."""
        self._sessions = sessions
        self._plan, self._report, self._small, self._full = plan, report, small, full
        self._program, self._scratch = plan.program(number), plan.scratch(number)
        self._writable = plan.swept or [self._scratch]
        self._folders = library_folders(plan, self._program)

    def serve(self, listener: socket.socket) -> None:
        while True:
            with listener.accept()[0] as client, suppress(EOFError, OSError):
                client.settimeout(STALL_SECONDS)
                wire.send(client, *self._answer(client))

    def _answer(self, client: socket.socket) -> tuple[dict[str, Any], list[bytes]]:
        try:
            request, source = wire.receive(client)
            if "session" in request:
                socket.send_fds(self._sessions, [b"."], [client.fileno()])
                return {}, []
            if "limits" not in request:
                return {"protections": self._plan.protections, "slots": self._plan.slots}, []
            return self._run(client, wire.ProgramLimits(**request["limits"]), source)
        except (OSError, ValueError, TypeError, LookupError) as error:
            return {"fault": f"The sandbox could not run a program: {error}."}, []

    def _run(
        self, client: socket.socket, limits: wire.ProgramLimits, source: bytes
    ) -> tuple[dict[str, Any], list[bytes]]:
        forker = self._full if needs_libraries(source) else self._small
        try:
            self._program.write_bytes(source)
            watch = Watch(forker, limits, Usage(limits, self._writable, self._plan.notify))
            watch.run(client)
            full = watch.events[link.REAPED][0] != 0 and any(map(scratch.is_full, self._writable))
        finally:
            ending, figures = self._report.take()
            self._sweep()
        reply = _conclude(watch, ending, limits)
        if full and reply["status"] == "error":
            raise OSError(f"the disk that holds {self._scratch} is full; free some space")
        reply |= {"seconds": watch.seconds, "folders": self._folders}
        return reply, [bytes(watch.stdout), bytes(watch.stderr), figures]

    def _sweep(self) -> None:
        try:
            for folder in self._writable:
                scratch.empty(folder)
            if self._plan.swept:
                self._scratch.mkdir(parents=True)
            self._program.unlink(missing_ok=True)
        except FileNotFoundError:
            sys.exit()  # A cleaner of temporary files took the folder. A new pool makes it again.
        except OSError as error:
            # Not a fault to reply with and carry on: the next program would find these files.
            raise RuntimeError(f"{self._scratch} cannot be emptied: {error}") from error


def library_folders(plan: ConfinementPlan, program: Path) -> list[str]:
    """What the client cuts from tracebacks, longest first."""
    folders = {entry for entry in sys.path if plan.can_read(Path(entry))}
    folders |= {str(Path(__file__).parent), str(program.parent)}
    return sorted(folders, key=len, reverse=True)


def stopped(breach: Breach, limits: wire.ProgramLimits) -> dict[str, Any]:
    status = "timeout" if breach in ("cpu", "wall") else "limit"
    return {"status": status, "note": NOTES[breach].format(limits)}


def _conclude(watch: Watch, ending: int, limits: wire.ProgramLimits) -> dict[str, Any]:
    """The status rests on what the slot saw. The report can only say why a failure failed."""
    code = watch.events[link.REAPED][0]
    if watch.breach:
        return stopped(watch.breach, limits)
    if -code in (signal.SIGKILL, signal.SIGTERM) and not watch.sent_signals:
        note = "Stopped: the program was killed from outside, most likely for want of memory."
        return {"status": "limit", "note": note, "killed": True}
    if link.CONFINED not in watch.events:
        cause = watch.stderr.decode(errors="replace") or f"exit code {code}"
        raise OSError(f"its process could not be confined ({cause})")
    if link.NOT_PYTHON in watch.events:
        return {"status": "syntax_error", "note": ""}
    if code == 0:
        return {"status": "ok", "note": ""}
    if ending == Report.OUT_OF_MEMORY:
        return stopped("memory", limits)
    if ending == Report.FIGURES_TOO_LARGE:
        note = f"Stopped: the program's figures take more than {Report.ROOM // 2**20} MB."
        return {"status": "limit", "note": note}
    if code == -signal.SIGXFSZ:
        return stopped("disk", limits)
    note = f"The program was ended by a signal: {signal.strsignal(-code)}." if code < 0 else ""
    return {"status": "error", "note": note}
