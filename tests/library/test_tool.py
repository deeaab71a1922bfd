"""A rollout's Python session, and the limits that `execute` takes."""

import asyncio
import os
import socket
import time
from pathlib import Path

import psutil
import pytest

import reams
from reams import PythonTool
from reams.sandbox import shared

pytestmark = pytest.mark.usefixtures("borrowed")

LOST = "its variables and files are gone"
WITH_A_CHILD = """
import os, subprocess
child = subprocess.Popen(["sleep", "600"])
print(os.getpid(), child.pid, os.getcwd())
"""


def traces(tool):
    """The session's process and a child of it, and its folder."""
    *pids, home = tool(WITH_A_CHILD).split()
    return [psutil.Process(int(pid)) for pid in pids], Path(home).parent


def assert_gone(processes, folder):
    deadline = time.monotonic() + 60
    while folder.exists() or any(process.is_running() for process in processes):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_all_state_lasts_and_a_last_expression_is_shown():
    tool = PythonTool()
    first = """
import mpmath, sympy as sp
mpmath.mp.dps = 30
squares = (n * n for n in range(9))
open("notes", "w").write("kept")
x = sp.symbols("x")
"""
    assert tool(first) == ""
    assert (
        tool("print(next(squares), next(squares))\nsp.factor(x**2 - 1)") == "0 1\n(x - 1)*(x + 1)"
    )
    assert tool("next(squares), mpmath.mp.dps, open('notes').read()") == "(4, 30, 'kept')"
    assert [tool(cell) for cell in ("_[0] + 1", "1 + 1;", "None", "")] == ["5", "", "", ""]


@pytest.mark.parametrize(
    ("cell", "status", "said"),
    [
        ("1 / 0", "error", 'File "<cell 2>", line 1, in <module>\n    1 / 0'),
        ("print(", "syntax_error", "SyntaxError"),
        ("raise SystemExit", "ok", ""),
        ("input()", "error", "EOFError"),
        ("while True: pass", "timeout", "0.2 s of CPU time"),
        ("bytearray(2**30)", "limit", "more than 64 MB"),
        ("import os\nos.fork() and os.wait() and None", "ok", ""),
    ],
)
def test_session_survives_a_cell(cell, status, said):
    tool = PythonTool(cpu_seconds=0.2, memory_mb=64)
    tool("n = 41")
    execution = tool.run(cell)
    assert (execution.status, said in execution.stderr) == (status, True), execution
    assert tool("n + 1") == "42"


@pytest.mark.parametrize(
    ("cell", "status"),
    [
        ("import os\nos._exit(0)", "error"),
        ("import signal\nsignal.signal(signal.SIGXCPU, signal.SIG_IGN)\nwhile 1: pass", "timeout"),
        ("while True: print('a' * 9999)", "limit"),
        ("for n in range(9): open(str(n), 'wb').truncate(2**24)", "limit"),
    ],
)
def test_lost_session_says_so_and_the_next_call_starts_afresh(cell, status):
    tool = PythonTool(cpu_seconds=0.2)
    left = traces(tool)
    execution = tool.run(cell)
    assert (execution.status, LOST in execution.stderr) == (status, True), execution.stderr
    assert_gone(*left)
    assert tool("'child' in dir()") == "False"


def test_each_call_has_the_whole_time():
    tool = PythonTool(cpu_seconds=0.2)
    spin = "import time\nend = time.process_time() + {}\nwhile time.process_time() < end: pass"
    assert {tool.run(spin.format(s)).status for s in [0.01] * 30 + [0.08] * 3} == {"ok"}


def test_nothing_runs_between_calls():
    tool = PythonTool()
    processes, _ = traces(tool)
    deadline = time.monotonic() + 60
    while {process.status() for process in processes} != {psutil.STATUS_STOPPED}:
        assert time.monotonic() < deadline
    assert tool("child.poll() is None") == "True"


def test_session_reaches_no_other_session_no_file_and_no_listener(tmp_path):
    one, other = PythonTool(), PythonTool()
    one("secret = open('secret', 'w').write('s')")
    (process, *_), folder = traces(one)
    (tmp_path / "key").write_text("42")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for cell in (
            f"open('{folder}/scratch/secret').read()",
            f"open('{folder}/scratch/planted', 'w')",
            f"open('{folder}/program.py').read()",
            f"open('{tmp_path}/key').read()",
            f"import os\nos.kill({process.pid}, 0)",
            f"import socket\nsocket.create_connection({listener.getsockname()})",
        ):
            assert "PermissionError" in other(cell), cell
    assert ("NameError" in other("secret"), one("secret")) == (True, "1")


@pytest.mark.parametrize("ending", ["closed", "forgotten", "cancelled", "forker killed"])
def test_ended_session_leaves_nothing(ending):
    tool = PythonTool()
    processes, folder = traces(tool)
    if ending == "closed":
        tool.close()
    elif ending == "forgotten":
        del tool
    elif ending == "cancelled":
        with pytest.raises(TimeoutError):
            asyncio.run(asyncio.wait_for(tool.acall("child.wait()"), 0.2))
    else:
        forker = processes[0].parent()
        forker.kill()
        assert_gone([forker], folder)
        with pytest.raises(reams.ReamsError, match="died"):
            tool("1")
    assert_gone(processes, folder)


def test_fork_that_drops_its_copy_leaves_the_session_open():
    tool = PythonTool()
    tool("n = 41")
    running, shared._running = shared._running, None
    if not (pid := os.fork()):
        tool.close()
        os._exit(0)
    os.waitpid(pid, 0)
    shared._running = running
    assert tool("n + 1") == "42"


def test_rollouts_in_one_event_loop_keep_their_own_variables():
    async def rollout(n):
        with PythonTool() as tool:
            await tool.acall(f"n = {n}")
            return await tool.acall("n * n")

    async def together():
        return await asyncio.gather(*map(rollout, range(12)))

    assert asyncio.run(together()) == [str(n * n) for n in range(12)]


def test_long_output_keeps_its_start_and_its_error():
    text = PythonTool(max_characters=200)("print('a' * 5000)\n1 / 0")
    assert text.startswith("a" * 100 + "\n[")
    assert text.endswith("ZeroDivisionError: division by zero")
    assert len(text) < 240


def test_kernel_without_landlock_is_refused(sandbox, monkeypatch):
    monkeypatch.setitem(sandbox.protections, "landlock", False)
    with pytest.raises(reams.ReamsError, match="needs Landlock"):
        PythonTool()("1")


def test_execute_takes_limits_and_notebook_cells():
    loop, large = reams.execute(
        ["while True: pass", "bytearray(2**28)"], cpu_seconds=0.1, memory_mb=64
    )
    assert ("0.1 s of CPU" in loop.stderr, "64 MB" in large.stderr) == (True, True)
    assert reams.execute(["bytearray(2**28)"])[0].status == "ok"
    shown = [reams.execute(["1 + 1"], notebook=notebook)[0].stdout for notebook in (True, False)]
    assert shown == ["2\n", ""]
    with pytest.raises(reams.ReamsError, match="memory_mb"):
        reams.execute(["1"], memory_mb=1)
