"""The report in order: a first page, the paper, its references, and an appendix."""

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.results import Results
from reproduce.report.appendix import appendix
from reproduce.report.findings import findings
from reproduce.report.render.document import Block, Document, Heading, numbered
from reproduce.report.sections.bibliography import bibliography
from reproduce.report.sections.claims import claims
from reproduce.report.sections.discussion import discussion
from reproduce.report.sections.examples import examples
from reproduce.report.sections.failures import failures
from reproduce.report.sections.front import first_page
from reproduce.report.sections.grading import grading
from reproduce.report.sections.method import method


def compose(graded: GradedRun, results: Results) -> Document:
    is_rehearsal = graded.run.manifest.is_rehearsal
    found = findings(graded, results)
    paper: list[Block] = [
        *first_page(graded, results, found),
        *claims(graded, results),
        *method(graded),
        *([Heading("Results")] if found else ()),
        *(block for finding in found for block in finding.section()),
        *examples(graded, results),
        *failures(graded, results),
        *grading(graded),
        *discussion(graded, results),
    ]
    tables = list(appendix(graded, results))
    return Document(
        "A rehearsal on random weights" if is_rehearsal else "A reproduction of REAMS",
        "Singh, Bajaj and Nayak, “REAMS: Reasoning Enhanced Algorithm for Maths Solving” "
        "(arXiv 2509.16241)",
        tuple(numbered([*paper, *bibliography([*paper, *tables]), *tables])),
    )
