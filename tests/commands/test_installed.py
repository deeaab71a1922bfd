"""Every command, as a user starts it: from the installed wheel, in a fresh interpreter.

The models, the public data and the sandbox are the real ones, and the runs are a release's.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from hatchling.builders.wheel import WheelBuilder

from locks.environment import borrowing
from reams.base.files import KIT
from reproduce.cli import reams_app

BRIEFLY = "--profile smoke --set settings.program_tokens=48 --set settings.reasoning_tokens=8"
ONE_STEP = "--set rl.warm.steps=1 --set rl.ppo.steps=1 --set rl.data.validation=2"
SOME_PROGRAMS = """'experiments=[{set="mathq", limit=13, methods=["codex-replay"]}]'"""
LOCAL = "--isolation local"

# Each command's arguments, something that it prints or scores, and a file that it writes.
USES = {
    "reproduce": (
        f"{BRIEFLY} --problems problems.csv --methods zero-shot,reams {LOCAL}",
        "SmolLM2-135M-Instruct",
        "runs/smoke/report.pdf",
    ),
    "resume": ("runs/stopped", "reasoner-codes", "runs/stopped/report.pdf"),
    "merge": ("runs/served-1 runs/served-2 --out whole", "reams-blind", "whole/report.pdf"),
    "fetch": ("--profile smoke", "flan-t5-small", None),
    "replay": (f"--set {SOME_PROGRAMS} {LOCAL}", "Codex", "runs/replay/report.pdf"),
    "report": ("runs/arms-finished", "report.html", "runs/arms-finished/report.pdf"),
    "regrade": (f"runs/finished --out again {LOCAL}", "formalize", "again/report.pdf"),
    "compare": ("runs/finished runs/stopped", "formalize", None),
    "review": ("runs/finished", "review.html", "runs/finished/review.html"),
    "verify": (f"{shlex.quote(str(KIT))}/results/quick {LOCAL}", "Confirmed quick", None),
    "audit": (f"runs/finished --sample 3 {LOCAL}", "None disagreed", None),
    "export": ("runs/finished PROJECT/kept", "", "kept/records.jsonl.gz"),
    "train": (f"--profile smoke {ONE_STEP} --out new {LOCAL}", "codet5-ppo", "new/report.pdf"),
    "solve": (f"'What is 6 * 7?' {BRIEFLY} --json {LOCAL}", "SmolLM2-135M-Instruct", None),
    "problems": ("starter", '"category": "18.01"', None),
    "execute": (f"lines.jsonl {LOCAL}", '"stdout": "42\\n"', None),
    "judge": ("lines.jsonl", '"verdict": "correct"', None),
    "doctor": ("--profile smoke", "ok  profile smoke", None),
    "images": ("sandbox", "reams-sandbox:", None),
    "bundle": ("--profile replay --out saved", "saved", "saved/SHA256SUMS"),
}
MARKS = {
    "replay": [pytest.mark.public_data],
    "verify": [pytest.mark.public_data],
    "images": [pytest.mark.docker],
    "bundle": [pytest.mark.docker, pytest.mark.public_data],
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The `reams` command of an environment that has the libraries and cannot see the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    [wheel] = WheelBuilder(str(KIT)).build(directory=str(folder), versions=["standard"])
    scripts = borrowing(Path(sys.executable), folder / "environment")
    pip = [scripts / "python", "-m", "pip", "install", "--no-deps", "--ignore-installed"]
    subprocess.run([*pip, "--quiet", wheel], cwd=folder, check=True)
    return scripts / "reams"


@pytest.fixture
def project(tmp_path):
    folder = shutil.copytree(KIT / "tests/release/frozen-a232db4/project", tmp_path / "project")
    (folder / "lines.jsonl").write_text('{"code": "print(6 * 7)", "output": "42", "answer": 42}')
    yield folder
    # A bundle is gigabytes.
    shutil.rmtree(folder / "saved", ignore_errors=True)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=MARKS.get(name, ()))
        for name in typer.main.get_command(reams_app()).commands
    ],
)
def test_the_command_does_its_work(installed, project, name):
    arguments, printed, written = USES[name]
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

    ended = subprocess.run(
        [installed, name, *shlex.split(arguments.replace("PROJECT", shlex.quote(str(project))))],
        cwd=project,
        env=environment,
        capture_output=True,
        text=True,
    )

    assert ended.returncode == 0 and "Traceback" not in ended.stderr, ended.stderr
    assert written is None or (project / written).stat().st_size
    scores = (project / written).parent.glob("tables/all-scores.csv") if written else ()
    assert printed in ended.stdout + "".join(path.read_text("utf-8") for path in scores)
