"""The command line, on real models."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from reams.problems.published.sources import manifest
from reproduce.store.folder import load_run

SHORT = ["--set", "settings.program_tokens=24", "--set", "settings.reasoning_tokens=12"]
SMALL = ["--profile", "smoke", "--isolation", "local", *SHORT]


def test_a_killed_run_resumes_and_a_finished_one_is_not_changed(command, reams):
    arguments = ["reproduce", *SMALL, "--limit", "2", "--methods", "zero-shot,reams,codex-few-shot"]
    out = Path("runs/smoke")
    with subprocess.Popen([*command, *arguments]) as first:
        while first.poll() is None and not (out / "outcomes.jsonl").exists():
            time.sleep(0.02)
        first.kill()
    assert not (out / "report.html").exists()
    begun = {name: (out / name).read_bytes() for name in ("records.jsonl", "completions.jsonl")}

    resumed = reams(*arguments)

    assert resumed.returncode == 0, resumed.stderr
    assert str((out / "report.html").resolve()) in resumed.stdout
    assert "not containerized" in resumed.stderr
    assert all((out / name).read_bytes().startswith(text) for name, text in begun.items())
    keys = [
        json.loads(line)["key"] for line in (out / "completions.jsonl").read_text().splitlines()
    ]
    run = load_run(out)
    assert len(keys) == len(set(keys)) and len(run.records) == len({r.key for r in run.records})
    assert len(run.outcomes) == 6
    assert all(call.tokens and "135M" in call.model for r in run.records for call in r.calls)
    scores = json.loads((out / "results.json").read_text())["scores"]
    assert {(s["method"], s["n"]) for s in scores} == {
        (method, 2) for method in ("zero-shot", "reams", "codex-few-shot")
    }

    def files():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    finished = files()
    assert reams(*arguments).returncode == 0
    assert files() == finished


def test_solve_prints_json_for_scripts(reams):
    done = reams(
        "solve", "What is 6 times 7?", "--json", *SMALL, "--set", "settings.blind_attempts=2"
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["attempts"] == 2 and result["explanation"] and "135M" in result["models"]["code"]


def assert_one_message(done, status, words):
    assert (done.returncode, done.stdout) == (status, "")
    assert "Traceback" not in done.stderr
    assert done.stderr.count("reams: ") == 1 and words in done.stderr


def test_a_bad_profile_and_an_unknown_method_get_one_message(reams):
    Path("bad.toml").write_text("[models")
    assert_one_message(reams("reproduce", "--profile", "bad.toml"), 2, "not valid TOML")
    assert_one_message(reams("reproduce", "--methods", "ream"), 2, "no method 'ream'")
    assert not Path("runs").exists()


def test_a_checksum_mismatch_gets_one_message_even_for_an_optional_set(reams, monkeypatch):
    source = manifest("mathq")
    for name in source.files:
        path = Path("mirror", source.repository, source.commit, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("{}")
    monkeypatch.setenv("REAMS_MIRROR", "mirror")
    monkeypatch.setenv("REAMS_CACHE", "cache")
    # This mirror lacks the study's other sets, which no hash seed may bring to the front.
    for seed in "06":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        assert_one_message(reams("reproduce"), 1, "Checksum mismatch")


def test_an_unreachable_model_gets_one_message(reams, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    done = reams("reproduce", *SMALL, "--methods", "zero-shot", "--model", "code=absent/model")
    assert_one_message(done, 1, "absent/model")


@pytest.mark.parametrize("profile", ["quick", "paper"])
def test_a_dry_run_prints_the_plan_and_writes_nothing(reams, monkeypatch, profile):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("REAMS_CACHE", "cache")
    done = reams("reproduce", "--profile", profile, "--dry-run")
    assert done.returncode == 0, done.stderr
    assert "codex-few-shot" in done.stdout and "MB to download" in done.stdout
    assert not list(Path().iterdir())
