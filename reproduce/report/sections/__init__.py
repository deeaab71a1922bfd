"""The report's sections, in order. Each yields blocks from a run's ledger and results."""

from reproduce.analysis.ledger import Ledger
from reproduce.analysis.results import Results
from reproduce.report.document import Document, numbered
from reproduce.report.sections import (
    claims,
    comparisons,
    contamination,
    findings,
    probes,
    provenance,
    reasoning,
    reference,
    replay,
    scores,
    sensitivity,
    set_up,
    tables,
    threats,
    training,
)

SECTIONS = (
    findings.findings,
    claims.claims,
    set_up.set_up,
    tables.published_and_measured,
    scores.all_scores,
    comparisons.comparisons,
    reasoning.reasoning,
    training.training,
    scores.cost_and_failures,
    replay.replay,
    sensitivity.sensitivity,
    contamination.contamination,
    probes.probes,
    claims.paper_against_itself,
    reference.reference,
    threats.threats,
    provenance.provenance,
)


def compose(ledger: Ledger, results: Results) -> Document:
    return Document(
        "A rehearsal on random weights"
        if ledger.run.manifest.is_rehearsal
        else "A reproduction of REAMS",
        "Singh, Bajaj and Nayak, “REAMS: Reasoning Enhanced Algorithm for Maths Solving” "
        "(arXiv 2509.16241)",
        tuple(numbered(block for section in SECTIONS for block in section(ledger, results))),
    )
