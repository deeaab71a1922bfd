"""Runs a job in the two containers: the runner, and the sandbox beside it."""

import json
import os
import signal
import ssl
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import getproxies

from docker.types import DeviceRequest, Mount

from reams.base.errors import MachineryError
from reams.base.progress import console
from reams.models.spec import is_loopback
from reams.sandbox import Limits
from reproduce.config.job import Job
from reproduce.containers.container import start_container
from reproduce.containers.engine import Engine, maps_root_to_caller
from reproduce.containers.mounts import User, inside, lent_to, read_only_mounts, unprivileged_user
from reproduce.containers.sandbox import SOCKET, sandbox_container

ENTRY = ("python", "-m", "reproduce.runner.entry")

# All that the runner gets of the caller's environment. The hub's token is not among them.
INHERITED = (
    *("TERM", "COLORTERM", "NO_COLOR", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"),
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_CORETYPE"),
)
# torch's processes pass tensors through /dev/shm, and Docker's default is 64 MB.
SHARED_MEMORY = "2g"
KILLED = 128 + 9


def run_in_containers(engine: Engine, job: Job, limits: Limits, images: dict[str, str]) -> None:
    """`images` has the tags of `base`, `runner` and `sandbox`."""
    user = runner_user(engine)
    digests = {name: f"{tag}@{engine.inspect_image(tag)['Id']}" for name, tag in images.items()}
    order = {
        "job": _as_seen_inside(job),
        "limits": limits.model_dump(),
        "images": digests,
        "socket": SOCKET,
    }
    with (
        _terminate_as_interrupt(),
        TemporaryDirectory(prefix="reams-") as staging,
        lent_to(user, job.out),
        sandbox_container(engine, images["sandbox"], limits) as sandbox,
        start_container(
            engine,
            images["runner"],
            [*ENTRY, json.dumps(order)],
            runner_grants(job, user, Path(staging)) | {"volumes_from": [f"{sandbox.id}:ro"]},
            user=str(user),
            environment=_environment() | {name: inside(file) for name, file in _trust(job).items()},
        ) as runner,
    ):
        try:
            # `docker inspect` would show a variable, and a file would outlive a kill. A proxy's
            # address may hold a password too.
            keys = {name: key.get_secret_value() for name, key in job.keys.items()}
            runner.send(json.dumps([keys, _proxies(job)]).encode() + b"\n")
            status = runner.wait()
        finally:
            # A runner that is killed under a progress bar leaves the cursor hidden.
            console.show_cursor()
    if status in (1, 2):
        # The runner has said why.
        sys.exit(status)
    if status:
        cause = "was killed, most likely for lack of memory" if status == KILLED else "crashed"
        raise MachineryError(
            f"The runner {cause} (exit status {status}). `reams doctor` shows the memory that "
            "Docker has. The run resumes when the same command is given again."
        )


def runner_user(engine: Engine) -> User:
    return User(0, 0) if maps_root_to_caller(engine.info()) else unprivileged_user()


def runner_grants(job: Job, user: User, staging: Path) -> dict[str, Any]:
    read = read_only_mounts([*job.inputs.values(), *_trust(job).values()], staging)
    grants: dict[str, Any] = {
        "mounts": [Mount(inside(job.out), str(job.out), "bind"), *read],
        "tmpfs": {"/tmp": "mode=1777"},
        "shm_size": SHARED_MEMORY,
        "group_add": [str(group) for group in user.groups],
        # SELinux would deny the mounts unless the user's own files were relabelled.
        "security_opt": ["no-new-privileges", "label=disable"],
    }
    if job.servers:
        proxies = [address for name, address in _proxies(job).items() if name != "no_proxy"]
        # A proxy's address may lack its scheme.
        reached = [*job.servers, *(f"//{address.rpartition('//')[2]}" for address in proxies)]
        grants["network_mode"] = "host" if any(map(is_loopback, reached)) else "bridge"
    if job.gpu:
        grants["device_requests"] = [DeviceRequest(count=-1, capabilities=[["gpu"]])]
    return grants


def _as_seen_inside(job: Job) -> dict[str, Any]:
    return job.model_dump(mode="json") | {
        "out": inside(job.out),
        "inputs": {name: inside(path) for name, path in job.inputs.items()},
    }


def _environment() -> dict[str, str]:
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    if console.is_terminal:
        # With a real terminal, the engine would not close the runner's input when the host dies.
        environment |= {"TTY_COMPATIBLE": "1", "COLUMNS": str(console.width)}
    return environment | {"HF_HUB_OFFLINE": "1", "PYTHONUNBUFFERED": "1"}


def _proxies(job: Job) -> dict[str, str]:
    """The variables by which the host reaches the job's servers."""
    if all(map(is_loopback, job.servers)):
        return {}
    return {f"{scheme}_proxy": address for scheme, address in getproxies().items()}


def _trust(job: Job) -> dict[str, Path]:
    """The authorities that the host trusts, which may include an institution's own."""
    file = ssl.get_default_verify_paths().cafile
    needed = any(server.startswith("https:") for server in job.servers)
    return {"SSL_CERT_FILE": Path(file).resolve()} if file and needed else {}


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """SIGTERM would otherwise skip giving the results back to the caller."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
