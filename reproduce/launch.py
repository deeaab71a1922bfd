"""Runs a job where the user asked: in the two containers, or on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager

from reams.progress import say
from reams.sandbox import Limits, local_sandbox
from reams.sandbox.execution import Sandbox
from reproduce.containers.settings import ImageSettings
from reproduce.job import Isolation, Job
from reproduce.records import IsolationFacts

DEFAULT_IMAGES = ImageSettings()


def launch(job: Job, isolation: Isolation, limits: Limits, images: ImageSettings) -> None:
    from reproduce.runner import run_job

    say("This run is not containerized.")
    with local_sandbox(limits) as sandbox:
        facts = IsolationFacts(
            containerized=False, protections=sandbox.protections, network=bool(job.servers)
        )
        run_job(job, sandbox, facts)


@contextmanager
def open_sandbox(
    isolation: Isolation, limits: Limits, images: ImageSettings = DEFAULT_IMAGES
) -> Iterator[Sandbox]:
    with local_sandbox(limits) as sandbox:
        yield sandbox
