"""The sandbox's worker: `python -m sandbox_image.worker SOCKET`.

    worker          holds the socket, and restarts the pool     worker.py
      pool          imports the libraries once                  pool.py, runtime/preload.py
        slot        one for each core; watches a program        slot.py, limits/
        forker      forks for its slot, and reaps               forker.py
          child     confines itself, then runs one program      confine/, runtime/script.py
        keeper      one for each core; with its own forker,     sessions/
                    runs the cells of sessions

If any process of the pool dies, the worker kills all that is left and starts a new pool.
"""

import argparse
import os
import pickle
import resource
import select
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, NoReturn

from sandbox_image import wire
from sandbox_image.confine import bubblewrap, kernel, landlock, seccomp, visible
from sandbox_image.confine.plan import ConfinementPlan, Unconfinable, require_seccomp, usable_cores
from sandbox_image.limits import processes

MOST_SLOTS = 16
# Under bubblewrap each slot loads the libraries for itself.
MOST_BUBBLEWRAP_SLOTS = 4
# How soon a dead pool is noticed.
CHECK_SECONDS = 0.1
ELSEWHERE = (
    "If this is a rented container, such as one under gVisor, only serve the models here, and run "
    "the kit on another machine (docs/models.md)."
)

# All that a program finds in its environment, besides HOME and TMPDIR.
ENVIRONMENT = {
    "PATH": "/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONNOUSERSITE": "1",
    "MPLBACKEND": "agg",
    # The same fonts on every machine, and no time spent on looking for others.
    "MPL_IGNORE_SYSTEM_FONTS": "1",
    # A process with threads cannot fork, and sums come out the same on any number of cores.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # Each further arena would take 64 MB of a program's address space.
    "MALLOC_ARENA_MAX": "1",
}


def main() -> None:
    options = _parse_arguments()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, _stop)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        kernel.adopt_orphans()
    except OSError:
        sys.exit(f"this kernel cannot hold on to a program's subprocesses. {ELSEWHERE}")
    # Clusters often raise this, and each thread's stack counts against a program's memory.
    kernel.cap(resource.RLIMIT_STACK, 8 * 2**20)
    # When memory runs out, the kernel should take a program, and not the models' process.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    lifeline = [sys.stdin.fileno()] if options.attached else []
    address: Path = options.socket
    mode = address.parent.stat().st_mode
    with (
        _removing_if_abandoned(address.parent, lifeline),
        _listen(address) as listener,
        tempfile.TemporaryDirectory(prefix="reams-", ignore_cleanup_errors=True) as folder,
    ):
        try:
            try:
                plan = _plan(options, Path(folder).resolve())
                if not (options.contained or options.any_library):
                    plan = replace(plan, importable=visible.importable())
                # A cleaner of temporary files may take these. The client then starts a new worker.
                needed = [address, *Path(folder).iterdir(), *plan.links.iterdir()]
                _supervise(listener, plan, lifeline, [] if options.contained else needed)
            except Unconfinable as reason:
                processes.end_children()
                print(reason, file=sys.stderr, flush=True)
                while _is_alive(lifeline, listener.fileno()):
                    _turn_away(listener, str(reason))
        finally:
            processes.end_children()
            with suppress(OSError):
                if address.parent.stat().st_mode != mode:
                    address.parent.chmod(mode)
                address.unlink()


@contextmanager
def _removing_if_abandoned(folder: Path, lifeline: list[int]) -> Iterator[None]:
    """Whoever started this worker may have died, or may die before it clears the folder away."""
    try:
        yield
    finally:
        if not _is_alive(lifeline):
            with suppress(OSError):
                folder.rmdir()


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Run programs that arrive on a Unix socket.")
    add = parser.add_argument
    add("socket", type=lambda text: Path(text).absolute())
    add("--slots", type=int, help="programs at once; by default, one for each core")
    add("--hide", type=Path, action="append", default=[], help="keep this folder unreadable")
    add("--attached", action="store_true", help="stop when standard input closes")
    add("--contained", action="store_true", help="this runs in the sandbox's own container")
    add("--any-library", action="store_true", help="allow imports that the image would lack")
    add("--landlock-abi", type=int, default=99, help="act as on an older kernel; 0 for none")
    add("--no-notify", action="store_true", help="act as on a kernel before 5.5")
    return parser.parse_args()


