"""Messages and progress bars, on standard error."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

# A log has no cursor to move, so it gets a line this often instead of a bar.
LOG_INTERVAL_SECONDS = 20
# The first few items say little about the rest.
ENOUGH_FOR_A_RATE = 5

_watchers: list[Callable[[float], None]] = []
_said: set[int] = set()
_quiet = ContextVar("quiet", default=False)


def say(message: str) -> None:
    if not _quiet.get():
        console.print(message)


def say_once(message: str, about: Hashable) -> None:
    """Say nothing if this message about this thing has been shown before."""
    if (key := hash((message, about))) not in _said and not _quiet.get():
        _said.add(key)
        say(message)


@contextmanager
def quietly() -> Iterator[None]:
    """No messages and no bars from this thread."""
    before = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(before)


def duration(seconds: float) -> str:
    """A rough length of time, in words."""
    minutes = max(1, round(seconds / 60))
    if minutes < 90:
        return f"{minutes} minute{'s' * (minutes > 1)}"
    return f"{minutes / 60:.{int(minutes < 600)}f} hours"


@contextmanager
def watching(watcher: Callable[[float], None]) -> Iterator[None]:
    """Tell `watcher` the share that is done of any step, each time that it grows."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def model_is_loaded() -> None:
    """Tell the watchers that the work itself begins only now."""
    for watcher in _watchers:
        watcher(0)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a step's progress and the time left. Yields a function that adds finished items."""
    if _quiet.get():
        yield lambda count: None
        return
    done = 0
    with _shown(label, total) as show:

        def advance(count: int) -> None:
            nonlocal done
            done += count
            show(count)
            for watcher in _watchers:
                watcher(done / max(total, 1))

        yield advance


@contextmanager
def _shown(label: str, total: int) -> Iterator[Callable[[int], None]]:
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
    first: tuple[float, int] | None = None

    def advance(count: int) -> None:
        nonlocal done, shown, first
        done += count
        now = time.monotonic()
        # A model loads, and works on a whole batch, before its first reply ends. That wait does
        # not come again, so the rate is taken from its end.
        since, before = first = first or (now, done)
        if done >= total:
            if seconds := round(now - start):
                say(f"{label}: {done}/{total} in {timedelta(seconds=seconds)}")
        elif now - shown >= LOG_INTERVAL_SECONDS:
            shown, estimate = now, ""
            if done - before >= ENOUGH_FOR_A_RATE:
                left = round((now - since) * (total - done) / (done - before))
                estimate = f", about {timedelta(seconds=left)} left"
            say(f"{label}: {done}/{total}{estimate}")

    yield advance
