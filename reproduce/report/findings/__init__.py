"""The results, a module for each. One whose experiment did not run gives no finding."""

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.results import Results
from reproduce.report.findings import (
    blind,
    contamination,
    own_figures,
    primary,
    rates,
    reasoning,
    replay,
    training,
)
from reproduce.report.writing.topic import Finding

_IN_ORDER = (primary, rates, reasoning, blind, contamination, training, replay, own_figures)


def findings(graded: GradedRun, results: Results) -> list[Finding]:
    return [found for module in _IN_ORDER if (found := module.finding(graded, results))]
