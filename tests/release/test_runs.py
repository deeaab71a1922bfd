"""The releases' runs, on the real model."""

import json
from pathlib import Path

import pytest

from reams.models.local.backend import LocalModel
from reproduce.store import provenance
from reproduce.store.folder import load_run, write_lines
from reproduce.store.resume import is_finished

FINISHED, STOPPED = Path("runs/finished"), Path("runs/stopped")


def results(run):
    return json.loads((run / "results.json").read_bytes())


def scores(run):
    return {
        (s["set"], s["method"], s["seed"]): (s["solved"], s["n"]) for s in results(run)["scores"]
    }


def keys(run):
    return [
        json.loads(line)["key"] for line in (run / "completions.jsonl").read_bytes().splitlines()
    ]


def reopen(run, outcomes):
    path = run / "outcomes.jsonl"
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:outcomes]))


@pytest.fixture
def generated(monkeypatch):
    """Each request that reached the model, and not only the cache."""
    requests, complete = [], LocalModel.complete

    def listening(model, asked):
        requests.extend(asked)
        return complete(model, asked)

    monkeypatch.setattr(LocalModel, "complete", listening)
    return requests


def test_a_finished_run_reports_the_same_scores_and_overrules(cli, project, frozen):
    released = frozen / "project" / FINISHED
    (FINISHED / "results.json").unlink()

    cli("report runs/finished")

    assert scores(FINISHED) == scores(released)
    overrules = [(each["methods"], each["verdict"]) for each in results(FINISHED)["overrules"]]
    assert overrules == [
        (each["methods"], each["verdict"]) for each in results(released)["overrules"]
    ]
    assert len(overrules) == 3 and (FINISHED / "report.pdf").stat().st_size
    for name in ("manifest.json", "records.jsonl", "outcomes.jsonl", "overrules.toml"):
        assert (FINISHED / name).read_bytes() == (released / name).read_bytes()


def test_a_results_file_alone_still_pairs_with_its_run(cli, project):
    Path("alone").mkdir()
    (FINISHED / "results.json").rename("alone/results.json")
    rows = [json.loads(row) for row in cli("compare alone runs/finished --json").out.splitlines()]
    assert {(row["set"], row["method"]) for row in rows} == {k[:2] for k in scores(Path("alone"))}
    assert {(row["only_a"], row["only_b"]) for row in rows} == {(0, 0)}


def test_a_finished_run_regrades_to_the_same_verdicts(cli, release, project, only_grown):
    with (FINISHED / "overrules.toml").open("a") as file:
        file.write('[[overrule]]\nitem = "0123456789ab"\nverdict = "wrong"\n')

    printed = cli("regrade runs/finished --out again --isolation local")

    # It stands for an output that comes out otherwise today, as a plot may with other libraries.
    assert "overrule 4 is not applied" in printed.err

    old, new = load_run(FINISHED), load_run(Path("again"))
    assert [(r.key, r.verdict) for r in new.records] == [(r.key, r.verdict) for r in old.records]
    assert new.outcomes == old.outcomes
    assert (
        scores(Path("again"))["problems.csv", "reams", 0]
        == scores(FINISHED)["problems.csv", "reams", 0]
    )
    assert (old.manifest.profile.sandbox.max_slowdown == 1) == (release == "d370ae6")
    assert new.manifest.profile.sandbox.max_slowdown > 1
    only_grown(FINISHED)


def test_every_method_finds_all_of_its_replies_in_the_cache(cli, project, generated):
    before = load_run(FINISHED)
    # It is another method now, and asks for other replies.
    kept = [outcome for outcome in before.outcomes if outcome.method == "reams-blind"]
    write_lines(FINISHED / "outcomes.jsonl", kept)

    cli("resume runs/finished")

    after = load_run(FINISHED)
    assert generated == [] and after.records == before.records
    assert {o.key: o.verdict for o in after.outcomes} == {o.key: o.verdict for o in before.outcomes}


def test_a_stopped_run_is_finished(cli, project, only_grown, generated):
    cached = keys(STOPPED)
    assert not is_finished(STOPPED)

    # Today's default prompts are not the run's.
    refusal = cli("reproduce --profile methods.toml --isolation local --out runs/stopped", 2).err
    Path("methods.toml").unlink()
    cli(refusal.split("`reams ")[1].split("`")[0])

    assert is_finished(STOPPED)
    only_grown(STOPPED)
    assert sorted(keys(STOPPED)) == sorted(keys(FINISHED))
    assert len(generated) == len(keys(FINISHED)) - len(cached) > 0
    prompts = [
        {r.key: [call.prompt for call in r.calls] for r in load_run(run).records}
        for run in (STOPPED, FINISHED)
    ]
    assert prompts[0] == prompts[1]


def test_resume_goes_on_after_an_upgrade_of_the_libraries(cli, project, libraries, monkeypatch):
    libraries["sympy"] = "99.0"
    monkeypatch.setattr(provenance, "hardware", lambda gpu: {"processor": "another"})
    reopen(FINISHED, -1)

    assert '"99.0"' in cli("resume runs/finished").err

    manifest = load_run(FINISHED).manifest
    [start] = manifest.resumed_with
    assert (start["sympy"], start["processor"]) == ("99.0", "another") and "numpy" not in start
    assert is_finished(FINISHED) and manifest.packages["sympy"] != "99.0"


def test_a_changed_profile_is_refused_with_a_command_that_works(cli, project):
    reopen(FINISHED, -1)
    line = f"reproduce --profile smoke --out '{project / FINISHED}'"
    cli(cli(line, 2).err.split("`reams ")[1].split("`")[0])
    assert is_finished(FINISHED)
