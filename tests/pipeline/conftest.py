import json
import subprocess
import sys
from pathlib import Path

import pytest

from reproduce.config.profile import load_profile
from reproduce.host import session
from reproduce.runner import role_models
from reproduce.runner.run import run_job
from reproduce.store.records import IsolationFacts

ROOT = Path(__file__).parents[2]


@pytest.fixture
def command(tmp_path, monkeypatch):
    """The arguments that start `reams`, from an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return [sys.executable, "-m", "reproduce"]


@pytest.fixture
def reams(command):
    return lambda *args: subprocess.run([*command, *map(str, args)], capture_output=True, text=True)


@pytest.fixture
def kit(tmp_path, monkeypatch, sandbox):
    """Runs profiles in this process, on one scripted model and with no report."""

    class Kit:
        model = None

        def profile(self, answers, methods, *overrides, extra="", category=lambda name: "c"):
            lines = [
                {"id": name, "category": category(name), "question": f"The {name} question?"}
                | {"answer": answer}
                for name, answer in answers.items()
            ]
            (tmp_path / "own.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
            experiment = f'[[experiments]]\nset = "own.jsonl"\nmethods = {methods}'
            (tmp_path / "own.toml").write_text(f'extends = "smoke"\n{experiment}\n{extra}')
            return load_profile(str(tmp_path / "own.toml"), overrides)

        def run(self, profile, name="run", shard=None):
            session.reproduce(profile, tmp_path / name, "local", shard)
            return tmp_path / name

    kit = Kit()
    facts = IsolationFacts(containerized=False)
    monkeypatch.setattr(session, "launch", lambda job, *_: run_job(job, sandbox, facts))
    monkeypatch.setattr(session, "report", lambda out: None)
    monkeypatch.setattr(session.preflight, "check", lambda specs: None)
    monkeypatch.setattr(session.hub, "download_size", lambda spec: 0)
    monkeypatch.setattr(session.hub, "fetch_model", lambda spec: tmp_path / ("0" * 40))
    monkeypatch.setattr(role_models, "open_model", lambda *_: kit.model)
    monkeypatch.setattr(role_models, "open_embedder", lambda *_: lambda texts: [[1.0]] * len(texts))
    return kit
