"""A topic of the report: all that it says on one subject."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Paragraph

Writer = Callable[[GradedRun, Results], Iterable[Block]]


def _nothing(graded: GradedRun, results: Results) -> Iterable[Block]:
    return ()


@dataclass(frozen=True)
class Topic:
    """Each part gives no block if its experiment did not run, and then gets no heading."""

    name: str
    """By which a paragraph's `see` refers to it."""
    title: str
    finding: Callable[[GradedRun, Results], Paragraph | None] | None = None
    """For the first page. Its lead is the headline."""
    section: Writer = _nothing
    appendix: Writer = _nothing
    is_result: bool = False
    """Its section stands under “Results”."""
