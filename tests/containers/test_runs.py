"""Real runs in the two containers, of a method that needs no model."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from pydantic import SecretStr

from reams.sandbox import Limits
from reproduce.config.images import ImageSettings
from reproduce.config.profile import load_profile
from reproduce.containers import sandbox
from reproduce.containers.images import ensure_images
from reproduce.host import launch, session
from reproduce.store.folder import read_manifest
from tests.release.asking import served_reply

pytestmark = pytest.mark.docker

PROFILE = """
methods.probe.file = "probe.py"
experiments = [{ set = "starter", limit = 1, methods = ["probe"] }]
"""

LOOKS_AROUND = """
import inspect, json, os, socket
from pathlib import Path
from reams import Method

def works(action):
    try:
        action()
    except OSError:
        return False
    return True

def the_job():
    return next(f.frame.f_locals["job"] for f in inspect.stack() if f.function == "run_job")

def run(problems, tools):
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    seen = {{
        "uid": os.getuid(),
        "capabilities": int(status["CapBnd"], 16),
        "environment": Path("/proc/1/environ").read_text() + Path("/proc/1/cmdline").read_text(),
        "network": works(lambda: socket.create_connection(("127.0.0.1", {port}), 5)),
        "keys": [key.get_secret_value() for key in the_job().keys.values()],
        "input is writable": not os.statvfs(__file__).f_flag & os.ST_RDONLY,
        "image is writable": not os.statvfs("/").f_flag & os.ST_RDONLY,
        "beside the input": Path(__file__).with_name("profile.toml").exists(),
        "program": tools.sandbox.run(["print(6 * 7)"])[0].stdout,
    }}
    Path({out!r}, "seen").mkdir()
    Path({out!r}, "seen", "seen.json").write_text(json.dumps(seen))
    raise ValueError("enough: é")

METHOD = Method("probe", run, roles=())
"""

WAITS = """
import sys, time
from reams import Method

def run(problems, tools):
    print("waiting", file=sys.stderr)
    time.sleep(600)

METHOD = Method("probe", run, roles=())
"""


@pytest.fixture(autouse=True)
def tags(engine, base):
    return ensure_images(engine, base, ImageSettings(), gpu=False)


def write_profile(folder, method):
    (folder / "probe.py").write_text(method)
    (folder / "profile.toml").write_text(PROFILE)
    return str(folder / "profile.toml")


def owners(folder):
    return {path.lstat().st_uid for path in (folder, *folder.rglob("*"))}


@pytest.mark.parametrize("served", [False, True])
def test_what_the_runner_can_reach(tmp_path, monkeypatch, capfd, tags, served):
    out, key = tmp_path / "run é, 1", SecretStr("server-secret")
    monkeypatch.setenv("HF_TOKEN", "hub-secret")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        method = LOOKS_AROUND.format(port=port, out=str(out))
        server = {"servers": (f"http://127.0.0.1:{port}/v1",), "keys": {"KEY": key}}

        def with_server(job, *rest):
            launch.launch(job.model_copy(update=server if served else {}), *rest)

        monkeypatch.setattr(session, "launch", with_server)
        with pytest.raises(SystemExit) as ended:
            session.reproduce(load_profile(write_profile(tmp_path, method)), out, "docker")

    messages = capfd.readouterr().err
    assert ended.value.code == 2
    assert messages.count("ValueError: enough: é") == 1
    assert "Traceback" not in messages
    seen = json.loads((out / "seen" / "seen.json").read_text())
    assert "secret" not in seen.pop("environment")
    assert seen.pop("uid") != 0
    assert seen == {
        "capabilities": 0,
        "network": served,
        "keys": ["server-secret"] * served,
        "input is writable": False,
        "image is writable": False,
        "beside the input": False,
        "program": "42\n",
    }
    assert owners(out) == {os.getuid()}
    isolation = read_manifest(out).isolation
    assert (isolation.containerized, isolation.network) == (True, served)
    assert isolation.images["runner"].startswith(f"{tags['runner']}@sha256:")


def test_the_runner_reaches_a_server_through_the_hosts_proxy(tmp_path, monkeypatch, listen):
    asked = []

    def proxy(request):
        asked.append((request.path, request.headers["Proxy-Authorization"], str(request.json)))
        return (200, served_reply(request.json) | {"model": "own"}) if request.json else (404, {})

    monkeypatch.setenv("http_proxy", listen(proxy).replace("//", "//me:secret@"))
    monkeypatch.setattr(session, "report", lambda out: None)
    model = 'models.code={name = "m", server = "http://model.invalid/v1", retries = 0}'
    experiment = 'experiments=[{set = "starter", limit = 1, methods = ["zero-shot"]}]'

    session.reproduce(load_profile("smoke", [model, experiment]), tmp_path / "run", "docker")

    [(path, password)] = [request[:2] for request in asked if "Python" in request[2]]
    assert path == "http://model.invalid/v1/chat/completions" and password


def test_runs_at_once_leave_nothing_however_they_end(tmp_path, engine):
    command = [sys.executable, "-m", "reproduce", "reproduce", "--isolation=docker"]
    command += ["--profile", write_profile(tmp_path, WAITS)]
    with ExitStack() as stack:
        hosts = {}
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            hosts[ending] = host = subprocess.Popen(
                [*command, "--out", tmp_path / ending.name],
                stderr=subprocess.PIPE,
                text=True,
                # A test run in a shell's background inherits an ignored SIGINT.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            stack.enter_context(host)
            stack.callback(host.kill)
        for host in hosts.values():
            assert "waiting\n" in host.stderr
        made = {ending: made_for(engine, tmp_path / ending.name) for ending in hosts}
        assert len(set().union(*made.values())) == 9

        for ending, host in hosts.items():
            assert made[ending] <= existing(engine)
            host.send_signal(ending)
            messages = host.stderr.read()
            if ending == signal.SIGKILL:
                deadline = time.monotonic() + 60
                while made[ending] & existing(engine) and time.monotonic() < deadline:
                    time.sleep(0.2)
            else:
                assert host.wait() > 0
                assert "Traceback" not in messages
                assert owners(tmp_path / ending.name) == {os.getuid()}
            assert not made[ending] & existing(engine)


def made_for(engine, out):
    """The runner that writes to `out`, its sandbox, and their volume."""
    [found] = engine.containers(filters={"volume": str(out)})
    runner = engine.inspect_container(found["Id"])
    [sandbox_id] = (source.partition(":")[0] for source in runner["HostConfig"]["VolumesFrom"])
    beside = engine.inspect_container(sandbox_id)
    [volume] = beside["Mounts"]
    granted = beside["HostConfig"]
    assert (granted["NetworkMode"], granted["CapDrop"]) == ("none", ["ALL"])
    assert granted["ReadonlyRootfs"]
    return {runner["Id"], sandbox_id, volume["Name"]}


def existing(engine):
    containers = {container["Id"] for container in engine.containers(all=True)}
    return containers | {volume["Name"] for volume in engine.volumes()["Volumes"] or ()}


def test_the_host_reaches_a_sandbox_whose_socket_it_cannot_see(monkeypatch):
    monkeypatch.setattr(sandbox, "shares_sockets", lambda engine: False)
    long = f"text = {'é' * 200_000!r}\nprint(text)"
    with launch.open_sandbox("docker", Limits()) as client:
        executions = client.run([long, "1 / 0", "print(3)"])
    assert [execution.status for execution in executions] == ["ok", "error", "ok"]
    assert executions[0].stdout == "é" * 200_000 + "\n"
