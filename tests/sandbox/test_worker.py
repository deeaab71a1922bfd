"""The worker's life: restarts, endings, installs, and machines where it cannot run."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

import reams
from benchmarks.sandbox_soak import LIMITS, kill_midway, soak, worker_of
from reams.base.errors import MachineryError
from reams.base.files import KIT
from reams.sandbox import Limits, client, connect, local_sandbox, wire
from reproduce.config.images import ImageSettings
from reproduce.host.launch import open_sandbox

SLEEPER = "import subprocess\nsubprocess.run(['sleep', '60'])"
BUSY = "import time\nwhile time.process_time() < {}: pass"


def eventually(found):
    deadline = time.monotonic() + 120
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def sleeper_under(process):
    return eventually(lambda: [p for p in descendants(process) if name_of(p) == "sleep"])[0]


def descendants(process):
    return process.children(recursive=True)


def name_of(process):
    """None once it has ended."""
    try:
        return process.name() if process.status() != psutil.STATUS_ZOMBIE else None
    except psutil.NoSuchProcess:
        return None


def test_mixed_programs_each_get_their_result_even_if_the_pool_is_killed(worker):
    with connect(worker.address, LIMITS) as tight:
        assert soak(tight, 160) == []
        assert kill_midway(tight, 60) == []


def test_program_killed_from_outside_is_run_again(worker):
    with ThreadPoolExecutor() as threads:
        running = threads.submit(worker.run, [f"{SLEEPER}\nprint('whole')"])
        first = sleeper_under(worker_of(worker))
        first.parent().kill()
        eventually(lambda: not name_of(first))
        sleeper_under(worker_of(worker)).kill()
        assert running.result()[0].stdout == "whole\n"


def test_closing_a_client_ends_its_programs(worker):
    with ThreadPoolExecutor() as threads:
        with connect(worker.address, Limits(wall_seconds=600)) as other:
            running = threads.submit(other.run, [SLEEPER.replace("60", "600")])
            sleeper = sleeper_under(worker_of(worker))
        with pytest.raises(MachineryError, match="was closed"):
            running.result()
    eventually(lambda: not name_of(sleeper))


def test_whole_worker_killed_midway_is_restarted_and_leaves_nothing():
    with local_sandbox(Limits(), ["--slots=1"]) as sandbox:
        first = worker_of(sandbox)
        stream = sandbox.stream([f"print({n})" for n in range(40)])
        executions = [next(stream)]
        old = descendants(first)
        first.kill()
        assert [e.stdout for e in (*executions, *stream)] == [f"{n}\n" for n in range(40)]
        second = worker_of(sandbox)
        new = [second, *descendants(second)]
    assert second != first
    assert not any(map(name_of, new))
    assert not sandbox.address.parent.exists()
    eventually(lambda: not any(map(name_of, old)))


def test_killed_client_leaves_no_process_and_no_file(tmp_path):
    script = f"""
from reams.sandbox import Limits, local_sandbox
with local_sandbox(Limits(), ["--slots=1"]) as sandbox:
    sandbox.run([{SLEEPER!r}])
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, cwd=KIT) as started:
        sleeper_under(psutil.Process(started.pid))
        processes = descendants(psutil.Process(started.pid))
        started.send_signal(signal.SIGKILL)
    eventually(lambda: not any(map(name_of, processes)))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("options", [["--landlock-abi=1"], ["--landlock-abi=0"]])
