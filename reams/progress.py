"""Messages and progress bars, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

# A log has no cursor to move, so it gets a line this often instead of a bar.
LOG_INTERVAL_SECONDS = 20


def say(message: str) -> None:
    console.print(message)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a step's progress and the time left. Yields a function that adds finished items."""
    if console.is_terminal:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(elapsed_when_finished=True),
        )
        # Rows of a batch finish in bursts, so the rate is taken over the whole step.
        with Progress(*columns, console=console, speed_estimate_period=86_400) as bar:
            task = bar.add_task(label, total=total, visible=total > 0)
            yield lambda count: bar.advance(task, count)
            # A step that the cache answered is not worth a line.
            bar.update(task, visible=(bar.tasks[0].elapsed or 0) >= 0.5)
        return

    start = shown = time.monotonic()
    done = 0

    def advance(count: int) -> None:
        nonlocal done, shown
        done += count
        now = time.monotonic()
        if done >= total:
            if seconds := round(now - start):
                say(f"{label}: {done}/{total} in {timedelta(seconds=seconds)}")
        elif done and now - shown >= LOG_INTERVAL_SECONDS:
            shown = now
            left = timedelta(seconds=round((now - start) * (total - done) / done))
            say(f"{label}: {done}/{total}, about {left} left")

    yield advance
