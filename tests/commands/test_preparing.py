"""The commands that get a machine ready. tests/containers tests the work that Docker does."""

from contextlib import nullcontext
from pathlib import Path

import pytest

from reams.base.files import cache_dir
from reams.problems.sets import load_problems
from reproduce.containers import base, engine, images
from reproduce.host import bundle, doctor

ON_SVAMP = """'experiments=[{set="svamp", methods=["zero-shot"]}]'"""


@pytest.mark.public_data
def test_fetch_leaves_a_cache_that_needs_no_network(cli, project, monkeypatch):
    # The mark promises a full cache, not a network. A cache is laid out as a mirror is.
    monkeypatch.setenv("REAMS_MIRROR", str(cache_dir() / "data"))
    monkeypatch.setenv("REAMS_CACHE", "cache")

    printed = cli(f"fetch --profile tiny.toml --model code=other-t5 --set {ON_SVAMP}")

    assert printed.out == f"{project / 'other-t5'}\t{project / 'other-t5'}\n"
    monkeypatch.setenv("REAMS_MIRROR", str(project / "nothing"))
    assert len(load_problems("svamp")) == 1000


def test_doctor_fails_for_a_profile_that_cannot_run(cli, no_engine, sandbox, monkeypatch):
    monkeypatch.setattr(doctor, "local_sandbox", lambda limits: nullcontext(sandbox))
    Path("empty").mkdir()
    assert "not a model's folder" in cli("doctor --profile tiny.toml --model reason=empty", 1).out
    # No method of this experiment asks the reasoning model.
    findings = cli(f"doctor --profile tiny.toml --model reason=empty --set {ON_SVAMP}").out
    assert "ok  profile tiny" in findings and "no  containers" in findings


@pytest.mark.docker
def test_images_prints_the_tag_of_what_it_built(cli):
    [tag] = cli("images sandbox").out.split()
    with engine.open_engine() as docker:
        assert "sandbox" in tag and engine.find_image(docker, tag)


def test_the_flags_of_images_choose_its_work(cli, monkeypatch):
    """On stand-ins, since a test must not remove or replace this machine's images."""
    monkeypatch.setattr(engine, "open_engine", nullcontext)
    monkeypatch.setattr(base, "bootstrap", lambda _: "bootstrapped")
    monkeypatch.setattr(base, "obtain_base", lambda _, named: named)
    monkeypatch.setattr(images, "ensure_image", lambda _, on, kind, settings: f"{kind}-on-{on}")
    monkeypatch.setattr(images, "prune_images", lambda _, settings: [f"not-on-{settings.base}"])
    Path("mine.toml").write_text('extends = "smoke"\nimages.base = "mine"')

    assert cli("images --set images.base=b").out.split() == [
        "sandbox-on-b",
        "cpu-on-b",
        "cuda12-on-b",
    ]
    assert cli("images cuda --profile mine.toml").out == "cuda-on-mine\n"
    assert cli("images --prune --profile mine.toml").out == "Removed not-on-mine\n"
    assert cli("images --bootstrap-base").out == "bootstrapped\n"


@pytest.mark.public_data
def test_bundle_saves_what_its_flags_choose(cli, project, monkeypatch):
    """Without the images, which are gigabytes."""
    monkeypatch.setattr(bundle, "open_engine", nullcontext)
    monkeypatch.setattr(bundle, "_save_images", lambda *_: None)

    printed = cli(f"bundle --profile tiny.toml --model code=other-t5 --set {ON_SVAMP} --out here")

    assert (
        "other-t5 is a folder of your own" in printed.err and str(project / "here") in printed.out
    )
    assert "SVAMP.json" in Path("here/SHA256SUMS").read_text()
