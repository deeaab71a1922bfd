"""The probes that Davis's critique suggests."""

from collections.abc import Iterator

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block
from reproduce.report.writing import cells

# Each probe's first column, and its caption.
_PROBES = {
    "operations": (
        "Operations",
        "Accuracy by the number of arithmetic operations that a problem needs.",
    ),
    "without_question": (
        "",
        "SVAMP with its question sentence removed (Patel et al., 2021). An answer that is still "
        "right came from surface cues.",
    ),
    "kind": ("Kind", "Accuracy by the kind of common sense that a problem needs."),
    "whole_groups": (
        "",
        "Groups of problems that differ by a word and have different answers: how often every "
        "problem of a group is right, under the first seed.",
    ),
    "difficulty": (
        "Difficulty",
        "Accuracy by difficulty. That of the bundled problems is model-labelled.",
    ),
}


def probes(graded: GradedRun, results: Results) -> Iterator[Block]:
    for name, (part, caption) in _PROBES.items():
        yield from cells.split_tables(graded, f"probe-{name}", caption, part, results.probes[name])
