"""How much slower than the reference machine a running program's core is.

CPU time leaves out waiting for a core, but the same work still takes several times as much of it
on an old processor, or on one whose caches and sibling threads are busy. So a fixed piece of work
is timed on the program's own core, all through its run.
"""

import os
import time
from contextlib import suppress
from fractions import Fraction

# What `fixed_work` takes on an idle core of the reference machine (docs/sandbox.md). A change
# to either one changes every limit on time.
REFERENCE_SECONDS = 0.003
# The program's CPU time between two samples. Most programs end before the first.
SAMPLE_EVERY_SECONDS = 0.1


class Speed:
    """Follows one program."""

    def __init__(self, max_slowdown: float, cpu_seconds: float) -> None:
        self._most = max_slowdown
        self._samples = 0
        self._seconds = 0.0
        self._due = min(SAMPLE_EVERY_SECONDS, cpu_seconds / 2)

    @property
    def slowdown(self) -> float:
        """Never below 1, so that a program always gets at least the seconds that were set."""
        # Where the speed varies, a mean of times errs on the program's side.
        measured = self._seconds / (REFERENCE_SECONDS * self._samples) if self._samples else 1.0
        return min(max(1.0, measured), self._most)

    def follow(self, cpu_seconds: float, core: int) -> None:
        """Take a sample if one is due, now that the program has used this much CPU time."""
        if self._most > 1 and cpu_seconds >= self._due:
            self._due = cpu_seconds + SAMPLE_EVERY_SECONDS
            self._seconds += time_on(core)
            self._samples += 1


def time_on(core: int) -> float:
    """The CPU time of the fixed work. Cores of one machine differ in kind and in neighbours."""
    allowed = os.sched_getaffinity(0)
    with suppress(OSError):
        os.sched_setaffinity(0, {core})
    try:
        start = time.thread_time()
        fixed_work()
        return time.thread_time() - start
    finally:
        with suppress(OSError):
            os.sched_setaffinity(0, allowed)


def fixed_work() -> None:
    """What slow programs spend their time on: calls, small objects, dictionaries and arithmetic."""
    seen: dict[tuple[int, str], list[float]] = {}
    for n in range(1, 400):
        ratio = Fraction(n, 7) * Fraction(3, n + 1) + 1
        seen[n % 97, str(n)] = sorted(k * n % 11 / 3 for k in range(ratio.numerator % 5 + 8))
