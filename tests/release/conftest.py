import json
import shutil
from pathlib import Path

import pytest

from reproduce.store import provenance
from reproduce.store.folder import read_manifest

FOLDERS = {"d370ae6": "frozen", "a232db4": "frozen-a232db4"}


@pytest.fixture(params=FOLDERS)
def release(request):
    """A test runs on every release, unless it parametrizes this itself."""
    return request.param


@pytest.fixture
def frozen(release):
    return Path(__file__).with_name(FOLDERS[release])


@pytest.fixture
def facts(frozen):
    return json.loads((frozen / "facts.json").read_bytes())


@pytest.fixture
def as_stored(frozen, tmp_path):
    """Reads a profile's table as that of a run which the release stored."""

    def read(table):
        manifest = json.loads((frozen / "project/runs/stopped/manifest.json").read_bytes())
        (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"profile": table}))
        (tmp_path / "problems.jsonl").touch()
        return read_manifest(tmp_path).profile

    return read


@pytest.fixture
def project(cli, frozen, tmp_path, monkeypatch):
    """The release's project under another name and at another depth, as the current folder."""
    moved = shutil.copytree(frozen / "project", tmp_path / "moved" / "my thesis")
    monkeypatch.chdir(moved)
    return moved


@pytest.fixture
def libraries(frozen, monkeypatch):
    """The versions that a run sees: the release's, whatever today's locks hold."""
    manifest = json.loads((frozen / "project/runs/finished/manifest.json").read_bytes())
    monkeypatch.setattr(provenance, "packages", lambda: manifest["packages"])
    return manifest["packages"]


@pytest.fixture
def only_grown(frozen, project):
    """Checks that each of a run's files of lines still starts with all that the release wrote."""

    def check(run):
        for old in (frozen / "project" / run).glob("*.jsonl"):
            assert (project / run / old.name).read_bytes().startswith(old.read_bytes()), old.name

    return check
