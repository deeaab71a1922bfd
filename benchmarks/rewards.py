"""What `execution_reward` adds to the bare sandbox, and whether many calls leak anything.

    python -m benchmarks.rewards [--rounds 15] [--calls 50000]

Both sides run the same batches of distinct programs on the same worker, and take turns. In a group,
as in GRPO, programs share their key, and here their output too. Groups of one are the worst case.
The calls then go one at a time through `compute_score`, from several threads, as verl makes them.
"""

import argparse
import statistics
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise, product

import psutil

from benchmarks.sandbox_soak import MOST_GROWTH_KB, resident_kb, worker_of
from reams.rewards import compute_score, execution_reward
from reams.sandbox.shared import shared_sandbox

MOST_OVERHEAD = 1.1
BATCH, GROUPS, THREADS = 64, (8, 1), 8
# Enough for the threads' heaps to fill, and the judge's bounded cache of the keys that it has read.
WARM_CALLS, WARM_KEYS = 2000, 5000
REPORT_EVERY = 5000

# A program and its answer, different for each number, so that no cache helps.
KINDS: dict[str, Callable[[int], tuple[str, str]]] = {
    "arithmetic": lambda n: (f"print({n} * 7)", str(7 * n)),
    "a sentence": lambda n: (f"print('The answer is', {n} / 8)", rf"\frac{{{n}}}{{8}}"),
    "SymPy": lambda n: (
        f"from sympy import *\nx = symbols('x')\nprint(diff({n} * x**3 * sin(x), x))",
        f"{n}*x**2*(x*cos(x) + 3*sin(x))",
    ),
}


def overhead(
    kind: Callable[[int], tuple[str, str]], group: int, rounds: int
) -> tuple[float, float]:
    """The bare sandbox's ms for a program, and the reward's time over it. Both are medians."""
    numbers, bare, ratios = count(BATCH), [], []
    for _ in range(rounds + 1):
        cases = [kind(next(numbers) // group) for _ in range(BATCH)]
        programs = [f"{program}  # {row}" for row, (program, _) in enumerate(cases)]
        answers = [answer for _, answer in cases]
        replies = [f"Here is a program.\n```python\n{program}\n```" for program in programs]
        start = time.perf_counter()
        shared_sandbox().run(programs)
        middle = time.perf_counter()
        rewards = execution_reward(replies, answers)
        ratios.append((time.perf_counter() - middle) / (middle - start))
        bare.append(1000 * (middle - start) / BATCH)
        if not all(rewards):
            sys.exit(f"{programs[rewards.index(0)]!r} earned nothing.")
    # The first round only warms up.
    return statistics.median(bare[1:]), statistics.median(ratios[1:])


def is_scored_rightly(n: int) -> bool:
    """One program in ten crashes, one is not Python, and one prints a sentence."""
    program, answer = KINDS["a sentence" if n % 10 == 2 else "arithmetic"](n)
    fault = {0: "\n1 / 0", 1: "\n("}.get(n % 10, "")
    return compute_score("benchmark", program + fault, answer) == (0 if fault else 1)


def holdings() -> dict[str, int]:
    me = psutil.Process()
    memory = me.memory_info()
    return {
        "processes": len(me.children(recursive=True)),
        "threads": threading.active_count(),
        "open files": me.num_fds(),
        "KB in the caller": (memory.rss - memory.shared) // 1024,
        "KB in the worker": sum(resident_kb(worker_of(shared_sandbox())).values()),
    }


def leaks(calls: int) -> list[str]:
    def score(numbers: range) -> int:
        with ThreadPoolExecutor(THREADS) as threads:
            shares = (numbers[first::THREADS] for first in range(THREADS))
            return sum(threads.map(lambda share: sum(map(is_scored_rightly, share)), shares))

    # The worker has all its processes only once it has loaded the libraries.
    shared_sandbox().run(["import sympy"] * 2 * shared_sandbox().slots)
    for n in range(calls, calls + WARM_KEYS):
        compute_score("benchmark", "", KINDS["a sentence"](n)[1])
    score(range(calls, calls + WARM_CALLS))
    before = after = holdings()
    right = 0
    print("\n| calls | scored rightly |", *(f"{name} |" for name in before))
    print("| --- " * (2 + len(before)) + "|")
    for start, end in pairwise([0, *range(0, calls, REPORT_EVERY), calls]):
        right += score(range(start, end))
        after = holdings()
        print(f"| {end} | {right} |", *(f"{held} |" for held in after.values()), flush=True)
    grown = [n for n in before if after[n] - before[n] > (MOST_GROWTH_KB if "KB" in n else 0)]
    return [f"The {name} grew." for name in grown] + ["A score was wrong."] * (right < calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--calls", type=int, default=50_000)
    options = parser.parse_args()

    if options.rounds:
        print(f"| programs | group | bare, ms | reward, times that (target: {MOST_OVERHEAD}) |")
        print("| --- | --- | --- | --- |")
        for (name, kind), group in product(KINDS.items(), GROUPS):
            ms, ratio = overhead(kind, group, options.rounds)
            print(f"| {name} | {group} | {ms:.2f} | {ratio:.2f} |", flush=True)
    if options.calls and (faults := leaks(options.calls)):
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
