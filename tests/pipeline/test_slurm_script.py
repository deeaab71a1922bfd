"""docs/reams.sbatch, with small scripts in the place of Slurm's and Apptainer's commands."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from reams.base.files import KIT

# It says what it was given, and ends only when it is told to.
APPTAINER = """
trap 'sleep 0.3; ls -d "$APPTAINER_TMPDIR" >unpacked-at-the-end; exit 143' TERM
echo "$APPTAINER_TMPDIR $(env | grep ^APPTAINERENV_ | sort | xargs)"
until [ -e finish ]; do sleep 0.02; done
exit 3
"""


@pytest.fixture
def job(tmp_path):
    for name, script in {"apptainer": APPTAINER, "scontrol": 'echo "$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{script}")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "reams.sif").touch()

    @contextmanager
    def start(*arguments, **variables):
        variables |= {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_ID": "70"}
        command = ["bash", KIT / "docs/reams.sbatch", *arguments]
        options = {"env": variables, "cwd": tmp_path, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **options) as process:
            try:
                yield process
            finally:
                (tmp_path / "finish").touch()

    return start


LAST_OF_AN_ARRAY = {
    "SLURM_ARRAY_JOB_ID": "70",
    "SLURM_ARRAY_TASK_ID": "2",
    "SLURM_ARRAY_TASK_MIN": "1",
    "SLURM_ARRAY_TASK_MAX": "2",
    "SLURM_ARRAY_TASK_COUNT": "2",
}


@pytest.mark.parametrize(("variables", "requeued"), [({}, "70"), (LAST_OF_AN_ARRAY, "70_2")])
def test_a_task_requeues_only_itself_and_keeps_its_image(job, tmp_path, variables, requeued):
    with job(**variables) as process:
        unpacked = process.stdout.readline().strip()
        process.send_signal(signal.SIGUSR1)
        assert process.stdout.readline() == f"requeue {requeued}\n"
        process.terminate()
        assert process.wait() == 143
    assert (tmp_path / "unpacked-at-the-end").read_text().strip() == unpacked
    assert not os.access(unpacked, os.F_OK)


def test_only_the_named_keys_reach_the_container_and_its_status_comes_back(job, tmp_path):
    (tmp_path / "mine.toml").write_text('[models.code]\nkey_variable = "IN_FILE"')
    arguments = "--profile", "mine.toml", "--set", "models.reason.key_variable=IN_FLAG"
    with job(*arguments, IN_FILE="a", IN_FLAG="b", HF_TOKEN="c") as process:
        passed = process.stdout.readline().split()[1:]
    assert passed == ["APPTAINERENV_IN_FILE=a", "APPTAINERENV_IN_FLAG=b"]
    assert process.returncode == 3
