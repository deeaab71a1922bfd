"""One suite for every way of confining a program."""

import shutil
import textwrap
from contextlib import ExitStack, contextmanager

import pytest

from reams.sandbox import Limits, connect, local_sandbox
from sandbox_image.confine import landlock

ISOLATIONS = ["local", pytest.param("docker", marks=pytest.mark.docker)]
OLD_KERNELS = [
    "landlock-1",
    "bubblewrap",
    pytest.param("docker-without-landlock", marks=pytest.mark.docker),
]


def pytest_generate_tests(metafunc):
    if "confinement" in metafunc.fixturenames:
        old = getattr(metafunc.module, "ON_OLD_KERNELS_TOO", False)
        metafunc.parametrize("confinement", ISOLATIONS + OLD_KERNELS * old)


@contextmanager
def container_without_landlock(folder):
    from reproduce.containers.base import obtain_base
    from reproduce.containers.engine import open_engine
    from reproduce.containers.images import ensure_image
    from reproduce.containers.mounts import lent_to, unprivileged_user
    from reproduce.containers.sandbox import sandbox_container
    from reproduce.host.launch import DEFAULT_IMAGES

    user = unprivileged_user()
    # The container's command follows the entry point, which adds the option to it.
    entrypoint = ["sh", "-c", 'exec "$@" --landlock-abi=0', "sh"]
    with open_engine() as engine, lent_to(user, folder):
        base = obtain_base(engine, DEFAULT_IMAGES.base)
        image = ensure_image(engine, base, "sandbox", DEFAULT_IMAGES)
        settings = {"user": str(user), "entrypoint": entrypoint}
        with (
            sandbox_container(engine, image, Limits(), folder, **settings),
            connect(folder / "socket", Limits()) as client,
        ):
            yield client


@pytest.fixture(scope="package")
def workers(sandbox, tmp_path_factory):
    """Starts each kind of worker once, when it is first asked for."""
    from reproduce.host.launch import open_sandbox

    def start(confinement):
        if confinement == "docker":
            return open_sandbox("docker", Limits())
        if confinement == "docker-without-landlock":
            return container_without_landlock(tmp_path_factory.mktemp("socket"))
        if confinement == "landlock-1":
            if not landlock.abi():
                pytest.skip("needs a kernel with Landlock")
            return local_sandbox(Limits(), ["--landlock-abi=1", "--slots=2"])
        if not shutil.which("bwrap"):
            pytest.skip("needs bubblewrap")
        # As on the Linux 4.18 of many clusters.
        return local_sandbox(Limits(), ["--landlock-abi=0", "--no-notify", "--slots=2"])

    running = {"local": sandbox}
    with ExitStack() as stack:

        def worker(confinement):
            if confinement not in running:
                running[confinement] = stack.enter_context(start(confinement))
            return running[confinement]

        yield worker


@pytest.fixture
def worker(workers, confinement):
    return workers(confinement)


@pytest.fixture
def run(worker):
    def run(program, **limits):
        with connect(worker.address, Limits(**limits)) as client:
            return client.run([textwrap.dedent(program)])[0]

    return run
