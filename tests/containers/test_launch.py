"""What needs no engine: the choice of isolation, and what the runner would be given."""

import os
from pathlib import Path, PureWindowsPath

import pytest
from docker.errors import APIError, ImageNotFound
from typer.testing import CliRunner

from reams.base.errors import InputError
from reams.sandbox import Limits
from reproduce import cli
from reproduce.config.job import Job
from reproduce.containers import base, mounts
from reproduce.containers.engine import NoContainers
from reproduce.containers.runner import runner_grants
from reproduce.host import doctor, launch


class EngineWithNoRegistry:
    def __init__(self, *images):
        self.images = images

    def inspect_image(self, name):
        if name not in self.images:
            raise ImageNotFound(name)
        return {"Id": name}

    def pull(self, name, **options):
        raise APIError("500", explanation="no such host")


def grants(tmp_path, **job):
    job = Job(task="reproduce", out=tmp_path / "out", **job)
    return runner_grants(job, mounts.User(1000, 1000), tmp_path)


def test_docker_by_name_never_falls_back(no_engine):
    with (
        pytest.raises(NoContainers, match="No Docker engine answers"),
        launch.open_sandbox("docker", Limits()),
    ):
        pass


def test_auto_goes_on_without_an_engine_and_says_so(no_engine, capsys):
    with launch.open_sandbox("auto", Limits()) as sandbox:
        assert sandbox.run(["print(6 * 7)"])[0].stdout == "42\n"
    assert "Going on without containers. No Docker engine answers." in capsys.readouterr().err


def test_the_pinned_base_is_preferred_to_a_bootstrapped_one():
    both = EngineWithNoRegistry(base.BOOTSTRAPPED, base.PULLED)
    assert base.obtain_base(both, None) == base.PULLED
    assert base.obtain_base(EngineWithNoRegistry(base.BOOTSTRAPPED), None) == base.BOOTSTRAPPED


def test_with_no_base_to_be_had_one_message_gives_both_mends(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(NoContainers, match=r"no such host.*Docker Hub.*mmdebstrap"):
        base.obtain_base(EngineWithNoRegistry(), None)


def test_a_base_that_was_named_is_never_replaced():
    with pytest.raises(InputError, match="mine:1 cannot be pulled"):
        base.obtain_base(EngineWithNoRegistry(base.BOOTSTRAPPED), "mine:1")


@pytest.mark.parametrize(
    ("servers", "network"),
    [
        ((), None),
        (("https://example.com/v1",), "bridge"),
        (("https://example.com/v1", "http://localhost:8000/v1"), "host"),
        (("http://[::1]:8000/v1",), "host"),
    ],
)
def test_only_a_server_gives_the_runner_a_network(tmp_path, servers, network):
    assert grants(tmp_path, servers=servers).get("network_mode") == network


def test_a_gpu_is_requested_only_for_a_job_that_uses_one(tmp_path):
    assert "device_requests" not in grants(tmp_path)
    [request] = grants(tmp_path, gpu=True)["device_requests"]
    assert request.capabilities == [["gpu"]]


def test_a_hub_model_is_mounted_with_its_blobs_and_without_the_token(tmp_path):
    snapshot, blobs = tmp_path / "hub/model/snapshots/commit", tmp_path / "hub/model/blobs"
    for folder in (snapshot, blobs):
        folder.mkdir(parents=True)
    for file in (blobs / "used", blobs / "other", tmp_path / "token"):
        file.touch()
    (snapshot / "config.json").symlink_to("../../blobs/used")
    found = grants(tmp_path, inputs={"code": snapshot, "reason": snapshot})["mounts"]
    assert [(Path(mount["Target"]), mount["ReadOnly"]) for mount in found] == [
        (tmp_path / "out", False),
        (snapshot, True),
        (blobs / "used", True),
    ]


def test_a_windows_path_gets_a_place_in_the_container():
    assert mounts.inside(PureWindowsPath(r"C:\Users\A B\runs")) == "/C/Users/A B/runs"
    assert mounts.inside(PureWindowsPath(r"\\server\share\runs")) == "/server/share/runs"


def test_doctor_names_what_is_missing_and_what_is_in_force(no_engine, monkeypatch):
    monkeypatch.setattr(doctor.preflight, "faults", lambda specs: ["It does not fit."])
    result = CliRunner().invoke(cli.reams_app(), ["doctor", "--profile", "smoke"])
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "no containers No Docker engine answers. Install Docker, or start it." in lines
    assert any(line.startswith("ok local isolation In force:") for line in lines)
    assert "no profile smoke It does not fit." in lines
    assert result.exit_code == 1


def test_the_runner_is_never_root(monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 0)
    assert mounts.unprivileged_user().uid != 0
    monkeypatch.setattr(os, "getuid", lambda: 1234)
    assert mounts.unprivileged_user().uid == 1234
