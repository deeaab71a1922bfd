"""The library's sandbox across forks, spawns, exits and faults."""

import os
import subprocess
import sys
import time

import psutil
import pytest

import reams
from benchmarks.sandbox_soak import worker_of
from reams.base.files import KIT
from reams.rewards import compute_score, execution_reward
from reams.sandbox import shared

TRAINER = """
import multiprocessing, os, pickle, sys, threading
import reams
from reams.rewards import compute_score

def score_until(stop, scores):
    while not stop.is_set():
        scores.append(compute_score("", "print(6 * 7)", "42"))

if __name__ == "__main__":
    reward = pickle.loads(pickle.dumps(reams.rewards.execution_reward))
    stop, scores = threading.Event(), reward(["print(6 * 7)"], [42])
    # The forks fall while another thread has a program in the sandbox.
    thread = threading.Thread(target=score_until, args=(stop, scores))
    thread.start()
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply(reward, (["print(2 + 2)", "print(5)"], [4, 4])), flush=True)
            print(pool.apply(reams.execute, (["print(3)"],))[0].stdout, end="", flush=True)
    address = reams.sandbox.shared.shared_sandbox().address
    # This one runs the exit handlers that it inherits.
    if not os.fork():
        sys.exit()
    os.wait()
    stop.set()
    thread.join()
    print(set(scores), address.exists(), reward(["print(1)"], [1]))
"""

KILLED = """
import os, signal, reams
reams.execute([""])
if os.fork():
    os.kill(os.getpid(), signal.SIGKILL)
input()
"""


@pytest.fixture
def fresh(monkeypatch):
    monkeypatch.setattr(shared, "_running", None)
    yield
    shared._stop()


def start(script, tmp_path, **streams):
    (file := tmp_path / "trainer.py").write_text(script)
    (temporary := tmp_path / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(KIT)}
    return subprocess.Popen([sys.executable, file], env=environment, text=True, **streams)


def wait_until_nothing_is_left(tmp_path):
    """A worker's command line names its folder."""
    folder, deadline = tmp_path / "temporary", time.monotonic() + 120
    while any(folder.iterdir()) or any(
        str(folder) in " ".join(process.info["cmdline"] or ())
        for process in psutil.process_iter(["cmdline"])
    ):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_forked_and_spawned_workers_score_and_leave_nothing(tmp_path):
    with start(TRAINER, tmp_path, stdout=subprocess.PIPE) as trainer:
        said = trainer.communicate()[0]
    assert said == "[1.0, 0.0]\n3\n" * 2 + "{1.0} True [1.0]\n"
    wait_until_nothing_is_left(tmp_path)


def test_a_fork_does_not_keep_the_sandbox_of_its_killed_parent(tmp_path):
    with start(KILLED, tmp_path, stdin=subprocess.PIPE) as trainer:
        assert trainer.wait() == -9
        wait_until_nothing_is_left(tmp_path)
        trainer.stdin.write("the fork may end now\n")


def test_sandbox_starts_on_first_use_with_its_limit_and_outlives_a_kill(fresh, monkeypatch):
    monkeypatch.setenv("REAMS_CPU_SECONDS", "0.1")
    assert (reams.execute([]), compute_score("", "It is 4.", 4), shared._running) == ([], 1, None)
    assert "0.1 s of CPU" in reams.execute(["while True: pass"])[0].stderr
    worker_of(shared.shared_sandbox()).kill()
    assert compute_score("", "print(2 + 2)", 4) == 1


@pytest.mark.parametrize("seconds", ["two", "0", "nan"])
def test_bad_limit_is_refused(fresh, monkeypatch, seconds):
    monkeypatch.setenv("REAMS_CPU_SECONDS", seconds)
    with pytest.raises(reams.ReamsError, match=f"REAMS_CPU_SECONDS is {seconds}"):
        reams.execute([""])


@pytest.mark.parametrize(
    ("target", "name", "value", "message"),
    [
        (sys, "platform", "darwin", "only on Linux"),
        (sys, "executable", "/absent/python", "could not start"),
        (sys, "executable", "/bin/false", "could not start"),
    ],
    ids=["another-system", "no-interpreter", "worker-fails"],
)
def test_broken_sandbox_raises_and_is_never_a_zero(
    fresh, monkeypatch, tmp_path, target, name, value, message
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(target, name, value)
    with pytest.raises(reams.ReamsError, match=message):
        execution_reward(["print(4)"], [4])
    assert list(tmp_path.iterdir()) == []
