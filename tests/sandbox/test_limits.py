"""Each limit, met by a program."""

import pytest

ON_OLD_KERNELS_TOO = True

FORKS = "import os, time\nfor _ in range({}):\n    if not os.fork():\n        {}\ntime.sleep(60)"

BREACHES = {
    "loop": ("while True: pass", {"cpu_seconds": 0.1}, "timeout", "0.1 s of CPU"),
    "loop-deaf-to-signals": (
        "import signal as s\ns.pthread_sigmask(s.SIG_BLOCK, s.valid_signals())\nwhile True: pass",
        {"cpu_seconds": 0.1},
        "timeout",
        "CPU",
    ),
    "loops-in-children": (
        FORKS.format(2, "while True: pass"),
        {"cpu_seconds": 0.2, "wall_seconds": 30},
        "timeout",
        "CPU",
    ),
    "sleep": ("import time\ntime.sleep(60)", {"wall_seconds": 0.2}, "timeout", "0.2 s"),
    "stops-itself": ("import os\nos.kill(0, 19)", {"wall_seconds": 0.2}, "timeout", "0.2 s"),
    "one-allocation": ("import numpy\nnumpy.ones(10**10)", {}, "limit", "1024 MB of memory"),
    "growing-list": (
        "a = []\nwhile True: a.append([0] * 999)",
        {"memory_mb": 16},
        "limit",
        "memory",
    ),
    "memory-in-children": (
        FORKS.format(6, "a = b'x' * 45 * 2**20; time.sleep(60)"),
        {"memory_mb": 64},
        "limit",
        "memory",
    ),
    "forks": ("import os\nwhile True: os.fork()", {"processes": 4}, "limit", "4 processes"),
    "threads": (
        "import threading\nfor _ in range(20): threading.Timer(60, int).start()",
        {"processes": 4},
        "limit",
        "4 processes",
    ),
    "flood": ("while True: print('x' * 99)", {}, "limit", "1024 KB"),
    "both-streams": (
        "import os\nos.write(1, b'x' * 600)\nos.write(2, b'x' * 600)",
        {"output_kb": 1},
        "limit",
        "1 KB",
    ),
    "one-file": ("open('a', 'wb').write(bytes(2**21))", {"disk_mb": 1}, "limit", "1 MB of files"),
    "many-files": (
        "for n in range(3): open(str(n), 'wb').write(bytes(2**19))",
        {"disk_mb": 1},
        "limit",
        "files",
    ),
    "empty-files": ("for n in range(10**6): open(str(n), 'w')", {"disk_mb": 1}, "limit", "files"),
    "deleted-files": (
        """
        import tempfile, time
        files = [tempfile.TemporaryFile() for _ in range(3)]
        for file in files:
            file.write(bytes(2**19))
        time.sleep(60)
        """,
        {"disk_mb": 1},
        "limit",
        "files",
    ),
}


@pytest.mark.parametrize(("program", "limits", "status", "note"), BREACHES.values(), ids=BREACHES)
def test_program_is_stopped_at_its_limit(run, program, limits, status, note):
    execution = run(program, **limits)
    assert execution.status == status, execution.stderr
    assert note in execution.stderr.splitlines()[-1]


def test_program_may_use_all_that_it_is_allowed(run):
    program = "a = bytearray(12 * 2**20)\nopen('a', 'wb').write(bytes(2**20))\nprint('x' * 1023)"
    execution = run(program, memory_mb=16, disk_mb=1, output_kb=1, processes=1)
    assert (execution.status, len(execution.stdout)) == ("ok", 1024)


def test_shared_memory_counts_even_when_unmapped(run, worker):
    program = """
        import mmap
        kept = []
        for _ in range(9):
            kept.append(mmap.mmap(-1, 2**23))
            kept[-1].resize(4096)
    """
    # A documented gap of kernels before 5.5.
    status = "limit" if worker.protections["seccomp_notify"] else "ok"
    assert run(program, memory_mb=32).status == status


def test_sleep_is_not_cpu_time(run):
    execution = run("import time\ntime.sleep(0.4)", cpu_seconds=0.3, wall_seconds=20)
    assert execution.status == "ok"
    assert execution.seconds >= 0.4


def test_flood_is_cut_at_the_limit(run):
    assert run("while True: print('x')", output_kb=1).stdout == "x\n" * 512
