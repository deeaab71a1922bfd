"""A pool of threads for work that mostly waits."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from threading import Lock, Thread
from typing import Any, TypeVar

Result = TypeVar("Result")


class DaemonPool:
    """Unlike the standard pool, it does not make Ctrl-C wait for a slow server.

    When a piece of work fails, all that has not begun fails with the same error.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = Lock()
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self.busy = 0
        """How many threads are at work."""

    def submit_all(self, works: Sequence[Callable[[], Result]]) -> list[Future[Result]]:
        futures: list[Future[Result]] = [Future() for _ in works]
        with self._lock:
            self._waiting.extend(zip(futures, works, strict=True))
            for _ in range(min(len(works), self._size - self.busy)):
                Thread(target=self._work, daemon=True).start()
                self.busy += 1
        return futures

    def abandon(self, error: BaseException | None = None) -> None:
        """Fail the work that has not begun."""
        with self._lock:
            waiting, self._waiting = self._waiting, deque()
        for future, _ in waiting:
            if future.set_running_or_notify_cancel():
                future.set_exception(error or CancelledError())

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self.busy -= 1
                    return
                future, work = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:
                    self.abandon(error)
                    future.set_exception(error)