def test_key_is_unreadable_in_an_install_and_in_a_checkout(tmp_path, options):
    if options == ["--landlock-abi=0"] and not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")
    # So deep that the socket's path is too long for an address.
    (temporary := tmp_path / ("deep" * 30)).mkdir()
    site, checkout = tmp_path / "site-packages", tmp_path / "checkout"
    shutil.copytree(Path(reams.__file__).parent, site / "reams")
    shutil.copytree(KIT / "sandbox_image", site / "reams/_kit/sandbox_image", dirs_exist_ok=True)
    files = {
        "key": site / "reams/_kit/data/key.jsonl",
        "linked key": site / "link/data/key.jsonl",
        "checkout": checkout / "data/key.jsonl",
        "library": site / "library/table.txt",
    }
    (site / "link").symlink_to(site / "reams/_kit")
    for name, file in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(name)
    programs = [f"print(open({str(file)!r}).read())" for file in files.values()]
    programs.append(f"import os\nos.open({str(files['library'])!r}, os.O_RDONLY | os.O_TRUNC)")
    script = f"""
from reams.base.files import KIT
from reams.sandbox import Limits, local_sandbox
with local_sandbox(Limits(), {[*options, "--slots=1"]}) as sandbox:
    print(KIT.name, *[execution.status for execution in sandbox.run({programs})])
"""
    environment = os.environ | {"PYTHONPATH": f"{site}:{checkout}", "TMPDIR": str(temporary)}
    said = subprocess.check_output([sys.executable, "-P", "-c", script], env=environment, text=True)
    assert said == "_kit error error error ok error\n"
    assert files["library"].read_text() == "library"


@pytest.fixture(params=["landlock", "bubblewrap"])
def mechanism(request):
    if request.param == "bubblewrap" and not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")
    return ["--slots=1", *["--landlock-abi=0"] * (request.param == "bubblewrap")]


def test_a_users_folder_that_holds_libraries_stays_private(monkeypatch, tmp_path, mechanism):
    project, native = tmp_path / "project", tmp_path / "lib"
    # As `pip install --target .` leaves it. z3 is imported late, and loads a library of its own.
    shutil.copytree(Path(find_spec("z3").origin).parent, project / "z3")
    (project / "z3/moved.py").write_text("")
    native.mkdir()
    # Enough of them to fill a command's argument.
    for number in range(600):
        (native / f"lib{'x' * 200}{number}.so").touch()
    shutil.copy(next((project / "z3/lib").glob("libz3.so*")), native / "libown.so.1")
    for folder in (project, native):
        (folder / "answers.csv").write_text("42")
    monkeypatch.setenv("PYTHONPATH", str(project))
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{native}:{os.environ.get('LD_LIBRARY_PATH', '')}")
    allowed = [
        "import z3.moved\nz3.solve(z3.Int('x') > 1)",
        "import ctypes\nctypes.CDLL('libown.so.1')",
    ]
    refused = [f"open({str(folder / 'answers.csv')!r})" for folder in (project, native)]
    refused.append(f"import os\nassert 'answers.csv' in os.listdir({str(project)!r})")
    with local_sandbox(Limits(), mechanism) as sandbox:
        assert [(e.status, e.stderr) for e in sandbox.run(allowed)] == [("ok", "")] * 2
        assert [e.status for e in sandbox.run(refused)] == ["error"] * 3


def test_a_cleaner_of_temporary_files_costs_no_result(mechanism):
    with local_sandbox(Limits(), mechanism) as sandbox:
        folder = sandbox.address.parent
        for pattern in ("socket", "**/scratch", "**/slots", None):
            assert sandbox.run(["print(1)"])[0].stdout == "1\n"
            for path in list(folder.glob(pattern)) if pattern else [folder]:
                path.unlink() if path.is_socket() else shutil.rmtree(path)
        assert sandbox.run(["open('f', 'w')\nprint(1)"])[0].stdout == "1\n"
        assert folder.stat().st_mode & 0o077 == 0
    assert not folder.exists()


def test_where_bubblewrap_cannot_make_a_network_programs_run_without_one(monkeypatch, tmp_path):
    if not (bwrap := shutil.which("bwrap")):
        pytest.skip("needs bubblewrap")
    (tmp_path / "bwrap").write_text(
        f'#!/bin/sh\ncase "$*" in *--share-net*) exec {bwrap} "$@";; esac\n'
        "echo 'bwrap: loopback: Failed RTM_NEWADDR' >&2; exit 1"
    )
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        local_sandbox(Limits(), ["--slots=1", "--landlock-abi=0"]) as sandbox,
    ):
        dial = f"import socket\nprint(1)\nsocket.create_connection({listener.getsockname()})"
        [execution] = sandbox.run([dial])
    assert execution.stdout == "1\n" and "PermissionError" in execution.stderr


