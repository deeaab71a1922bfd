"""Every claim with its tolerance, what stand-ins show of them, and the paper against itself."""

from collections.abc import Iterator

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.results import Results
from reproduce.analysis.verdicts.claims import Assessment
from reproduce.analysis.verdicts.paper_checks import Check
from reproduce.report.render.document import Block, Cell, Column, Table
from reproduce.report.sections.claims import verdict_cell
from reproduce.report.writing import cells


def all_claims(graded: GradedRun, results: Results) -> Iterator[Block]:
    yield Table(
        "claims",
        "Every claim, with its place in the paper. A tolerance is in percent or points.",
        [
            Column("", "left"),
            Column("Claim", "left", width=4.2),
            Column("Verdict", "left"),
            Column("Experiment", "left", width=3),
            Column("Evidence", "left", width=4.2),
        ],
        [
            [c.id, Cell(c.statement, c.place), verdict_cell(c), _experiment(c), c.evidence]
            for c in results.claims
        ],
    )
    if shown := [(c, c.measured) for c in results.claims if c.measured and c.direction]:
        yield Table(
            "directions",
            "The claimed gains, on other models or problems. The sign of a gain may carry over to "
            "the paper's set-up, so it is given as a direction and never as a verdict. A direction "
            "must hold under both gradings. It is read from the interval, which is not corrected "
            "for multiple tests.",
            [Column(title, "left") for title in ("", "Experiment", "Set")]
            + [Column("Measured", "left", width=2), Column("Direction", "left", width=1)],
            [
                [
                    claim.id,
                    " − ".join(cells.named(graded, method) for method in measured.methods),
                    measured.set,
                    measured.text,
                    claim.direction or "",
                ]
                for claim, measured in shown
            ],
            cells.ran(graded, [m for _, measured in shown for m in measured.methods]),
        )
    yield Table(
        "paper-checks",
        "The paper's figures against each other and against mathQ's labels.",
        [Column("Check", "left", width=1), Column("Computation", "left", width=2)],
        cells.under_sets(
            (_group(check), [check.subject, check.finding])
            for check in sorted(results.paper_checks, key=lambda c: (c.agrees, c.is_slip))
        ),
    )


def _group(check: Check) -> str:
    if check.agrees:
        return "Figures that agree"
    return "Slips of at most one problem" if check.is_slip else "Differences that matter"


def _experiment(claim: Assessment) -> Cell:
    if claim.tolerance is None:
        return Cell("none", tone="muted")
    low, high = claim.tolerance
    return Cell(claim.experiment, f"tolerance {low:g}" + f" to {high:g}" * (high != low))
