"""The memory of many open `PythonTool` sessions, and a later call's time beside `execute`.

    python -m benchmarks.tool [--rollouts 256]

Memory is the proportional set size of all the sandbox's processes, plus their page tables.
"""

import argparse
import asyncio
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil

import reams

# A first call, a later call, and the multiple of its number that this shows.
# The plain program is both in one.
KINDS = {
    "arithmetic": ("n = {0}", "print(n * 7)", 7),
    "SymPy": (
        "import sympy as sp\nx = sp.symbols('x')\nf = sp.expand({0} * (x + 1)**3)",
        "print(sp.diff(f, x).subs(x, 1))",
        12,
    ),
}


def gigabytes() -> float:
    total = 0
    for process in psutil.Process().children(recursive=True):
        tables = re.findall(r"VmPTE:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        total += process.memory_full_info().pss + 1024 * sum(map(int, tables))
    return total / 1e9


def milliseconds(call: Callable[[str], object], code: str) -> float:
    start = time.perf_counter()
    call(code)
    return 1000 * (time.perf_counter() - start)


async def measure(kind: str, rollouts: int) -> None:
    first, later, factor = KINDS[kind]
    tools = {n: reams.PythonTool() for n in range(1, rollouts + 1)}
    await asyncio.gather(*(tool.acall(first.format(n)) for n, tool in tools.items()))
    times = [
        (
            milliseconds(tool, later),
            milliseconds(lambda code: reams.execute([code]), f"{first.format(n)}\n{later}"),
            milliseconds(reams.PythonTool(), first.format(n)),
        )
        for n, tool in list(tools.items())[:32]
    ]
    shown = await asyncio.gather(*(tool.acall(later) for tool in tools.values()))
    if shown != [str(factor * n) for n in tools]:
        sys.exit("A rollout lost its variables.")
    call, plain, start = map(statistics.median, zip(*times, strict=True))
    print(f"| {kind} | {gigabytes():.2f} | {start:.1f} | {call:.1f} | {plain:.1f} |", flush=True)
    for tool in tools.values():
        tool.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=str(__doc__).partition("\n")[0])
    parser.add_argument("--rollouts", type=int, default=256)
    rollouts = parser.parse_args().rollouts
    reams.execute(["import sympy"])
    print(f"With no session, the sandbox has {gigabytes():.2f} GB.\n")
    print("| code | GB | ms for a first call | for a later call | for `execute` |")
    print("| --- " * 5 + "|")
    for kind in KINDS:
        asyncio.run(measure(kind, rollouts))


if __name__ == "__main__":
    main()