def test_a_kernel_like_an_old_gvisor_gets_advice_that_can_be_followed(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from sandbox_image.confine import kernel\nkernel._PR_SET_CHILD_SUBREAPER = 9999"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(MachineryError, match=r"gVisor.*another machine"), local_sandbox(Limits()):
        pass


def test_with_no_confinement_nothing_runs_and_the_message_says_what_to_install(
    monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", str(tmp_path))
    with (
        pytest.raises(MachineryError, match=r"no Landlock.*apt install bubblewrap"),
        local_sandbox(Limits(), ["--landlock-abi=0"]),
    ):
        pass


def test_other_systems_are_sent_to_docker(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(MachineryError, match="Docker Desktop"), local_sandbox(Limits()):
        pass


def test_broken_library_is_a_fault_and_not_a_result(monkeypatch, tmp_path):
    (tmp_path / "numpy.py").write_text("raise ImportError('built for another machine')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with (
        pytest.raises(MachineryError, match="built for another machine"),
        local_sandbox(Limits()) as sandbox,
    ):
        sandbox.run(["import numpy"])


def test_a_profile_that_adds_libraries_gets_the_hosts(tmp_path):
    images = ImageSettings(sandbox_requirements=tmp_path / "extra.txt")
    with open_sandbox("local", Limits(), images) as sandbox:
        assert sandbox.run(["import yaml"])[0].status == "ok"


def test_absent_worker_is_a_fault(monkeypatch, tmp_path):
    monkeypatch.setattr(client, "START_SECONDS", 0)
    with pytest.raises(MachineryError, match="No sandbox answers"):
        connect(tmp_path / "socket", Limits()).__enter__()


def test_client_of_another_version_is_refused(monkeypatch, sandbox):
    monkeypatch.setattr(wire, "PROTOCOL", 0)
    with pytest.raises(MachineryError, match="another version"):
        connect(sandbox.address, Limits()).__enter__()


@pytest.mark.parametrize("junk", [b"", b"GET / HTTP/1.0\r\n", b"\0\0\0\x01{", b"\0\0\0\x011"])
def test_junk_on_the_socket_does_no_harm(sandbox, junk):
    pools = worker_of(sandbox).children()
    with socket.socket(socket.AF_UNIX) as connection:
        wire.dial(connection, sandbox.address)
        connection.sendall(junk)
    assert sandbox.run(["print(1)"])[0].stdout == "1\n"
    assert worker_of(sandbox).children() == pools


def test_oversized_program_is_refused(sandbox):
    assert sandbox.run(["#" * (client.LARGEST_PROGRAM_BYTES + 1)])[0].status == "limit"


def test_warning_of_a_timeout_flushes_what_was_printed(sandbox):
    # The program sends the slot's warning itself, as a busy host may not wake it in time.
    program = "import os, signal\nprint('so far')\nos.kill(os.getpid(), signal.SIGXCPU)\nprint(2)"
    assert sandbox.run([program])[0].stdout == "so far\n"


def test_a_shorter_limit_binds_only_the_client_that_asked_for_it(sandbox):
    with closing(sandbox.within(0.05)) as brief, closing(sandbox.within(1000)) as patient:
        statuses = [client.run([BUSY.format(0.7)])[0].status for client in (brief, sandbox)]
        assert statuses == ["timeout", "ok"]
        assert patient.limits == sandbox.limits


def test_slow_machine_gives_a_program_more_time_and_the_same_message(monkeypatch, tmp_path):
    # Beside such a reference, this machine is as slow as the limits allow for.
    slow = "from sandbox_image.limits import speed\nspeed.REFERENCE_SECONDS = 1e-9"
    (tmp_path / "sitecustomize.py").write_text(slow)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with (
        local_sandbox(Limits(cpu_seconds=0.2), ["--slots=1"]) as scaled,
        connect(scaled.address, Limits(cpu_seconds=0.2, max_slowdown=1)) as plain,
    ):
        ends, loops = scaled.run([BUSY.format(0.8), "while True: pass"])
        [stopped] = plain.run([BUSY.format(0.8)])
    assert [ends.status, loops.status, stopped.status] == ["ok", "timeout", "timeout"]
    assert loops.stderr == stopped.stderr
