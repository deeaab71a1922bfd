"""The commands that read finished runs."""

import json
import secrets
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reams.base.errors import InputError, ReamsError
from reproduce.commands.options import IsolationOption, RunArgument, SetOption


def report(
    run: Annotated[Path, Argument(metavar="RUN", help="A run, or a reference's name.")],
) -> None:
    """Write a run's report again from its records and overrules, and print the HTML's path."""
    from reproduce.host.references.archive import opened
    from reproduce.report.build import write_report

    print(write_report(opened(run)))


def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN RUN...", help="Two runs' folders, or more.")],
    as_json: Annotated[bool, Option("--json", help="Print a JSON line for each row.")] = False,
) -> None:
    """Compare the first run with each other one, on the methods and problems that they share."""
    if len(runs) < 2:
        raise InputError("Name at least two runs: reams compare RUN RUN...")

    from reproduce.analysis.pairing import pair, read_scores
    from reproduce.report.terminal import compared

    first, *others = [(str(run), read_scores(run)) for run in runs]
    rows = pair(first, others)
    by_run = {name: [row for row in rows if row.b == name] for name, _ in others}
    for name, own in by_run.items():
        if not own:
            raise InputError(
                f"{first[0]} and {name} have finished no method on the same problems, so they "
                "cannot be paired. Run both with the same --problems and --methods."
            )
    if as_json:
        print("\n".join(json.dumps(asdict(row)) for row in rows))
    else:
        print("\n\n".join(map(compared, by_run.values())))


def review(
    run: RunArgument,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write. [default: RUN]")
    ] = None,
    limit: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Most outputs. [default: 500, or 50 of a sample]"),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Another seed draws another sample.")] = 0,
    sample: Annotated[
        bool, Option("--sample", help="Draw from all outputs, disputed or not, to check the judge.")
    ] = False,
) -> None:
    """Write a page on which to judge the outputs that strict and lenient grading dispute."""
    from reproduce.report.review import write_review

    print(write_review(run, out or run, limit, seed, sample))


def export(run: Path, name: str) -> None:
    """Save a finished run as results/NAME, without the public data."""
    from reproduce.host.references import archive
    from reproduce.store.folder import REFERENCES

    archive.export(run, REFERENCES / name)


def verify(
    references: Annotated[list[Path] | None, Argument()] = None,
    keep: Annotated[Path | None, Option(help="Keep the new runs and reports here.")] = None,
    isolation: IsolationOption = "auto",
) -> None:
    """Execute and judge the saved programs again, and confirm the committed numbers."""
    from reproduce.host.references import verification

    verification.verify(references or (), keep, isolation)


def audit(
    run: Annotated[Path, Argument(metavar="RUN", help="A run, or a reference's name.")],
    sample: Annotated[
        int, Option(metavar="N", min=1, help="How many replies to check against the weights.")
    ] = 20,
    every: Annotated[bool, Option("--all", help="Check every reply.")] = False,
    seed: Annotated[int | None, Option(metavar="N", help="Draw an earlier audit's sample.")] = None,
    isolation: IsolationOption = "auto",
    overrides: SetOption = None,
) -> None:
    """Check that a run's prompts are its methods', and that its replies are its models'."""
    from reproduce.host import audit as auditing
    from reproduce.host.references.archive import opened

    seed = secrets.randbelow(10**9) if seed is None else seed
    found = auditing.audit(opened(run), None if every else sample, seed, isolation, overrides or ())
    print(" ".join(found.sentences()))
    if found.faults:
        raise ReamsError(f"{run} fails the audit:\n" + "\n".join(found.faults))
