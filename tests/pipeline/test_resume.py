"""`reams resume`, and the same command again, after things around a run have changed."""

import json
import shutil

import pytest

from reams.base.errors import InputError
from reproduce.config.profile import load_profile
from reproduce.host import session
from reproduce.store.folder import load_run

OWN = """
from reams import Method, Outcome, write_programs

def run(problems, tools):
    for attempt in write_programs({p: p.question + "!" for p in problems}, tools):
        yield attempt
        yield Outcome(attempt.problem, 0)

METHOD = Method("own", run)
"""
PROFILE = """
extends = "smoke"
methods.own.file = "code/own.py"
experiments = [{set = "mine.csv", methods = ["zero-shot", "reams", "own"]}]
"""


@pytest.fixture
def project(kit, scripted, tmp_path):
    """A user's folder, with a run that was stopped before its first method ended."""
    kit.model = scripted(lambda request: "print(2)")
    folder = tmp_path / "project"
    (folder / "code").mkdir(parents=True)
    (folder / "code" / "own.py").write_text(OWN)
    (folder / "mine.csv").write_text("question,answer\nOne and one?,2\nOne and two?,3\n")
    (folder / "mine.toml").write_text(PROFILE)
    kit.run(load_profile(str(folder / "mine.toml")), "project/runs/mine")
    for name in ("outcomes.jsonl", "records.jsonl", "completions.jsonl"):
        path = folder / "runs" / "mine" / name
        path.write_text(path.read_text().splitlines(keepends=True)[0])
    kit.model.requests.clear()
    return folder


def test_a_moved_project_resumes_by_either_command(kit, project, tmp_path):
    moved = project.rename(tmp_path / "other")
    copy = shutil.copytree(moved, tmp_path / "deeper" / "copy")
    begun = (moved / "runs/mine/records.jsonl").read_bytes()

    kit.run(load_profile(str(moved / "mine.toml")), "other/runs/mine")
    session.resume(copy / "runs/mine")

    for folder in (moved, copy):
        assert len(load_run(folder / "runs/mine").outcomes) == 6
        assert (folder / "runs/mine/records.jsonl").read_bytes().startswith(begun)


def test_a_run_needs_neither_its_profile_nor_its_problems_file(kit, project, tmp_path):
    run = (project / "runs/mine").rename(tmp_path / "elsewhere")
    (project / "mine.toml").write_text(PROFILE + "settings.rounds = 3")
    with pytest.raises(InputError, match=r"rounds was 1 and is now 3\. `reams resume "):
        kit.run(load_profile(str(project / "mine.toml")), "elsewhere")
    (project / "mine.csv").unlink()

    session.resume(run)

    assert len(load_run(run).outcomes) == 6
    assert max(record.attempt for record in load_run(run).records) == 1


def test_a_file_that_changed_or_went_is_named(project, tmp_path, monkeypatch):
    own = project / "code" / "own.py"
    own.write_text(OWN + "# Edited.")
    with pytest.raises(InputError, match=r"own\.py has changed"):
        session.resume(project / "runs/mine")
    own.unlink()
    with pytest.raises(InputError, match=r"own\.py, which is no longer there"):
        session.resume(project / "runs/mine")

    (tmp_path / "found").mkdir()
    (tmp_path / "found" / "own.py").write_text(OWN)
    monkeypatch.chdir(tmp_path / "found")
    session.resume(project / "runs/mine")
    assert len(load_run(project / "runs/mine").outcomes) == 6


def test_only_the_way_to_a_model_may_be_set(project):
    with pytest.raises(InputError, match="rounds was 1 and is now 2"):
        session.resume(project / "runs/mine", ["settings.rounds=2"])
    session.resume(project / "runs/mine", ["models.code.batch=2"])
    assert load_run(project / "runs/mine").manifest.profile.models["code"].batch == 2


def test_a_run_keeps_the_prompts_that_it_began_with(kit, project):
    path = project / "runs/mine/manifest.json"
    manifest = json.loads(path.read_text())
    manifest["profile"]["settings"]["prompts"]["explain"] = "As it was: {question}"
    path.write_text(json.dumps(manifest))

    with pytest.raises(InputError, match=r"prompts\.explain was.*`reams resume "):
        kit.run(load_profile(str(project / "mine.toml")), "project/runs/mine")
    session.resume(project / "runs/mine")

    assert "As it was: One and two?" in [request.prompt.request for request in kit.model.requests]


def test_a_new_run_can_start_from_another_runs_replies(kit, scripted, tmp_path):
    kit.model = scripted(lambda request: "print(2)")
    first = kit.run(kit.profile({"only": "1"}, ["zero-shot"]))
    (tmp_path / "more").mkdir()
    shutil.copy(first / "completions.jsonl", tmp_path / "more")
    kit.model.requests.clear()

    kit.run(kit.profile({"only": "1"}, ["zero-shot", "resample"]), "more")

    assert [request.temperature for request in kit.model.requests] == [0.7]


def test_a_runaway_print_is_stored_short(kit, scripted):
    kit.model = scripted(lambda request: "while True: print('again' * 99)")
    out = kit.run(kit.profile({"only": "1"}, ["zero-shot", "reams", "resample"]))
    assert {record.status for record in load_run(out).records} == {"limit"}
    assert all("characters left out" in record.output for record in load_run(out).records)
    assert (out / "records.jsonl").stat().st_size < 50_000
