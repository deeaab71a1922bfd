"""Runs a program's code as `python program.py` would. This is already inside the confinement."""

import atexit
import base64
import builtins
import errno
import gc
import json
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

from sandbox_image.confine import kernel
from sandbox_image.link import Report
from sandbox_image.runtime import seeds

Collect = Callable[[], Sequence[tuple[Mapping[str, Any], bytes]]]

# The last two are how the parser refuses code that is nested too deeply.
NOT_PYTHON = (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError)
_WORKER = f"{Path(__file__).parents[1]}/"


class Script:
    """Made in the forker, and used once in each of its children."""

    def __init__(self, report: Report, collect: Collect) -> None:
        self._report, self._collect = report, collect
        sys.argv = ["program.py"]
        # The slot sends this when time is up, so that what was printed is not lost in a buffer.
        signal.signal(signal.SIGXCPU, lambda *_: _exit(1))

    def compile(self, source: bytes, path: str) -> CodeType | None:
        """None, with the reason on standard error, if this is not Python."""
        try:
            return compile(source.decode().removeprefix("\ufeff"), path, "exec", dont_inherit=True)
        except NOT_PYTHON as error:
            print_error(error.with_traceback(None))
            return None

    def run(self, code: CodeType, source: bytes) -> NoReturn:
        pid = os.getpid()
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(__file__=code.co_filename, __builtins__=builtins)
        seeds.seed_program()

        status = 0
        try:
            exec(code, vars(main))
        except SystemExit as end:
            status = exit_status(end.code)
        except BaseException as error:
            if is_out_of_memory(error):
                self._report.store(Report.OUT_OF_MEMORY)
                # Room is needed to write the traceback.
                traceback.clear_frames(error.__traceback__)
                vars(main).clear()
                print_error(error)
                _exit(1)
            status = 1
            print_error(error)

        vars(threading)["_shutdown"]()
        atexit._run_exitfuncs()
        # A copy that the program made with os.fork() ends here too.
        if os.getpid() == pid and not self._store_figures():
            status = 1
        # Freeing a program's objects is slow, and shows only if they print as they go.
        if b"__del__" in source or b"open(" in source:
            flush()
            sys.modules.pop("__main__", None)
            del main
            gc.collect()
        _exit(status)

    def _store_figures(self) -> bool:
        try:
            drawn = [(data, base64.b64encode(png).decode()) for data, png in self._collect()]
            if drawn:
                content = json.dumps(drawn).encode()
                if len(content) > Report.ROOM:
                    self._report.store(Report.FIGURES_TOO_LARGE)
                    return False
                self._report.store(Report.FINE, content)
        except Exception as error:
            if is_out_of_memory(error):
                self._report.store(Report.OUT_OF_MEMORY)
            print_error(error)
            return False
        return True


def exit_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) & 0xFF
    print(code, file=sys.stderr)
    return 1


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    # A thread's stack, a shared library and Z3's heap are refused in words of their own.
    signs = ("can't start new thread", "failed to map segment", "out of memory")
    if type(error).__name__ in ("RuntimeError", "ImportError", "Z3Exception"):
        return any(sign in str(error) for sign in signs)
    return isinstance(error, MemoryError)


def print_error(error: BaseException) -> None:
    """Print the traceback, less the worker's own frames."""
    with suppress(Exception):
        summary = traceback.TracebackException.from_exception(error)
        pending = [summary]
        while pending:
            link = pending.pop()
            link.stack[:] = [f for f in link.stack if not f.filename.startswith(_WORKER)]
            pending += filter(None, [link.__cause__, link.__context__, *(link.exceptions or [])])
        sys.stderr.write("".join(summary.format()))
        sys.stderr.flush()


def flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(Exception):
            if stream:
                stream.flush()
    kernel.libc.fflush(None)


def _exit(status: int) -> NoReturn:
    flush()
    os._exit(status)
