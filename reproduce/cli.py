"""The `reams` command."""

import typer

from reproduce.commands import (
    bundle,
    compare,
    doctor,
    execute,
    fetch,
    images,
    judge,
    merge,
    problems,
    regrade,
    report,
    reproduce,
    resume,
    review,
    solve,
)
from reproduce.exits import one_message

COMMANDS = (
    reproduce.reproduce,
    resume.resume,
    merge.merge,
    fetch.fetch,
    reproduce.replay,
    report.report,
    regrade.regrade,
    compare.compare,
    review.review,
    reproduce.train,
    solve.solve,
    problems.problems,
    execute.execute,
    judge.judge,
    doctor.doctor,
    images.images,
    bundle.bundle,
)

app = typer.Typer(
    help="Reproduce the REAMS paper, and report which of its claims hold.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with its locals could show a server's key.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in COMMANDS:
    # Inside typer, which would end Ctrl-C in silence.
    app.command()(one_message()(command))


def main() -> None:
    app(prog_name="reams")
