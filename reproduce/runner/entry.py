"""The runner container's command. Its one argument is the host's order, as JSON.

The first line of its input holds the servers' keys, and the variables that name proxies.
"""

import os
import sys
import threading
from pathlib import Path

from pydantic import BaseModel, SecretStr, TypeAdapter

from reams.sandbox import Limits, connect
from reproduce.config.job import Job
from reproduce.exits import one_message
from reproduce.store.records import IsolationFacts


class ContainedJob(BaseModel):
    job: Job
    limits: Limits
    images: dict[str, str]
    socket: Path


def main() -> None:
    line = sys.stdin.buffer.readline()
    if not line:
        sys.exit(1)  # The host has gone already.
    keys, proxies = TypeAdapter(tuple[dict[str, SecretStr], dict[str, str]]).validate_json(line)
    os.environ.update(proxies)
    _end_with_the_host()
    from reproduce.runner.run import run_job

    order = ContainedJob.model_validate_json(sys.argv[1])
    with one_message(), connect(order.socket, order.limits) as sandbox:
        facts = IsolationFacts(
            containerized=True,
            protections=sandbox.protections,
            images=order.images,
            network=bool(order.job.servers),
        )
        run_job(order.job.model_copy(update={"keys": keys}), sandbox, facts)


def _end_with_the_host() -> None:
    """Standard input closes when the host's process ends. A run may be cut at any point."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        while os.read(lifeline, 4096):
            pass
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    main()
