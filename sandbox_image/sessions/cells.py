"""Runs a session's cells in one namespace, as a notebook does. This is inside the confinement."""

import ast
import builtins
import itertools
import linecache
import os
import signal
import sys
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

from sandbox_image.runtime import script, seeds


def serve(keeper: int, file: Path) -> NoReturn:
    """Each byte from the keeper says that `file` holds a new cell. The reply is its status."""
    pid = os.getpid()
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    sys.argv = [""]
    seeds.seed_program()
    for number in itertools.count(1):
        if not os.read(keeper, 1):
            break
        status = _run(file.read_bytes(), f"<cell {number}>", vars(main))
        script.flush()
        # A copy that the cell made with os.fork() ends here.
        if os.getpid() != pid:
            break
        os.write(keeper, status.encode())
    os._exit(0)


def _run(source: bytes, name: str, variables: dict[str, Any]) -> str:
    try:
        parts = _compile(source.decode().removeprefix("\ufeff"), name)
    except script.NOT_PYTHON as error:
        script.print_error(error.with_traceback(None))
        return "syntax_error"
    try:
        try:
            # When time is up, only the cell is interrupted, and the variables are kept.
            signal.signal(signal.SIGXCPU, signal.default_int_handler)
            for part in parts:
                exec(part, variables)
        finally:
            signal.signal(signal.SIGXCPU, signal.SIG_IGN)
    except SystemExit as end:
        return "error" if script.exit_status(end.code) else "ok"
    except BaseException as error:
        script.print_error(error)
        return "limit" if script.is_out_of_memory(error) else "error"
    return "ok"


def _compile(text: str, name: str) -> list[CodeType]:
    """The last statement comes apart, to be shown if it is an expression with no `;` after it."""
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    body = ast.parse(text, name).body
    is_shown = body and isinstance(body[-1], ast.Expr) and not text.rstrip().endswith(";")
    last = [body.pop()] if is_shown else []
    return [
        compile(ast.Module(body, []), name, "exec", dont_inherit=True),
        compile(ast.Interactive(last), name, "single", dont_inherit=True),
    ]
