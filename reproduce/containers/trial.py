"""Tries the engine on the base image, before anything large is downloaded or built for it.

An engine can answer and still be unable to run the kit: Snap's refuses `no-new-privileges`, Podman
ignores a request for a GPU, and a rootless one has a loopback of its own.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from docker.errors import APIError

from reams.models.spec import is_loopback
from reproduce.config.job import Job
from reproduce.containers.container import start_container
from reproduce.containers.engine import Engine, NoContainers, is_podman
from reproduce.containers.mounts import inside
from reproduce.containers.runner import runner_grants, runner_user

NO_FILES, NO_GPU, NO_SERVER = range(10, 13)
CONNECT_SECONDS = 10

TRIAL = f"""
import ctypes, json, os, socket, sys
folder, gpu, servers = json.loads(sys.argv[1])
if folder and not os.path.isdir(folder):
    sys.exit({NO_FILES})
if gpu:
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        sys.exit({NO_GPU})
    if cuda.cuInit(0):
        sys.exit({NO_GPU})
for host, port in servers:
    try:
        socket.create_connection((host, port), {CONNECT_SECONDS}).close()
    except OSError:
        sys.exit({NO_SERVER})
"""


def try_engine(engine: Engine, base: str, job: Job | None) -> None:
    """Start a container with what the job's runner would be given, or else with nothing."""
    grants: dict[str, Any] = {}
    asked: tuple[object, ...] = ("", False, [])
    user = runner_user(engine)
    with TemporaryDirectory(prefix="reams-") as staging:
        if job:
            grants = runner_grants(job.model_copy(update={"inputs": {}}), user, Path(staging))
            asked = inside(job.out), job.gpu, _loopback_addresses(job)
        command = ["python3", "-ISc", TRIAL, json.dumps(asked)]
        try:
            with start_container(engine, base, command, grants, user=str(user)) as container:
                status, refusal = container.wait(), ""
        except APIError as error:
            status, refusal = 1, str(error.explanation or error)
    if status:
        raise NoContainers(_explain(engine, status, refusal))


def _loopback_addresses(job: Job) -> list[tuple[str | None, int]]:
    """The host has reached each already, so one that the container cannot is the engine's fault."""
    urls = [urlsplit(server) for server in job.servers if is_loopback(server)]
    return [(url.hostname, url.port or (443 if url.scheme == "https" else 80)) for url in urls]


def _explain(engine: Engine, status: int, refusal: str) -> str:
    facts: Mapping[str, Any] = engine.info()
    gpu_signs = ("could not select device driver", "failed to discover GPU", "nvidia-container")
    if str(facts.get("DockerRootDir")).startswith("/var/snap/"):
        return (
            "Docker from Snap cannot start a container that is denied new privileges. Install "
            "Docker from your distribution's packages (`docker.io`), or use `--isolation local`."
        )
    if status == NO_GPU and is_podman(engine):
        return "Podman does not pass on a request for a GPU. Use Docker, or `--isolation local`."
    if status == NO_GPU or any(sign in refusal for sign in gpu_signs):
        return (
            "Docker cannot give the runner a GPU. Install NVIDIA's container toolkit and restart "
            "Docker, or use `--isolation local`."
        )
    if status == NO_SERVER:
        return (
            "A container cannot reach the model server on this machine's loopback address, as "
            "under rootless Docker and Docker Desktop. Serve the model on another address of this "
            "machine, switch on Docker Desktop's host networking, or use `--isolation local`."
        )
    if status == NO_FILES or "source path does not exist" in refusal or "ounts denied" in refusal:
        return (
            "The engine cannot see the run's folder. Share that folder with it, choose another "
            "--out, or use `--isolation local`."
        )
    return (
        f"The engine cannot start a confined container ({refusal or f'exit status {status}'}). "
        "Check that `docker run` works, or use `--isolation local`."
    )
