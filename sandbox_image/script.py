"""Runs a program's code as `python program.py` would. This is already inside the confinement."""

import atexit
import base64
import builtins
import errno
import gc
import json
import mmap
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from types import CodeType, ModuleType
from typing import NoReturn

from sandbox_image import kernel, seeds

try:
    from sandbox_image import figures
except ImportError:
    import types

    figures = types.SimpleNamespace(install=list, collect=list)

_WORKER = os.path.dirname(__file__) + os.sep  # noqa: PTH120


class Report:
    """Memory shared with the slot, for what the program's process has to say at its end.

    A program can reach it, so it carries only claims that a program could make good anyway:
    that it drew these figures, or that it failed for want of memory.
    """

    SIZE = 32 * 2**20
    FINE, OUT_OF_MEMORY, FIGURES_TOO_LARGE = range(3)

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, self.SIZE)

    @property
    def ending(self) -> int:
        return self._memory[0]

    @ending.setter
    def ending(self, value: int) -> None:
        self._memory[0] = value

    @property
    def figures(self) -> memoryview:
        return memoryview(self._memory)[8 : 8 + int.from_bytes(self._memory[4:8])]

    def store_figures(self, content: bytes) -> bool:
        if len(content) > self.SIZE - 8:
            self.ending = self.FIGURES_TOO_LARGE
            return False
        self._memory[4:8] = len(content).to_bytes(4)
        self._memory[8 : 8 + len(content)] = content
        return True


def compile_program(source: bytes, path: str) -> CodeType | None:
    """None, with the reason on standard error, if this is not Python."""
    try:
        return compile(source.decode().removeprefix("\ufeff"), path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        # The last two are how the parser refuses code that is nested too deeply.
        _print_error(error.with_traceback(None))
        return None


def run(code: CodeType, report: Report) -> NoReturn:
    pid = os.getpid()
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__file__=code.co_filename, __builtins__=builtins)
    sys.argv = [os.path.basename(code.co_filename)]  # noqa: PTH119
    signal.signal(signal.SIGXCPU, lambda *_: _exit(1))
    seeds.seed_program()

    status = 0
    try:
        exec(code, vars(main))
    except SystemExit as end:
        status = _exit_status(end.code)
    except BaseException as error:
        status = 1
        if _is_out_of_memory(error):
            report.ending = Report.OUT_OF_MEMORY
            traceback.clear_frames(error.__traceback__)
            vars(main).clear()
            _print_error(error)
            _exit(status)
        _print_error(error)

    vars(threading)["_shutdown"]()
    atexit._run_exitfuncs()
    # A copy that the program made with os.fork() ends here too.
    if os.getpid() == pid and not _store_figures(report):
        status = 1
    # Finalizers may print, and so may files that were left open on standard output.
    _flush()
    sys.modules.pop("__main__", None)
    del main
    gc.collect()
    _exit(status)


def _store_figures(report: Report) -> bool:
    try:
        drawn = [(data, base64.b64encode(png).decode()) for data, png in figures.collect()]
        return not drawn or report.store_figures(json.dumps(drawn).encode())
    except Exception as error:
        if _is_out_of_memory(error):
            report.ending = Report.OUT_OF_MEMORY
        _print_error(error)
        return False


def _exit_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) & 0xFF
    print(code, file=sys.stderr)
    return 1


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    # A thread's stack, a shared library and Z3's heap are refused in words of their own.
    signs = ("can't start new thread", "failed to map segment", "out of memory")
    if type(error).__name__ in ("RuntimeError", "ImportError", "Z3Exception"):
        return any(sign in str(error) for sign in signs)
    return isinstance(error, MemoryError)


def _print_error(error: BaseException) -> None:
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


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(Exception):
            if stream:
                stream.flush()


def _exit(status: int) -> NoReturn:
    _flush()
    kernel.libc.fflush(None)
    os._exit(status)
