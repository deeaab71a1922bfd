import json
import shutil
from pathlib import Path

import pytest

from reproduce.store import provenance

FROZEN = Path(__file__).with_name("frozen")


@pytest.fixture
def frozen():
    return FROZEN


@pytest.fixture
def facts():
    return json.loads((FROZEN / "facts.json").read_bytes())


@pytest.fixture
def project(cli, tmp_path, monkeypatch):
    """The release's project under another name and at another depth, as the current folder."""
    moved = shutil.copytree(FROZEN / "project", tmp_path / "moved" / "my thesis")
    monkeypatch.chdir(moved)
    return moved


@pytest.fixture
def libraries(monkeypatch):
    """The versions that a run sees: the release's, whatever today's locks hold."""
    manifest = json.loads((FROZEN / "project/runs/finished/manifest.json").read_bytes())
    monkeypatch.setattr(provenance, "packages", lambda: manifest["packages"])
    return manifest["packages"]


@pytest.fixture
def only_grown(project):
    """Checks that each of a run's files of lines still starts with all that the release wrote."""

    def check(run):
        for old in (FROZEN / "project" / run).glob("*.jsonl"):
            assert (project / run / old.name).read_bytes().startswith(old.read_bytes()), old.name

    return check
