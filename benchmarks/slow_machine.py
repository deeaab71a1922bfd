"""Do programs get the same status on a machine four times slower, and what does a loop cost?

    python -m benchmarks.slow_machine [--slowdown 4] [--cpu-seconds 2]

The slow machine is a worker whose processes are made to waste CPU time in proportion to their work.
The baseline is a limit in plain CPU time on that worker. The programs are sized on this machine to
need half of the limit, as the slowest right ones of the reference runs do.
"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from reams.sandbox import Client, Limits, connect, local_sandbox

# Each is repeated until it is large enough.
KINDS = {
    "simulation": ("import random", "sum(random.random() < 0.3 for _ in range(10**5))"),
    "enumeration": ("import itertools", "len({p[:5] for p in itertools.permutations(range(8))})"),
    "big integers": ("import math", "str(math.factorial(9000))"),
    "SymPy": (
        "from sympy import *\nx = Symbol('x')",
        "factor(expand((x + n) ** 9 * (x - n) ** 9))",
    ),
    "NumPy": ("import numpy as np", "np.sort(np.random.rand(3 * 10**5))"),
}

# Python imports this at its start, in every process of the worker. A timer on CPU time would fire
# only at the kernel's ticks, which are too far apart.
WASTE = """
import os, signal, time

def waste(*_):
    now = time.thread_time()
    while time.thread_time() < now + ({slowdown} - 1) * (now - settled):
        pass
    start()

def start():
    global settled
    settled = time.thread_time()
    signal.setitimer(signal.ITIMER_REAL, 0.001)

signal.signal(signal.SIGALRM, waste)
os.register_at_fork(after_in_child=start)
"""


def sized(sandbox: Client, imports: str, step: str, seconds: float) -> str:
    """A program that repeats `step` for this much CPU time here."""
    trial = f"{imports}\nimport time\nn = 0\nwhile time.process_time() < {seconds}:\n"
    [counted] = sandbox.run([f"{trial}    n += 1\n    {step}\nprint(n)"])
    return f"{imports}\nfor n in range(1, {int(counted.stdout)}):\n    {step}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slowdown", type=float, default=4)
    parser.add_argument("--cpu-seconds", type=float, default=2)
    options = parser.parse_args()
    limits = Limits(cpu_seconds=options.cpu_seconds)

    with local_sandbox(limits) as sandbox:
        programs = {
            name: sized(sandbox, *kind, limits.cpu_seconds / 2) for name, kind in KINDS.items()
        } | {"loop": "while True: pass"}
        here = sandbox.run(list(programs.values()))
    with TemporaryDirectory() as folder, patch.dict(os.environ, PYTHONPATH=folder):
        Path(folder, "sitecustomize.py").write_text(WASTE.format(slowdown=options.slowdown))
        with (
            local_sandbox(limits) as slow,
            connect(slow.address, limits.model_copy(update={"max_slowdown": 1})) as plain,
        ):
            scaled, baseline = (client.run(list(programs.values())) for client in (slow, plain))

    print(f"| program | here | {options.slowdown:g} times slower | slower, in plain CPU time |")
    print("| --- | --- | --- | --- |")
    for name, *executions in zip(programs, here, scaled, baseline, strict=True):
        print(f"| {name} |", *(f"{e.status}, {e.seconds:.1f} s |" for e in executions))
    if [e.status for e in here] != [e.status for e in scaled]:
        sys.exit("A status changed on the slow machine.")


if __name__ == "__main__":
    main()
