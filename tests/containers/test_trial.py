"""An engine that answers and cannot run the kit is found out before anything large is fetched."""

import socket
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from docker.errors import APIError
from urllib3.exceptions import ProtocolError

from reams.base.errors import InputError, MachineryError
from reams.models import gpu
from reams.sandbox import Limits
from reproduce.config.images import ImageSettings
from reproduce.config.job import Job
from reproduce.config.profile import load_profile
from reproduce.containers import images, runner, trial
from reproduce.containers.engine import NoContainers
from reproduce.host import launch, session

SNAP = {"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}


@pytest.fixture
def job(tmp_path):
    return lambda **needs: Job(task="reproduce", out=tmp_path, **needs)


@pytest.fixture
def pretend(monkeypatch):
    """Makes an engine whose containers end with this status, or are refused in these words."""

    def make(end, facts=(), name="Engine"):
        @contextmanager
        def start_container(*_, **__):
            if isinstance(end, str):
                raise APIError("500", explanation=end)
            yield SimpleNamespace(wait=lambda: end)

        engine = SimpleNamespace(
            info=lambda: {"KernelVersion": "6.8", **dict(facts)},
            version=lambda: {"Components": [{"Name": name}]},
        )
        monkeypatch.setattr(trial, "start_container", start_container)
        monkeypatch.setattr(launch, "open_engine", contextmanager(lambda: (yield engine)))
        monkeypatch.setattr(launch, "obtain_base", lambda *_: "base")
        return engine

    return make


@pytest.mark.parametrize(
    ("engine", "message"),
    [
        ((255, SNAP), "Snap.*docker.io"),
        ((trial.NO_GPU, {}, "Podman Engine"), "Podman does not pass on"),
        (('could not select device driver "" with capabilities: [[gpu]]',), "container toolkit"),
        ((trial.NO_SERVER,), "rootless Docker"),
        (("bind source path does not exist: /x",), "cannot see the run's folder"),
        (("no cgroup",), r"\(no cgroup\)"),
    ],
)
def test_each_engine_that_cannot_run_the_kit_is_one_message(pretend, job, engine, message):
    with pytest.raises(NoContainers, match=f"{message}.*--isolation local"):
        trial.try_engine(pretend(*engine), "base", job(gpu=True))


def test_auto_leaves_such_an_engine_for_local_isolation(pretend, job, capsys):
    pretend(255, SNAP)
    assert launch.settle(job(), "auto", Limits(), ImageSettings()) == "local"
    assert "Going on without containers. Docker from Snap" in capsys.readouterr().err


@pytest.mark.parametrize(("isolation", "message"), [("docker", "toolkit"), ("auto", "on CUDA")])
def test_no_model_is_downloaded_for_a_gpu_that_cannot_be_used(
    pretend, monkeypatch, tmp_path, isolation, message
):
    pretend(trial.NO_GPU)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr(session.preflight, "check", lambda specs: None)
    monkeypatch.setattr(session.hub, "download_size", lambda spec: 26 * 10**9)
    monkeypatch.setattr(session.hub, "fetch_model", lambda spec: pytest.fail("It was downloaded."))
    profile = load_profile("paper-core", ['experiments=[{set="starter", methods=["reams"]}]'])
    with pytest.raises(MachineryError, match=message):
        session.reproduce(profile, tmp_path / "run", isolation)


def test_an_engine_that_is_busy_is_not_called_missing(no_engine, monkeypatch, tmp_path):
    monkeypatch.setattr("reproduce.containers.engine.ANSWER_SECONDS", 0.05)
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(tmp_path / "none"))
        silent.listen()
        with pytest.raises(NoContainers, match="may be busy"), launch.open_engine():
            pass


@pytest.mark.docker
def test_an_engine_that_dies_in_a_build_is_one_message():
    with pytest.raises(MachineryError, match="Docker failed"), launch.open_engine():
        raise ProtocolError("Connection broken")


def test_the_runner_numbers_the_gpus_as_the_host_does(monkeypatch):
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    assert runner._environment()["CUDA_DEVICE_ORDER"] == "PCI_BUS_ID"


@pytest.mark.docker
def test_a_real_engine_passes_and_a_closed_port_does_not(engine, base, job):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        served = job(servers=(f"http://127.0.0.1:{listener.getsockname()[1]}/v1",))
        trial.try_engine(engine, base, served)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        unheard = job(servers=(f"http://127.0.0.1:{closed.getsockname()[1]}/v1",))
        with pytest.raises(NoContainers, match="loopback"):
            trial.try_engine(engine, base, unheard)


@pytest.mark.docker
def test_an_engine_that_ignores_the_request_for_a_gpu_is_found_out(engine, base, job, monkeypatch):
    monkeypatch.setattr(trial, "runner_grants", lambda *a: runner.runner_grants(job(), *a[1:]))
    with pytest.raises(NoContainers, match="GPU"):
        trial.try_engine(engine, base, job(gpu=True))


@pytest.mark.docker
def test_a_runner_that_cannot_be_built_or_used_is_refused_first(engine, base, monkeypatch):
    monkeypatch.setattr(gpu, "find_gpu", lambda: gpu.Gpu("A100", 4e10, 4e10, "550.54.15", 8.0))
    for variant in ("cpu", "cuda"):
        with pytest.raises(InputError, match=r"images\.variant"):
            images.check_runner(engine, base, ImageSettings(variant=variant), gpu=True)
    monkeypatch.setattr(images, "find_image", lambda *_: None)
    monkeypatch.setattr(images.shutil, "disk_usage", lambda _: SimpleNamespace(free=5e9))
    images.check_runner(engine, base, ImageSettings(), gpu=False)
    with pytest.raises(NoContainers, match=r"18 GB to build.*5\.0 GB free"):
        images.check_runner(engine, base, ImageSettings(), gpu=True)
