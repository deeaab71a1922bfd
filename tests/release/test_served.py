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


def ends(folder, but=None):
    run = load_run(folder)
    attempts = {r.key: (r.program, r.verdict) for r in run.records if r.method != but}
    return attempts, {o.key: (o.attempt, o.verdict) for o in run.outcomes if o.method != but}


def cached(run):
    return len((run / "completions.jsonl").read_bytes().splitlines())


def test_a_stopped_run_asks_only_what_it_lacks(cli, project, only_grown, server):
    before = cached(STOPPED)

    cli(f"resume {STOPPED} {server.moved}")

    assert is_finished(STOPPED) and len(server.asked) == cached(STOPPED) - before > 0
    # It is another method now.
    assert ends(STOPPED, but="reams-blind") == ends(FINISHED, but="reams-blind")
    only_grown(STOPPED)


def test_a_run_whose_method_has_changed_keeps_its_records_and_is_told_how_to_go_on(
    cli, project, server, frozen
):
    path = FINISHED / "records.jsonl"
    path.write_text(path.read_text().replace('"program":"', '"program":"# as it was read then\\n'))
    (FINISHED / "outcomes.jsonl").unlink()
    records = path.read_bytes()

    assert "--out" in cli(f"resume {FINISHED} {server.moved}", 2).err
    cli(f"resume {FINISHED} --out anew {server.moved}")

    assert path.read_bytes() == records
    released = frozen / "project" / FINISHED
    assert ends(Path("anew"), but="reams-blind") == ends(released, but="reams-blind")
    rebuilt = sum(record.method == "reams-blind" for record in load_run(Path("anew")).records)
    assert len(server.asked) == cached(Path("anew")) - cached(FINISHED) < rebuilt


def test_shards_merge_into_the_whole_run(cli, project):
    cli("merge runs/served-1 runs/served-2 --out merged")
    assert ends(Path("merged")) == ends(FINISHED)
