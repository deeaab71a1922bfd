"""The probes that Davis's critique suggests."""

from collections.abc import Iterator

from reproduce.analysis.ledger import Ledger
from reproduce.analysis.results import Results
from reproduce.report import cells
from reproduce.report.document import Block, Heading, absent

# Each probe's first column, its caption, and what to say where it did not run.
_PROBES = {
    "operations": (
        "Operations",
        "Accuracy by the number of arithmetic operations that a problem needs.",
        "svamp and gsm8k did not run, so there is no accuracy by number of operations.",
    ),
    "without_question": (
        "",
        "SVAMP with its question sentence removed (Patel et al.). An answer that is still right "
        "came from surface cues.",
        "SVAMP without its question sentence did not run.",
    ),
    "kind": (
        "Kind",
        "Accuracy by the kind of common sense that a problem needs.",
        "The commonsense problems did not run.",
    ),
    "whole_groups": (
        "",
        "Groups of problems that differ by a word and have different answers: how often every "
        "problem of a group is right, under the first seed.",
        "",
    ),
    "difficulty": (
        "Difficulty",
        "Accuracy by difficulty. That of the bundled problems is model-labelled.",
        "",
    ),
}


def probes(ledger: Ledger, results: Results) -> Iterator[Block]:
    yield Heading("Probes")
    for name, (part, caption, missing) in _PROBES.items():
        if splits := results.probes[name]:
            yield from cells.split_tables(ledger, f"probe-{name}", caption, part, splits)
        elif missing:
            yield absent(missing)
