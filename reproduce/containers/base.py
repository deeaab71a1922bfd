"""The image that both of the kit's images are built on."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from docker.errors import DockerException

from reams.base.errors import InputError, MachineryError
from reams.base.progress import say
from reproduce.containers.engine import Engine, NoContainers, find_image

PINNED_DIGEST = "b18992999dbe963a45a8a4da40ac2b1975be1a776d939d098c647482bcad5cba"
PINNED = f"python:3.11-slim-bookworm@sha256:{PINNED_DIGEST}"
PYTHON = "3.11"

# `docker save` keeps tags and drops digests, so the pinned base gets a tag of its own.
PULLED = f"reams-base:{PINNED_DIGEST[:12]}"
BOOTSTRAPPED = "reams-base:bootstrapped"
DEBIAN_PACKAGES = "python3,python3-venv,libstdc++6,ca-certificates"


def find_base(engine: Engine, named: str | None) -> str | None:
    """The base that is on this machine already, if there is one."""
    candidates = [named] if named else [PULLED, BOOTSTRAPPED]
    return next((name for name in candidates if find_image(engine, name)), None)


def obtain_base(engine: Engine, named: str | None) -> str:
    if found := find_base(engine, named):
        return found
    fault = _pull(engine, named or PINNED)
    if named and fault:
        raise InputError(f"The base image {named} cannot be pulled: {fault}. Check `images.base`.")
    if named:
        return named
    if not fault:
        engine.tag(PINNED, *PULLED.split(":"))
        return PULLED
    if shutil.which("mmdebstrap"):
        say(f"The pinned base image cannot be pulled: {fault}.")
        return bootstrap(engine)
    raise NoContainers(
        f"The base image cannot be pulled ({fault}). Let the engine reach Docker Hub, or install "
        "mmdebstrap, with which the kit makes a Debian base itself."
    )


def bootstrap(engine: Engine) -> str:
    """Make a base from Debian's packages, for a machine that reaches no image registry."""
    if not shutil.which("mmdebstrap"):
        raise MachineryError("Making a base needs mmdebstrap: `apt-get install mmdebstrap`.")
    say("Making a base image from Debian's packages.")
    with TemporaryDirectory(prefix="reams-") as folder:
        archive = Path(folder, "base.tar")
        options = ["--variant=essential", f"--include={DEBIAN_PACKAGES}"]
        command = ["mmdebstrap", *options, "bookworm", str(archive)]
        made = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if made.returncode:
            errors = [line for line in made.stderr.splitlines() if line.startswith("E:")]
            raise NoContainers(
                f"mmdebstrap could not make a base image ({' '.join(errors[:2])}). "
                "It needs Debian's packages, and root or user namespaces."
            )
        with archive.open("rb") as content:
            engine.import_image_from_data(content, *BOOTSTRAPPED.split(":"))
    return BOOTSTRAPPED


def _pull(engine: Engine, name: str) -> str | None:
    """Returns the cause if it failed."""
    say(f"Pulling {name}.")
    try:
        events = list(engine.pull(name, stream=True, decode=True))
    except DockerException as error:
        return str(getattr(error, "explanation", error))
    return next((event["error"] for event in events if "error" in event), None)
