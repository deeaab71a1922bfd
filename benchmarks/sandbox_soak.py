"""Does every one of many mixed programs get its own result, with no growth in the worker?

    python -m benchmarks.sandbox_soak [--programs 10000] [--isolation local|docker]

One program in twenty loops, allocates, forks or floods. Afterwards the worker's pool is killed in
the middle of a further batch. This measures correctness, so it may run on a busy machine.
"""

import argparse
import random
import socket
import struct
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import psutil

from reams.base.progress import progress
from reams.sandbox import Client, Execution, Limits, wire
from reproduce.host.launch import open_sandbox

# Tight, so that the unruly programs are cheap.
LIMITS = Limits(cpu_seconds=0.4, memory_mb=64, processes=8, output_kb=64, disk_mb=4)
# Room for the allocator's own drift. A leak of 300 bytes a program would exceed it in a full run.
MOST_GROWTH_KB = 2048

# Each is a program that prints {n} if it can, its status, and its share of its group.
ORDINARY = (
    ("print({n} * 4 // 4)", "ok", 10),
    ("import math\nprint(math.isqrt({n}**2))", "ok", 3),
    ("print({n})\nopen('mine', 'x').write('x')", "ok", 1),
    ("import numpy as np\nprint(np.full(3, {n}).max())", "ok", 1),
    ("import sympy as sp\nx = sp.Symbol('x')\nprint(sp.diff({n} * x, x))", "ok", 2),
    ("print({n})\n1 / 0", "error", 2),
    ("print({n}", "syntax_error", 1),
)
UNRULY = (
    ("while True: pass", "timeout", 1),
    ("hoard = []\nwhile True: hoard.append(bytearray(2**23))", "limit", 1),
    ("import os\nwhile True: os.fork()", "limit", 1),
    ("while True: print('flood' * 20)", "limit", 1),
)


@dataclass(frozen=True)
class Trial:
    program: str
    status: str
    stdout: str | None


def mixed_cases(count: int) -> list[Trial]:
    draw = random.Random(0)
    cases = []
    for n in range(count):
        if n % 20 == 19:
            program, status, _ = UNRULY[n // 20 % len(UNRULY)]
            cases.append(Trial(program, status, None))
        else:
            program, status, _ = draw.choices(ORDINARY, [kind[2] for kind in ORDINARY])[0]
            stdout = "" if status == "syntax_error" else f"{n}\n"
            cases.append(Trial(program.format(n=n), status, stdout))
    return cases


def mistakes(cases: list[Trial], executions: Iterable[Execution]) -> list[str]:
    return [
        f"{case.program!r} gave {got.status}, {got.stdout[:40]!r}, {got.stderr[-200:]!r}"
        for case, got in zip(cases, executions, strict=True)
        if got.status != case.status or case.stdout not in (None, got.stdout)
    ]


def worker_of(sandbox: Client) -> psutil.Process:
    """The process that listens on this sandbox's socket, in a container or not."""
    with socket.socket(socket.AF_UNIX) as connection:
        wire.dial(connection, sandbox.address)
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    worker = psutil.Process(struct.unpack("3i", peer)[0])
    if "sandbox_image.worker" not in worker.cmdline():
        sys.exit("The worker's processes are out of sight here, as under Docker Desktop.")
    return worker


def resident_kb(worker: psutil.Process) -> dict[int, int]:
    """Each process's own memory. Pages of shared files come and go, and are left out."""
    memories = {p.pid: p.memory_info() for p in (worker, *worker.children(recursive=True))}
    return {pid: (memory.rss - memory.shared) // 1024 for pid, memory in memories.items()}


def soak(sandbox: Client, count: int) -> list[str]:
    """Run `count` mixed programs, and return what went wrong."""
    cases, worker = mixed_cases(count), worker_of(sandbox)
    # Memory is first read when each kind of program has run.
    warm = min(count // 2, 200)
    executions = sandbox.run([case.program for case in cases[:warm]])
    before = resident_kb(worker)
    with progress("Programs", count - warm) as advance:
        for execution in sandbox.stream([case.program for case in cases[warm:]]):
            executions.append(execution)
            advance(1)
    after = resident_kb(worker)

    faults = mistakes(cases, executions)
    statuses = Counter(execution.status for execution in executions)
    print(f"{count - len(faults)} of {count} right: {dict(statuses)}")
    first, last = sum(before.values()), sum(after.values())
    print(f"worker: {first} KB in {len(before)} processes after {warm} programs,", end=" ")
    print(f"{last} KB in {len(after)} at the end")
    if set(before) != set(after):
        faults.append("The worker's processes changed: one died, or a program's was left.")
    elif max(after[pid] - before[pid] for pid in before) > MOST_GROWTH_KB:
        faults.append("The worker grew.")
    return faults


def kill_midway(sandbox: Client, count: int) -> list[str]:
    cases, worker = mixed_cases(count), worker_of(sandbox)
    stream = sandbox.stream([case.program for case in cases])
    executions = [next(stream) for _ in range(count // 4)]
    for pool in worker.children():
        pool.kill()
    faults = mistakes(cases, [*executions, *stream])
    print(f"{count - len(faults)} of {count} right, with the pool killed after {count // 4}")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=10_000)
    parser.add_argument("--isolation", choices=["local", "docker"], action="append")
    options = parser.parse_args()
    faults = []
    for isolation in options.isolation or ["local", "docker"]:
        print(f"{isolation}:")
        with open_sandbox(isolation, LIMITS) as sandbox:
            faults += soak(sandbox, options.programs) + kill_midway(sandbox, 200)
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
