"""Keeps a server busy: a method runs on many small batches at once, each in a thread.

A method works in stages, and on one large batch the server would wait while its programs run and
are judged. A local model is never treated so, since it is fastest on full batches.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from dataclasses import replace
from functools import partial
from threading import Event

from reams.base.progress import progress, quietly
from reams.base.threads import DaemonPool
from reams.methods.interface import Method, Tools
from reams.models.model import Model
from reproduce.store.records import Record, StoredOutcome, StoredProblem

Line = Record | StoredOutcome

# Most of them wait for a reply. While a program loops for ten seconds, a GPU answers a hundred
# problems or more, and each of those then holds a thread until its own program has run.
THREADS = 256
# Problems under way, for each request that the servers take at once.
PROBLEMS_PER_REQUEST = 4
# A method that takes whole categories may load an embedding model for each batch.
LEAST_BATCH_OF_CATEGORIES = 64


def overlapped(
    lines_of: Callable[[Sequence[StoredProblem], Tools], Iterator[Line]],
    method: Method,
    problems: Sequence[StoredProblem],
    tools: Tools,
    concurrency: int,
    is_closed: Callable[[StoredProblem], bool],
) -> Generator[Line, None, None]:
    """The lines of each batch in turn, so that their order does not depend on timing."""
    stopped = Event()
    failures: list[BaseException] = []

    def unless_stopped(role: str) -> Model:
        if stopped.is_set():
            raise CancelledError
        return tools.model(role)

    def run(batch: Sequence[StoredProblem]) -> list[Line]:
        try:
            with quietly():
                return list(lines_of(batch, replace(tools, model=unless_stopped)))
        except BaseException as error:
            failures.append(error)
            stopped.set()
            raise

    batches = [b for b in _batches(problems, method, concurrency) if not all(map(is_closed, b))]
    pool = DaemonPool(THREADS)
    try:
        futures = pool.submit_all([partial(run, batch) for batch in batches])
        with progress("  problems", sum(map(len, batches))) as advance:
            for batch, future in zip(batches, futures, strict=True):
                if future.exception():
                    # The replies in flight are paid for, and reach the cache.
                    wait(futures)
                    raise failures[0]
                yield from future.result()
                advance(len(batch))
    finally:
        stopped.set()
        pool.abandon()


def _batches(
    problems: Sequence[StoredProblem], method: Method, concurrency: int
) -> list[list[StoredProblem]]:
    by_category = method.shard_by == "category"
    units = defaultdict(list)
    for problem in problems:
        units[problem.category if by_category else problem.id].append(problem)
    least = (
        LEAST_BATCH_OF_CATEGORIES if by_category else PROBLEMS_PER_REQUEST * concurrency / THREADS
    )
    batches: list[list[StoredProblem]] = []
    for unit in units.values():
        if not batches or len(batches[-1]) >= least:
            batches.append([])
        batches[-1] += unit
    return batches
