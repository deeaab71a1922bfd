"""Runs a job where the user asked: in the two containers, or on this machine."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from reams.base.progress import say
from reams.sandbox import Client, Limits, local_sandbox
from reproduce.config.images import ImageSettings
from reproduce.config.job import Isolation, Job
from reproduce.containers.base import obtain_base
from reproduce.containers.engine import Engine, NoContainers, open_engine
from reproduce.containers.images import check_runner, ensure_image, ensure_images
from reproduce.containers.runner import run_in_containers
from reproduce.containers.sandbox import host_sandbox
from reproduce.containers.trial import try_engine
from reproduce.store.records import IsolationFacts

DEFAULT_IMAGES = ImageSettings()
# Holds the tag in the runner's image, which Apptainer and a bundle's run.sh start directly.
INSIDE_IMAGE = "REAMS_IMAGE"


def settle(job: Job, isolation: Isolation, limits: Limits, images: ImageSettings) -> Isolation:
    """Where the job can run, or else why it cannot. For before its models are downloaded."""
    with _containers(isolation, images, job) as found:
        if found:
            return "docker"
    with local_sandbox(limits) as sandbox:
        sandbox.run(["pass"])
    return "local"


def launch(job: Job, isolation: Isolation, limits: Limits, images: ImageSettings) -> None:
    with _containers(isolation, images, job) as found:
        if found:
            engine, base = found
            tags = ensure_images(engine, base, images, job.gpu)
            say(f"Running in containers: {tags['runner']} and {tags['sandbox']}.")
            run_in_containers(engine, job, limits, tags)
            return

    with _local(limits, images) as sandbox:
        from reproduce.runner.run import run_job

        image = os.environ.get(INSIDE_IMAGE)
        where = f"inside {image}" if image else "on this machine"
        say(f"Programs are not containerized: they run in local isolation {where}.")
        if not image and (images.runner_requirements or images.sandbox_requirements):
            say("The profile's added requirements are for the images. Install them here yourself.")
        facts = IsolationFacts(
            containerized=False,
            protections=sandbox.protections,
            images={"runner": image} if image else {},
            network=bool(job.servers),
        )
        run_job(job, sandbox, facts)


@contextmanager
def open_sandbox(
    isolation: Isolation, limits: Limits, images: ImageSettings = DEFAULT_IMAGES
) -> Iterator[Client]:
    """A sandbox for this process."""
    opening: AbstractContextManager[Client]
    with _containers(isolation, images) as found:
        if found:
            engine, base = found
            opening = host_sandbox(engine, ensure_image(engine, base, "sandbox", images), limits)
        else:
            opening = _local(limits, images)
        with opening as sandbox:
            yield sandbox


def _local(limits: Limits, images: ImageSettings) -> AbstractContextManager[Client]:
    """Libraries that a profile adds to the image have to come from this machine."""
    return local_sandbox(limits, ["--any-library"] if images.sandbox_requirements else [])


@contextmanager
def _containers(
    isolation: Isolation, images: ImageSettings, job: Job | None = None
) -> Iterator[tuple[Engine, str] | None]:
    """The engine and the base image, or None for local isolation."""
    with ExitStack() as stack:
        found = None
        if isolation == "docker" or (isolation == "auto" and INSIDE_IMAGE not in os.environ):
            try:
                engine = stack.enter_context(open_engine())
                base = obtain_base(engine, images.base)
                try_engine(engine, base, job)
                if job:
                    check_runner(engine, base, images, job.gpu)
                found = engine, base
            except NoContainers as reason:
                if isolation == "docker":
                    raise
                say(f"Going on without containers. {reason}")
        if job and job.gpu and not found:
            from reams.models.local.weights import check_cuda

            check_cuda()
        yield found
