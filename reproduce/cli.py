"""The `reams` command. It imports nothing slow until Ctrl-C can be met with one message."""

import os
from typing import TYPE_CHECKING

from reproduce.exits import one_message

if TYPE_CHECKING:
    from typer import Typer


def main() -> None:
    # CUDA would number the fastest GPU first, and the checks go by nvidia-smi's numbers.
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    with one_message():
        reams_app()(prog_name="reams")


def reams_app() -> "Typer":
    from typer import Typer

    from reproduce.commands import execute, judge, preparing, reporting, running, solve

    commands = (
        running.reproduce,
        running.resume,
        running.merge,
        running.replay,
        running.train,
        running.regrade,
        reporting.report,
        reporting.compare,
        reporting.review,
        reporting.verify,
        reporting.audit,
        reporting.export,
        solve.solve,
        execute.execute,
        judge.judge,
        preparing.doctor,
        preparing.fetch,
        preparing.problems,
        preparing.images,
        preparing.bundle,
    )
    app = Typer(
        help="Reproduce the REAMS paper, and report which of its claims hold.",
        no_args_is_help=True,
        add_completion=False,
        # A traceback with its locals could show a server's key.
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for command in commands:
        # Inside typer too, which would end Ctrl-C in silence.
        app.command()(one_message()(command))
    return app
