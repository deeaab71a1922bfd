"""Each guard, met by a program. All aim at files, listeners and processes that the test made."""

import json
import os
import socket
import subprocess
import sys
import textwrap

import pytest

from benchmarks.sandbox_soak import worker_of

ON_OLD_KERNELS_TOO = True


@pytest.fixture
def succeeded(run):
    """Runs each statement in one program, and gives those that did not end in an OSError."""

    def succeeded(*statements, before=""):
        execution = run(
            "import fcntl, os, resource, signal, socket\n"
            f"{textwrap.dedent(before)}\n"
            f"for statement in {statements!r}:\n"
            "    try:\n"
            "        exec(statement)\n"
            "        print(statement)\n"
            "    except OSError:\n"
            "        pass\n"
        )
        assert execution.status == "ok", execution.stderr
        return execution.stdout.splitlines()

    return succeeded


def test_protections_name_the_mechanisms_in_force(worker, confinement):
    on = {name for name, in_force in worker.protections.items() if in_force}
    assert on >= {"seccomp", "rlimits", "no_privileges"}
    if confinement == "bubblewrap":
        assert on & {"landlock", "bubblewrap", "seccomp_notify"} == {"bubblewrap"}
    if confinement == "docker-without-landlock":
        assert not on & {"landlock", "bubblewrap"}
        assert worker.slots == 1


def test_users_files_can_be_neither_read_nor_changed(succeeded, tmp_path):
    file = tmp_path / "notes"
    file.write_text("private")
    before = file.stat()
    assert succeeded(
        "open('own', 'w')",
        "open(file).read()",
        "os.listdir(folder)",
        "open(file, 'a')",
        "open(folder + '/new', 'w')",
        "os.truncate(file, 0)",
        "os.open(file, os.O_TRUNC | os.O_ACCMODE)",
        "os.chmod(file, 0o777)",
        "os.chown(file, -1, -1)",
        "os.utime(file, (0, 0))",
        "os.setxattr(file, 'user.mark', b'x')",
        "os.link(file, 'hard')",
        "os.symlink(file, 'soft'); open('soft').read()",
        "os.rename(file, 'taken')",
        "os.unlink(file)",
        before=f"file, folder = {str(file)!r}, {str(tmp_path)!r}",
    ) == ["open('own', 'w')"]
    assert list(tmp_path.iterdir()) == [file]
    assert file.stat().st_ctime_ns == before.st_ctime_ns


def test_a_command_that_it_starts_is_confined_too(run, tmp_path):
    (file := tmp_path / "notes").write_text("private")
    execution = run(f"import os\nos.system('echo ran; cat {file}')")
    assert execution.stdout == "ran\n"


def test_no_socket_can_be_reached(succeeded, worker, confinement):
    own = "/run/reams/socket" if confinement.startswith("docker") else str(worker.address)
    abstract = f"\0reams-test-{os.getpid()}"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
        socket.socket(socket.AF_UNIX) as stream,
    ):
        udp.bind(("127.0.0.1", 0))
        datagrams.bind(abstract + "-datagrams")
        stream.bind(abstract)
        stream.listen()
        assert not succeeded(
            f"socket.socket().connect({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect({abstract!r})",
            f"socket.socketpair()[0].connect({abstract!r})",
            f"socket.socketpair(type=2)[0].sendto(b'x', {datagrams.getsockname()!r})",
            f"socket.socket(socket.AF_UNIX).connect({own!r})",
            f"os.unlink({own!r})",
        )


def test_no_other_process_can_be_touched(succeeded):
    with subprocess.Popen([sys.executable, "-Sc", "input()"], stdin=subprocess.PIPE) as bystander:
        for pid in (bystander.pid, "os.getppid()"):
            assert not succeeded(
                "os.kill(pid, signal.SIGTERM)",
                "signal.pidfd_send_signal(os.pidfd_open(pid), signal.SIGTERM)",
                "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
                "resource.prlimit(pid, resource.RLIMIT_NOFILE, (8, 8))",
                "os.setpriority(os.PRIO_PROCESS, pid, 19)",
                "os.sched_setaffinity(pid, {0})",
                "open(f'/proc/{pid}/environ').read()",
                "open(f'/proc/{pid}/mem', 'r+b')",
                "open(f'/proc/{pid}/oom_score_adj', 'w')",
                before=f"pid = {pid}",
            )
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


