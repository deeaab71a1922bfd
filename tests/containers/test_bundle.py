import subprocess

import pytest

from reams.base.errors import InputError
from reams.problems.sets import load_problems
from reproduce.config.profile import load_profile
from reproduce.host import bundle
from reproduce.host.planning.plan import make_plan

COMMIT = "c" * 40


def test_a_model_is_saved_as_plain_files_under_its_branch(tmp_path, monkeypatch):
    snapshot = tmp_path / "hub/models--me--tiny/snapshots" / COMMIT
    snapshot.mkdir(parents=True)
    (tmp_path / "blob").write_text("weights")
    (snapshot / "model.safetensors").symlink_to(tmp_path / "blob")
    monkeypatch.setattr(bundle, "fetch_inputs", lambda plan: {"me/tiny": snapshot})
    overrides = ["models.code.name=me/tiny", "experiments=[{set='starter', methods=['zero-shot']}]"]
    bundle.save_inputs(make_plan(load_profile("smoke", overrides)), tmp_path / "bundle")

    saved = tmp_path / "bundle/models/models--me--tiny"
    assert (saved / "refs/main").read_text() == COMMIT
    weights = saved / "snapshots" / COMMIT / "model.safetensors"
    assert (weights.is_symlink(), weights.read_text()) == (False, "weights")


@pytest.mark.public_data
def test_the_saved_data_serves_as_the_cache(tmp_path, monkeypatch):
    bundle.save_inputs(make_plan(load_profile("replay")), tmp_path)
    monkeypatch.setenv("REAMS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("REAMS_MIRROR", str(tmp_path / "nothing"))
    assert len(load_problems("mathq")) == 265


def test_a_damaged_bundle_does_not_run(tmp_path):
    (tmp_path / "run.sh").write_text(bundle.SCRIPT.read_text())
    (tmp_path / "runner.tar").write_text("whole")
    bundle.write_checksums(tmp_path)
    (tmp_path / "runner.tar").write_text("damaged")
    ran = subprocess.run(["sh", tmp_path / "run.sh"], capture_output=True, text=True)
    assert ran.returncode == 1
    assert [line for line in ran.stderr.splitlines() if "FAILED" in line] == ["runner.tar: FAILED"]


def test_a_folder_with_files_is_not_overwritten(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="exists already"):
        bundle.write_bundle(load_profile("smoke"), tmp_path)
