"""Local isolation: the container's worker, started on this machine."""

import os
import shutil
import site
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from reams.base.errors import MachineryError
from reams.base.files import KIT, cache_dir
from reams.sandbox.client import Client
from reams.sandbox.limits import Limits

# What the interpreter may need in order to start. Nothing else of the user's is passed on.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "PYTHONHOME")


@contextmanager
def local_sandbox(limits: Limits, options: Sequence[str] = ()) -> Iterator[Client]:
    """Start a worker, with these command-line `options`, and stop it on the way out."""
    with (
        closing(LocalWorker(options)) as worker,
        closing(Client(worker.address, limits, worker.revive)) as client,
    ):
        yield client


class LocalWorker:
    """The worker's process. Only `close` clears it away, so a fork can drop its copy safely."""

    def __init__(self, options: Sequence[str] = ()) -> None:
        if not sys.platform.startswith("linux"):
            raise MachineryError(
                "Programs can be confined only on Linux, so none was run. Use a Linux container, "
                "or WSL 2 on Windows. The `reams` command can also use Docker Desktop."
            )
        self._options = options
        self._lock = threading.Lock()
        try:
            with ExitStack() as undo:
                self._log = undo.enter_context(tempfile.TemporaryFile())
                self._folder = Path(tempfile.mkdtemp(prefix="reams-"))
                undo.callback(shutil.rmtree, self._folder, ignore_errors=True)
                self.address = self._folder / "socket"
                self._process = self._start()
                self._files = undo.pop_all()
        except OSError as error:
            raise MachineryError(f"The sandbox's worker could not start: {error}.") from error

    def revive(self) -> None:
        """Start the worker again if it was killed or lost its files, but not if it failed."""
        with self._lock:
            status = self._process.poll()
            if status is None:
                return
            if status > 0:
                self._log.seek(0)
                cause = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise MachineryError(f"The sandbox's worker could not start: {cause}")
            self._hang_up()
            # A cleaner of temporary files may have removed it, and then anyone could take its name.
            self._folder.mkdir(mode=0o700, exist_ok=True)
            if self._folder.lstat().st_uid != os.getuid():
                raise MachineryError(f"Another user has taken {self._folder}. Run this again.")
            self._process = self._start()

    def close(self) -> None:
        self._process.terminate()
        # With its input closed, it removes the folder even if this process is killed now.
        self._hang_up()
        try:
            self._process.wait(timeout=30)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        finally:
            self._files.close()

    def disown(self) -> None:
        """In a fork: let go of the worker's input, so that it still stops with the parent."""
        self._hang_up()
        self._log.close()
        # It is no child of this process, and there is nothing to wait for.
        self._process.returncode = 0

    def _hang_up(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()

    def _start(self) -> subprocess.Popen[bytes]:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        # Module systems on clusters name the libraries in PYTHONPATH.
        paths = [str(KIT), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
        if site.ENABLE_USER_SITE:
            paths.append(site.getusersitepackages())
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(path).resolve()) for path in paths)
        environment["TMPDIR"] = str(self._folder)
        command = [sys.executable, "-s", "-P", "-m", "sandbox_image.worker", str(self.address)]
        # Attached to its input, it stops even if this process is killed.
        command += ["--attached", f"--hide={KIT}", f"--hide={cache_dir()}", *self._options]
        # In a session of its own, Ctrl-C reaches the client alone, which then stops it.
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            env=environment,
            cwd="/",
            start_new_session=True,
        )
