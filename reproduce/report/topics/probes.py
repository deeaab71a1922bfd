"""The probes that Davis's critique suggests."""

from collections.abc import Iterator

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block
from reproduce.report.writing import cells
from reproduce.report.writing.topic import Topic

# Each probe's caption.
_PROBES = {
    "operations": "Accuracy by the number of arithmetic operations that a problem needs.",
    "kind": "Accuracy by the kind of common sense that a problem needs (Davis, 2023).",
    "whole_groups": "Groups of problems that differ by a word and have different answers: how "
    "often every problem of a group is right, under the first seed.",
    "difficulty": "Accuracy by difficulty. That of the bundled problems is model-labelled.",
}


def _appendix(graded: GradedRun, results: Results) -> Iterator[Block]:
    for name, caption in _PROBES.items():
        yield from cells.split_tables(
            graded, f"probe-{name}", caption, "Problems", results.probes[name]
        )


TOPIC = Topic("probes", "Probes", appendix=_appendix)
