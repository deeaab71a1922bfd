"""The appendix: every table. A part that did not run has none, and an empty section no heading."""

from collections.abc import Iterator

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.results import Results
from reproduce.report import paired as reference
from reproduce.report.appendix import (
    claims,
    comparisons,
    contamination,
    probes,
    provenance,
    published,
    replay,
    retries,
    scores,
    sensitivity,
    set_up,
    training,
)
from reproduce.report.render.document import Block, Heading

_SECTIONS = {
    "All the claims": claims.all_claims,
    "Set-up": set_up.set_up,
    "All scores": scores.all_scores,
    "The paper's tables and figures": published.published_and_measured,
    "Comparisons": comparisons.comparisons,
    "The retries": retries.retries,
    "Training": training.training,
    "Cost and failures": scores.cost_and_failures,
    "The Codex programs": replay.replay,
    "Other ways to score": sensitivity.sensitivity,
    "Contamination": contamination.contamination,
    "Probes": probes.probes,
    "Against the reference runs": reference.reference,
    "Provenance": provenance.provenance,
}


def appendix(graded: GradedRun, results: Results) -> Iterator[Block]:
    for title, section in _SECTIONS.items():
        if blocks := list(section(graded, results)):
            yield Heading(title, name=f"appendix-{section.__name__}", part="appendix")
            yield from blocks