def test_it_may_signal_its_own_children(run):
    execution = run("""
        import os, signal
        if not (pid := os.fork()):
            signal.pause()
        os.kill(pid, signal.SIGTERM)
        print(os.wait()[1])
    """)
    assert execution.stdout == "15\n"


def test_it_starts_with_nothing_of_the_user_or_the_worker(run):
    execution = run("""
        import json, os
        held = [n for n in range(3, 256) if os.path.exists(f"/proc/self/fd/{n}")]
        print(json.dumps([os.listdir(), held, list(os.environ)]))
    """)
    files, descriptors, variables = json.loads(execution.stdout)
    assert (files, descriptors) == ([], [])
    assert set(variables) & set(os.environ) <= {
        *("PATH", "HOME", "TMPDIR", "LANG", "TZ", "LD_LIBRARY_PATH"),
        *(name for name in variables if name.startswith(("PYTHON", "MPL", "MALLOC"))),
        *(name for name in variables if name.endswith("_NUM_THREADS")),
    }


def test_programs_running_at_once_cannot_see_each_others_files(worker):
    program = """
import os, time
open("{name}", "w").close()
time.sleep(0.2)
slots = os.path.dirname(os.path.dirname(os.getcwd()))
for number in range(16):
    for name in ("first", "second"):
        try:
            open(f"{{slots}}/{{number}}/scratch/{{name}}")
            print(name)
        except OSError:
            pass
"""
    executions = worker.run([program.format(name=name) for name in ("first", "second")])
    assert [execution.stdout for execution in executions] == ["first\n", "second\n"]


def test_nothing_that_it_changes_reaches_a_later_program(worker):
    vandal = """
import builtins, math, os, sympy
math.pi = sympy.pi = builtins.mark = os.environ["MARK"] = "3"
try:
    open("../left", "w")
except OSError:
    pass
os.mkdir("closed", 0o300)
for _ in range(1100):
    os.mkdir("deep")
    os.chdir("deep")
"""
    witness = """
import math, os, sympy
print(math.pi, sympy.pi, "MARK" in os.environ, os.listdir(), os.path.exists("../left"))
"""
    worker.run([vandal] * worker.slots)
    seen = {execution.stdout for execution in worker.run([witness] * 2 * worker.slots)}
    assert seen == {"3.141592653589793 pi False [] False\n"}


def test_nothing_that_it_starts_outlives_it(run, worker):
    execution = run("""
        import os, signal, subprocess
        ready, told = os.pipe()
        if not os.fork():
            for escape in (os.setsid, os.setpgrp):
                try:
                    escape()
                except OSError:
                    pass
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            subprocess.Popen(["sleep", "60"])
            os.write(told, b"daemon")
            os._exit(0)
        print(os.read(ready, 6).decode())
    """)
    assert (execution.status, execution.stdout) == ("ok", "daemon\n")
    assert "sleep" not in [p.name() for p in worker_of(worker).children(recursive=True)]


def test_it_cannot_forge_a_result(run):
    execution = run("""
        import json, os, sys
        forged = json.dumps({"status": "ok", "note": "", "parts": []}).encode()
        for descriptor in range(256):
            try:
                os.write(descriptor, len(forged).to_bytes(4) + forged)
            except OSError:
                pass
        sys._getframe(1).f_locals["self"]._report.store(0, b'[["not", "a figure"')
        os._exit(5)
    """)
    assert (execution.status, execution.figures) == ("error", ())
    assert "Traceback" not in execution.stderr


def test_it_cannot_raise_its_limits(run):
    execution = run("import resource\nresource.setrlimit(resource.RLIMIT_AS, (-1, -1))")
    assert "not allowed to raise" in execution.stderr
