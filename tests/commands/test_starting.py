"""What every command does before its work begins."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from reproduce.cli import reams_app

TESTS = Path(__file__).parents[1]
COMMANDS = typer.main.get_command(reams_app()).commands
INTERRUPTED_AT_AN_IMPORT = """
import runpy, signal, sys

class Interrupter:
    def find_spec(self, name, *_):
        if name == module:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if wrapped == "wrapped":
                    raise ImportError("as a library's own code may")
                raise

_, module, wrapped, *sys.argv = sys.argv
sys.meta_path.insert(0, Interrupter())
runpy.run_module(sys.argv[0], run_name="__main__")
"""


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_refuses_an_unknown_flag(cli, name):
    assert f"Usage: reams {name}" in cli(f"{name} --help").out
    assert "--unheard-of" in cli(f"{name} --unheard-of", 2).err


@pytest.mark.parametrize(
    "case",
    [
        "typer plain reproduce doctor",
        "rich.console wrapped reproduce doctor",
        "pydantic wrapped reproduce reproduce --dry-run",
        "filelock plain reproduce verify",
    ],
)
def test_ctrl_c_during_start_up_gives_one_message(case):
    ended = subprocess.run(
        [sys.executable, "-c", INTERRUPTED_AT_AN_IMPORT, *case.split()],
        cwd=TESTS.parent,
        capture_output=True,
        text=True,
        # A shell starts its background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert ended.returncode == 1
    assert ended.stderr.startswith("reams: interrupted.") and ended.stderr.count("\n") == 1
