"""The connection to the Docker engine."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import docker
import requests
from docker.errors import APIError, DockerException, ImageNotFound
from urllib3.exceptions import ProtocolError

from reams.base.errors import MachineryError

Engine = Any
"""The SDK's low-level client, which has no types."""

# On a busy machine Podman is slow to describe itself. Work on an image is silent for minutes.
ANSWER_SECONDS = 60
WORK_SECONDS = 3600


class NoContainers(MachineryError):
    """Containers cannot be had on this machine, so `--isolation auto` does without."""


@contextmanager
def open_engine() -> Iterator[Engine]:
    """Connect. Whatever the engine refuses afterwards becomes a MachineryError."""
    try:
        engine = docker.from_env(timeout=ANSWER_SECONDS).api
        system = engine.info()["OSType"]
    except (DockerException, OSError) as error:
        if "Permission denied" in str(error):
            raise NoContainers(
                "This user may not use the Docker engine. Join the `docker` group, and log in anew."
            ) from None
        if "timed out" in str(error):
            raise NoContainers(
                f"The Docker engine did not answer in {ANSWER_SECONDS} seconds. It may be busy "
                "with a large image: wait for that, or restart it."
            ) from None
        raise NoContainers("No Docker engine answers. Install Docker, or start it.") from None
    if system != "linux":
        raise NoContainers("The Docker engine runs Windows containers. Switch it to Linux ones.")
    engine.timeout = WORK_SECONDS
    with closing(engine):
        try:
            yield engine
        except APIError as error:
            raise MachineryError(_explain(str(error.explanation or error))) from None
        except (DockerException, requests.ConnectionError, ProtocolError) as error:
            raise MachineryError(
                f"Docker failed ({error}). Check that `docker info` works, and try again."
            ) from None


def find_image(engine: Engine, name: str) -> dict[str, Any] | None:
    try:
        return dict(engine.inspect_image(name))
    except ImageNotFound:
        return None


def is_podman(engine: Engine) -> bool:
    return any("Podman" in part["Name"] for part in engine.version().get("Components", ()))


def maps_root_to_caller(facts: Mapping[str, Any]) -> bool:
    """Whether a container's user 0 is the caller, as under rootless Docker and Desktop for Linux.

    No other user of such a container can write to the caller's folders.
    """
    rootless = any("rootless" in option for option in facts.get("SecurityOptions") or ())
    return rootless or (sys.platform == "linux" and "linuxkit" in facts["KernelVersion"])


def _explain(refusal: str) -> str:
    if "bind source path does not exist" in refusal or "ounts denied" in refusal:
        return (
            f"The Docker engine cannot see this machine's files ({refusal}). Share that folder "
            "with it, or use `--isolation local`."
        )
    return f"The Docker engine refused: {refusal}. `reams doctor` checks the set-up."
