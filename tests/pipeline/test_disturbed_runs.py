"""Shards on a server, killed, cut and swapped at random.

The run must end with the records of an undisturbed one, or stop and name the cause.
"""

import json
import multiprocessing
import os
import random
import re
import shutil
import signal
import time
from types import SimpleNamespace

import pytest

from reams.base.errors import ReamsError
from reams.sandbox import connect
from reproduce.host import session
from reproduce.runner.run import run_job
from reproduce.store.folder import load_run
from reproduce.store.records import IsolationFacts
from tests.release.asking import served_reply

ANSWERS = {f"p{n}x": str(n % 4 + 2) for n in range(4)}
# One keeps its last attempt, one chooses among several, and one runs whole in one shard.
METHODS = ["reams", "reams-blind", "shuffled-reasoning"]
FILES = ["records.jsonl"] * 3 + ["outcomes.jsonl", "completions.jsonl", "problems.jsonl"]
FILES += ["manifest.json"]


def spoiled(reply, rng):
    """One of the ways in which a server fails, with the words that name it."""
    whole = json.dumps(reply).encode()
    cut = whole[: rng.randrange(len(whole))]
    broken_off = {"message": {"content": "```python\nprint(1"}, "finish_reason": "abort"}
    return rng.choice(
        [
            ((429, {}), "limiting the rate"),
            ((503, {}), "HTTP 503"),
            ((200, {"error": {"code": 502, "message": "Provider down"}}), "Provider down"),
            ((None, None), "cannot be reached"),
            ((200, cut, {"Content-Length": str(len(whole))}), "cannot be reached"),
            ((200, cut), "not a completion"),
            ((200, reply | {"choices": [broken_off]}), "breaks off"),
            ((200, reply | {"choices": [{"finish_reason": "stop"}]}), "empty reply"),
        ]
    )


@pytest.fixture
def server(listen):
    """`events` has what befalls the next requests about a problem, in turn."""
    server = SimpleNamespace(events=[], swapped=False, causes=set(), rng=None, client=None)

    def respond(request):
        if request.command == "GET":
            return 404, {}
        is_probe = "Reply with OK." in str(request.json["messages"])
        event = None if is_probe or not server.events else server.events.pop(0)
        server.swapped |= event == "swap"
        reply = served_reply(request.json) | {"model": "first"}
        if server.swapped:
            server.causes.add("second")
            reply["model"], reply["choices"][0]["message"]["content"] = "second", "print(-1)"
        if event == "kill":
            os.kill(server.client.pid, signal.SIGKILL)
            return None, None
        if event == "spoil":
            answer, cause = spoiled(reply, server.rng)
            server.causes.add(cause)
            return answer
        return 200, reply

    server.url = listen(respond)
    return server


@pytest.fixture
def in_a_process(server, sandbox, monkeypatch):
    """Runs the work in a fork, which the server may kill. Gives the error's words, if any."""
    clock = SimpleNamespace(sleep=lambda seconds: None, monotonic=time.monotonic)
    monkeypatch.setattr("reams.models.server.endpoint.time", clock)

    def launch(job, *_):
        with connect(sandbox.address, sandbox.limits) as own:
            run_job(job, own, IsolationFacts(containerized=False))

    def run(work):
        def child():
            session.launch = launch
            try:
                work()
            except ReamsError as error:
                errors.put(str(error))

        forks = multiprocessing.get_context("fork")
        errors, server.client = forks.SimpleQueue(), forks.Process(target=child)
        server.client.start()
        server.client.join()
        assert server.client.exitcode in (0, -signal.SIGKILL), "It crashed with a traceback."
        return "" if errors.empty() else errors.get()

    return run


def essence(folder):
    run = load_run(folder)
    timed = {"seconds": True, "stderr": True, "calls": {"__all__": {"seconds"}}}
    records = sorted(run.records, key=lambda record: record.key)
    return [record.model_dump(exclude=timed) for record in records], set(run.outcomes)


def damage(file, twin, rng):
    """Returns whether the file only lost its end, which resuming can fix."""
    content = file.read_bytes()
    lines = content.splitlines(keepends=True)
    ways = {
        "last bytes": content[: -rng.randint(2, 40)],
        "last lines": b"".join(lines[: -rng.randint(1, 3)]),
        "anywhere": content[: rng.randrange(len(content))],
        "twice": content + rng.choice(lines),
        "the other shard's": twin.read_bytes(),
    }
    way = rng.choice(list(ways))
    file.write_bytes(ways[way])
    return content.startswith(ways[way])


@pytest.mark.parametrize("seed", range(3))
def test_a_disturbed_run_ends_as_an_undisturbed_one_or_names_the_cause(
    kit, server, in_a_process, tmp_path, seed
):
    rng = server.rng = random.Random(seed)
    table = f'{{name = "m", server = "{server.url}", retries = 1, concurrency = 1}}'
    settings = "seeds=[0]", "settings.blind_attempts=4"
    profile = kit.profile(
        ANSWERS, METHODS, *settings, f"models.code={table}", f"models.reason={table}"
    )
    undisturbed = essence(kit.run(profile, "whole"))
    shards = [tmp_path / f"part-{index}" for index in (1, 2)]

    for index, shard in enumerate(shards, 1):
        for _ in range(4):
            server.events = rng.choices([None, "spoil", "kill", "swap"], [10, 8, 1, 1], k=30)
            server.swapped, server.causes = False, set()
            error = in_a_process(lambda part=(index, 2), at=shard: kit.run(profile, at.name, part))
            assert not error or any(cause in error for cause in server.causes), error
        server.events, server.swapped = [], False
        kit.run(profile, shard.name, (index, 2))
    session.merge(shards, tmp_path / "merged")
    assert essence(tmp_path / "merged") == undisturbed

    for trial in range(15):
        copies = [shutil.copytree(s, tmp_path / f"trial-{trial}" / s.name) for s in shards]
        (hurt, twin), name = rng.sample(copies, 2), rng.choice(FILES)
        lost_its_end = damage(hurt / name, twin / name, rng)
        merged = hurt.parent / "merged"
        try:
            session.merge(copies, merged)
        except ReamsError as error:
            assert str(hurt) in str(error) and not merged.exists()
            if not (lost_its_end and re.match("records|outcomes", name)):
                continue
            assert "reams resume" in str(error)
            session.resume(hurt)
            session.merge(copies, merged)
        assert essence(merged) == undisturbed
