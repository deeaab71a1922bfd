"""An OpenAI-compatible server with no model behind it, and a run of made-up problems against it.

It writes a set number of replies at once, each at a set rate, and keeps count of its idle time.
"""

import asyncio
import json
import multiprocessing
import re
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from reams.base.progress import quietly
from reproduce.config.profile import with_overrides
from reproduce.host import session

# About the mean of the `cpu` reference run's programs and explanations.
REPLY_TOKENS = 160
# One first program in this many is wrong, and REAMS tries again.
WRONG_EVERY = 4


@dataclass(frozen=True)
class Mock:
    slots: int = 64
    tokens_per_second: float = float("inf")
    """Of each reply."""
    program: str = "print({value})"
    loops_every: int = sys.maxsize
    """One first program in this many never ends."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    """The whole run, from the plan to the report."""
    span: float
    """From the first problem's request to the last reply."""
    busy: float
    """With at least one reply being written."""
    slot_seconds: float
    replies: int


def timed_run(mock: Mock, problems: int, methods: list[str], folder: Path) -> Timing:
    folder.mkdir()
    with (folder / "sums.jsonl").open("w") as file:
        for n in range(problems):
            print(json.dumps({"question": f"What is {n} plus 7?", "answer": str(n + 7)}), file=file)
    with started(mock) as port:
        model = {"name": "mock", "server": f"http://127.0.0.1:{port}/v1", "concurrency": mock.slots}
        table = {
            "name": "benchmark",
            "models": {"code": model, "reason": model},
            "experiments": [{"set": str(folder / "sums.jsonl"), "methods": methods}],
        }
        start = time.perf_counter()
        with quietly(), redirect_stdout(None):
            session.reproduce(with_overrides(table, (), "benchmark"), folder / "run", "local")
        seconds = time.perf_counter() - start
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/timing")
        counted = json.load(connection.getresponse())
        connection.close()
    return Timing(seconds, **counted)


@contextmanager
def started(mock: Mock) -> Iterator[int]:
    """In a process of its own, so that it does not wait for the kit's interpreter."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=(mock, listener))
        process.start()
        try:
            yield listener.getsockname()[1]
        finally:
            process.kill()
            process.join()


def _serve(mock: Mock, listener: socket.socket) -> None:
    async def serve() -> None:
        server = await asyncio.start_server(_Server(mock).talk, sock=listener, backlog=1024)
        await server.serve_forever()

    asyncio.run(serve())


class _Server:
    def __init__(self, mock: Mock) -> None:
        self._mock = mock
        self._slots = asyncio.Semaphore(mock.slots)
        self._written: list[tuple[float, float]] = []

    async def talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                if length := re.search(rb"content-length: (\d+)", head.lower()):
                    fields = json.loads(await reader.readexactly(int(length[1])))
                    answer = await self._reply(fields["messages"][-1]["content"])
                else:
                    answer = self._timing()
                body = json.dumps(answer).encode()
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        writer.close()

    async def _reply(self, prompt: str) -> dict[str, Any]:
        text = "OK"
        if asked := re.search(r"What is (\d+) plus", prompt):
            text = self._text(prompt, int(asked[1]))
            async with self._slots:
                start = time.perf_counter()
                await asyncio.sleep(REPLY_TOKENS / self._mock.tokens_per_second)
                self._written.append((start, time.perf_counter()))
        return {
            "model": "mock-model",
            "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": len(prompt) // 2 + 40, "completion_tokens": REPLY_TOKENS},
        }

    def _text(self, prompt: str, n: int) -> str:
        if "Python" not in prompt:
            return f"Start from {n}, and count seven more."
        is_first = "count seven more" not in prompt
        if is_first and n % self._mock.loops_every == self._mock.loops_every // 2:
            return f"```python\nwhile {n}: pass\n```"
        value = f"{n} + {6 if is_first and n % WRONG_EVERY == 1 else 7}"
        return f"```python\n{self._mock.program.format(value=value)}\n```"

    def _timing(self) -> dict[str, float]:
        written = sorted(self._written)
        busy, until = 0.0, written[0][0]
        for start, end in written:
            busy += max(0, end - max(start, until))
            until = max(until, end)
        return {
            "span": until - written[0][0],
            "busy": busy,
            "slot_seconds": sum(end - start for start, end in written),
            "replies": len(written),
        }
