import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1] / "release/frozen/project"
# The network has random weights, so these runs show what was asked, and no skill.
PROFILE = """
models.code.name = "tiny-t5"
models.reason.name = "tiny-t5"
settings = { program_tokens = 4, reasoning_tokens = 4, blind_attempts = 2 }
experiments = [{ set = "problems.csv", methods = ["zero-shot", "reams"] }]
"""


@pytest.fixture(autouse=True)
def project(cli, tmp_path):
    """The current folder holds a user's files, finished runs, two tiny networks and `tiny.toml`."""
    shutil.copytree(PROJECT, tmp_path, dirs_exist_ok=True)
    shutil.copytree(tmp_path / "tiny-t5", tmp_path / "other-t5")
    (tmp_path / "tiny.toml").write_text(PROFILE)
    return tmp_path


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    for name in ("DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
        monkeypatch.delenv(name, raising=False)
