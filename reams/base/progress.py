"""Messages and progress bars, on standard error."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

# A log has no cursor to move, so it gets a line this often instead of a bar.
LOG_INTERVAL_SECONDS = 20
# A step that the cache answered is not worth a line.
NOTICED_SECONDS = 0.5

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
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a step's progress and the time left. Yields a function that adds finished items."""
    if _quiet.get():
        yield lambda count: None
        return
    clock = TimeRemainingColumn(elapsed_when_finished=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    # Rows of a batch finish in bursts, so the rate is taken over the whole step.
    bar = Progress(*columns, clock, console=console, speed_estimate_period=86_400)
    bar.add_task(label, total=total, visible=total > 0)
    [task], logged = bar.tasks, 0.0

    def advance(count: int) -> None:
        nonlocal logged
        bar.advance(task.id, count)
        seconds = task.elapsed or 0
        due = NOTICED_SECONDS if task.finished else logged + LOG_INTERVAL_SECONDS
        if not console.is_terminal and seconds >= due:
            logged = seconds
            time = f"{clock.render(task)} {'in all' if task.finished else 'left'}"
            say(f"{label}: {task.completed:.0f}/{total}, {time}")

    with bar if console.is_terminal else nullcontext():
        yield advance
        task.visible = (task.elapsed or 0) >= NOTICED_SECONDS
