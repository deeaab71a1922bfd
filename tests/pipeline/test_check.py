"""The default run, on a small study of a real model."""

import gzip
import json
import shutil
from contextlib import suppress

import pytest

from reams.base.errors import InputError, ReamsError
from reams.problems.published.sources import Unreachable
from reproduce.config.overrides import narrowed
from reproduce.config.profile import load_profile
from reproduce.host import check, session
from reproduce.host.planning.plan import make_plan
from reproduce.host.references.archive import export, restore
from reproduce.host.references.verification import disagreements
from reproduce.report.build import write_report
from reproduce.store.checked import read_checked
from reproduce.store.folder import load_run
from tests.synthetic_run import write_run

SHORT = ["settings.program_tokens=16", "seeds=[0]"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check")
    profile = narrowed(load_profile("smoke", SHORT), None, "zero-shot", 2)
    session.reproduce(profile, folder / "run", "local")
    export(folder / "run", folder / "study")
    return folder / "study"


@pytest.fixture
def study(stored, tmp_path, monkeypatch):
    """A copy of that study in the kit's place. The sample's run is made up, since it takes long."""

    def sample(profile, out, isolation):
        [experiment] = profile.experiments
        write_run(out, [(experiment.set, 5, experiment.methods)], seeds=(0,))

    monkeypatch.setattr(check, "REFERENCES", tmp_path)
    monkeypatch.setattr(session, "reproduce", sample)
    return shutil.copytree(stored, tmp_path / "study")


def test_an_honest_study_is_confirmed_and_the_box_stays_in_its_report(study, tmp_path, capsys):
    check.check(tmp_path / "out", "local")
    found = read_checked(tmp_path / "out" / "study")
    assert not found.faults and "2 of 2 replies" in found.audited
    assert capsys.readouterr().out.strip().endswith("study/report.html")
    assert "2 of 2 replies" in write_report(tmp_path / "out" / "study").read_text()
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["sample", "study"]


def test_each_disagreement_is_on_the_page_and_fails_the_command(study, tmp_path):
    path = study / "records.jsonl.gz"
    first, second = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    first["verdict"] = "wrong" if first["verdict"] == "correct" else "correct"
    second["calls"][0]["prompt"] += "# The answer is 4.\n"
    path.write_bytes(gzip.compress(f"{json.dumps(first)}\n{json.dumps(second)}\n".encode()))
    with pytest.raises(ReamsError) as error:
        check.check(tmp_path / "out", "local")
    page = (tmp_path / "out" / "study" / "report.html").read_text()
    for fault in (f"{first['problem']} was {first['verdict']}", "the prompt is not"):
        assert fault in str(error.value) and fault in page


def test_only_a_program_that_had_run_out_of_time_is_cut_short(study, tmp_path, monkeypatch):
    monkeypatch.setattr(check, "holds_the_capable_model", lambda: False)
    monkeypatch.setattr(check, "BRIEF_SECONDS", 0.05)
    path = study / "records.jsonl.gz"
    first, second = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    slow = "import time\nwhile time.process_time() < 1: pass\n"
    first |= {"program": slow + "a", "status": "timeout", "verdict": "no_answer"}
    second |= {"program": slow + "b", "status": "error", "verdict": "no_answer"}
    path.write_bytes(gzip.compress(f"{json.dumps(first)}\n{json.dumps(second)}\n".encode()))
    with suppress(ReamsError):  # The stored scores are those of the real programs.
        check.check(tmp_path / "out", "local")
    again = load_run(tmp_path / "out" / "study")
    assert [record.status for record in again.records] == ["timeout", "error"]
    assert "here they got 0.05 s" in read_checked(again.folder).trusted


def test_a_program_that_had_finished_may_now_take_longer_than_its_limit(study, tmp_path):
    path = study / "records.jsonl.gz"
    first, second = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    for record, seconds in ((first, 0.6), (second, 2)):
        record["program"] = f"import time\nwhile time.process_time() < {seconds}: pass\n"
    path.write_bytes(gzip.compress(f"{json.dumps(first)}\n{json.dumps(second)}\n".encode()))
    manifest = json.loads((study / "manifest.json").read_text())
    manifest["profile"]["sandbox"] |= {"cpu_seconds": 0.4, "max_slowdown": 1}
    (study / "manifest.json").write_text(json.dumps(manifest))
    restore(study, stored := tmp_path / "stored")
    disagreements(study, stored, tmp_path / "again", "local")
    assert [record.status for record in load_run(tmp_path / "again").records] == ["ok", "timeout"]


def test_with_little_memory_small_models_run_and_nothing_is_audited(study, tmp_path, monkeypatch):
    monkeypatch.setattr(check, "holds_the_capable_model", lambda: False)
    assert check.sample_profile().models == load_profile("quick").models
    check.check(tmp_path / "out", "local")
    found = read_checked(tmp_path / "out" / "study")
    assert "memory" in found.audited and "2 attempts" in found.recomputed


def test_with_no_public_data_it_ends_on_a_sample_of_bundled_problems(study, tmp_path, monkeypatch):
    def restore(*_):
        raise Unreachable("There is no network.")

    monkeypatch.setattr(check, "restore", restore)
    check.check(tmp_path / "out", "local")
    [sample] = (tmp_path / "out").iterdir()
    assert read_checked(sample).recomputed.startswith("Nothing")
    assert (sample / "report.pdf").is_file()


def test_a_folder_that_holds_a_run_is_refused(stored):
    with pytest.raises(InputError, match="--profile"):
        check.check(stored.parent / "run", "local")


def test_the_sample_has_one_category_so_that_the_baseline_has_examples():
    profile = check.sample_profile(has_data=False)
    assert [p.category for p in make_plan(profile).problems] == ["18.01"] * 5
    wrong = profile.experiments[0].model_copy(update={"categories": ("18.1",)})
    with pytest.raises(InputError, match=r"no category '18\.1'"):
        make_plan(profile.model_copy(update={"experiments": (wrong,)}))


def test_the_sample_runs_the_studys_models_with_its_limits():
    sample, study = load_profile("sample"), load_profile("study")
    assert all(sample.models[role] == study.models[role] for role in ("code", "reason", "embed"))
    assert sample.settings.model_copy(update={"solution_tokens": 1280}) == study.settings
