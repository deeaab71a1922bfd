"""The runs of a232db4 on a scripted server, whose reply depends only on what it is asked."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from reproduce.store.folder import load_run
from reproduce.store.resume import is_finished
from tests.release.asking import served_reply

pytestmark = pytest.mark.parametrize("release", ["a232db4"])

FINISHED, STOPPED = Path("runs/served-finished"), Path("runs/served-stopped")


@pytest.fixture
def server(listen):
    """`asked` has the requests about a problem, and `moved` the flags that give the address."""
    asked = []

    def respond(request):
        if request.command == "GET":
            return 404, {}
        if any(words in str(request.json["messages"]) for words in ("Solve 2*x", "What is")):
            asked.append(request.json)
        return 200, served_reply(request.json)

    url = listen(respond)
    moved = " ".join(f"--set models.{role}.server={url}" for role in ("code", "reason"))
    return SimpleNamespace(asked=asked, moved=moved)


def ends(folder):
    run = load_run(folder)
    attempts = {record.key: (record.program, record.verdict) for record in run.records}
    return attempts, {outcome.key: (outcome.attempt, outcome.verdict) for outcome in run.outcomes}


def cached(run):
    return len((run / "completions.jsonl").read_bytes().splitlines())


@pytest.mark.parametrize("by", ["resume", "the same command"])
def test_a_stopped_run_asks_only_what_it_lacks(cli, project, only_grown, server, request, by):
    lacking = cached(FINISHED) - cached(STOPPED)

    if by == "resume":
        cli(f"resume {STOPPED} {server.moved}")
    else:
        request.getfixturevalue("libraries")
        cli(f"reproduce --profile served.toml --isolation local --out {STOPPED} {server.moved}")

    assert is_finished(STOPPED) and ends(STOPPED) == ends(FINISHED)
    assert len(server.asked) == lacking > 0
    only_grown(STOPPED)


def test_shards_merge_into_the_whole_run(cli, project):
    cli("merge runs/served-1 runs/served-2 --out merged")
    assert ends(Path("merged")) == ends(FINISHED)