def _plan(options: argparse.Namespace, own: Path) -> ConfinementPlan:
    """The first of Landlock, bubblewrap and the container alone that works here."""
    require_seccomp()
    abi = min(landlock.abi(), options.landlock_abi)
    notify = not options.no_notify and seccomp.can_notify()
    slots = max(1, options.slots or min(usable_cores(), MOST_SLOTS))
    folder, links = own / "slots", own / "libraries"
    folder.mkdir()
    readable = [*visible.readable(), *visible.gather(links)]
    hidden = visible.hidden(readable, [*options.hide, own, options.socket.parent])
    by_landlock = ConfinementPlan("landlock", abi, notify, slots, folder, links, readable, hidden)
    if abi and (notify or by_landlock.signals_scoped):
        return by_landlock
    if not (fault := bubblewrap.why_not(readable, hidden)):
        slots = options.slots or min(slots, MOST_BUBBLEWRAP_SLOTS)
        home = bubblewrap.FOLDER
        return ConfinementPlan(
            "bubblewrap", 0, notify, slots, home, links, readable, hidden, [home]
        )
    if abi:
        # Safe, but a program cannot signal even its own children.
        return by_landlock
    if options.contained and (swept := _seal_container(options.socket.parent, own)):
        # Programs would see each other's files, so they take turns.
        return ConfinementPlan("container", 0, notify, 1, folder, links, readable, hidden, swept)
    raise Unconfinable(
        f"No program was run: this kernel has no Landlock, and bubblewrap {fault}. Install "
        "bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`, or from conda-forge) and "
        "allow user namespaces, or use Docker, or Linux 5.13 or later with Landlock enabled. "
        + ELSEWHERE
    )


def _seal_container(socket_folder: Path, folder: Path) -> list[Path]:
    """The places to empty after each program, or none if this is not a container that we own."""
    swept = [
        path for path in (Path("/tmp"), Path("/dev/shm"), Path("/dev/mqueue")) if path.is_dir()
    ]
    if (
        os.getuid() == 0
        or not os.statvfs("/").f_flag & os.ST_RDONLY
        or socket_folder.stat().st_uid != os.getuid()
        or [entry for path in swept for entry in path.iterdir()] != [folder]
    ):
        return []
    # Programs cannot chmod, so this keeps them from replacing the socket.
    socket_folder.chmod(0o555)
    kernel.set_inspectable(False)
    return swept


def _listen(address: Path) -> socket.socket:
    address.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    # By its bare name, because an address holds only 108 bytes.
    os.chdir(address.parent)
    listener.bind(address.name)
    os.chdir("/")
    # The folder's mode decides who may connect.
    address.chmod(0o666)
    listener.listen(socket.SOMAXCONN)
    return listener


def _supervise(
    listener: socket.socket, plan: ConfinementPlan, lifeline: list[int], needed: list[Path]
) -> None:
    """Keep a pool running, until the client has gone or one of the `needed` paths has."""
    count = plan.slots if plan.mechanism == "bubblewrap" else 1
    while True:
        with tempfile.TemporaryFile() as log:
            pools = [_start_pool(plan, listener, log) for _ in range(count)]
            while all(pool.poll() is None for pool in pools):
                if not (_is_alive(lifeline) and all(map(os.path.lexists, needed))):
                    return
            processes.end_children()
            if not all(map(os.path.lexists, needed)):
                return
            # bubblewrap reports a kill as 128 plus the signal. Any other failure would recur.
            if any(0 < (pool.poll() or 0) < 128 for pool in pools):
                log.seek(0)
                lines = log.read().decode(errors="replace").strip().splitlines() or ["no message"]
                print(*lines, sep="\n", file=sys.stderr)
                raise Unconfinable(f"The sandbox's worker failed: {lines[-1]}")
        # Clients count their tries, and so give up on a pool that is killed at every start.
        _turn_away(listener, "The sandbox's worker keeps being killed. Is memory short?")


def _start_pool(
    plan: ConfinementPlan, listener: socket.socket, log: IO[bytes]
) -> subprocess.Popen[bytes]:
    inherited = {n: os.environ[n] for n in ("LD_LIBRARY_PATH", "PYTHONHOME") if n in os.environ}
    path = [str(Path(__file__).parents[1]), str(plan.links), os.environ.get("PYTHONPATH")]
    command = [sys.executable, "-P", "-m", "sandbox_image.pool"]
    if plan.mechanism == "bubblewrap":
        command = bubblewrap.command(plan.readable, plan.hidden) + command
    # With a cluster's shared libraries in it, the plan is too long for an argument.
    with tempfile.TemporaryFile() as file:
        pickle.dump(plan, file)
        file.seek(0)
        descriptors = [listener.fileno(), file.fileno()]
        return subprocess.Popen(
            [*command, *map(str, descriptors)],
            env=ENVIRONMENT | inherited | {"PYTHONPATH": os.pathsep.join(filter(None, path))},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=descriptors,
        )


def _is_alive(lifeline: list[int], *wake_for: int) -> bool:
    """Wait a moment, and say whether the process that started this worker is still there."""
    ready = select.select([*lifeline, *wake_for], [], [], CHECK_SECONDS)[0]
    return all(os.read(descriptor, 4096) for descriptor in lifeline if descriptor in ready)


def _turn_away(listener: socket.socket, fault: str) -> None:
    """Answer every waiting client with `fault`."""
    clients = []
    while select.select([listener], [], [], 0)[0]:
        clients.append(listener.accept()[0])
    for client in clients:
        with client, suppress(OSError, EOFError, ValueError, LookupError):
            client.settimeout(1)
            wire.receive(client)
            wire.send(client, {"fault": fault})


def _stop(*_: object) -> NoReturn:
    # A second signal must not cut the clearing up short.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    sys.exit()


if __name__ == "__main__":
    main()
