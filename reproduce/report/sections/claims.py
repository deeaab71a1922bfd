"""The verdict on each claim, and the paper checked against itself."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.claims import Assessment
from reproduce.analysis.ledger import Ledger
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.report import cells
from reproduce.report.document import Block, Cell, Column, Heading, Paragraph, Table, Tone

_TONES: dict[str, Tone] = {
    "reproduced": "good",
    "not_reproduced": "bad",
    "inconclusive": "unsure",
    "not_tested": "muted",
}


def claims(ledger: Ledger, results: Results) -> Iterator[Block]:
    yield Heading("The paper's claims")
    assumed = digits.listed(model.assumed for model in load_paper().models.values())
    yield Paragraph(
        "Each claim has an experiment and a tolerance that were fixed beforehand. It is reproduced "
        "where the 95% interval lies inside the tolerance, not reproduced where it lies wholly "
        "outside, and inconclusive otherwise. As in the paper, a simulation's estimate counts as a "
        "solution here, and nowhere else unless a table says so. A verdict needs the paper's "
        f"problems and models. The paper names no variants; we assume {assumed}."
    )
    yield Table(
        "claims",
        "A verdict on each claim. Tolerances are in percent, or in points for a gain.",
        [
            Column("", "left"),
            Column("Claim", "left", width=4.2),
            Column("Verdict", "left"),
            Column("Experiment", "left", width=3),
            Column("Evidence", "left", width=4.2),
        ],
        [
            [
                assessment.id,
                Cell(assessment.statement, assessment.place),
                Cell(assessment.verdict.replace("_", " "), tone=_TONES[assessment.verdict]),
                _experiment(assessment),
                assessment.evidence,
            ]
            for assessment in results.claims
        ],
    )
    shown = [(r, r.measured) for r in results.claims if r.measured and r.direction]
    if shown:
        yield Heading("What stand-ins show", 2)
        yield Paragraph(
            "These are the same experiments on other models or other problems. The sign of a gain "
            "may carry over to the paper's set-up, so it is given as a direction, never as a "
            "verdict. A solve rate does not carry over."
        )
        yield Table(
            "directions",
            "The claimed gains, as this run could measure them.",
            [
                Column("", "left"),
                Column("Experiment", "left"),
                Column("Set", "left"),
                Column("Measured", "left", width=1),
                Column("Direction", "left"),
            ],
            [
                [
                    r.id,
                    " − ".join(cells.named(ledger, method) for method in measured.methods),
                    measured.set,
                    measured.text,
                    r.direction or "",
                ]
                for r, measured in shown
            ],
            cells.ran(ledger, [m for _, measured in shown for m in measured.methods]),
        )


def _experiment(assessment: Assessment) -> Cell:
    if assessment.tolerance is None:
        return Cell("none", tone="muted")
    low, high = assessment.tolerance
    return Cell(assessment.experiment, f"tolerance {low:g}" + f" to {high:g}" * (high != low))


def paper_against_itself(ledger: Ledger, results: Results) -> Iterator[Block]:
    yield Heading("The paper's own figures")
    yield Paragraph(
        "These checks need no model. A difference may come from rounding, from averaging over "
        "categories, or from figures read off a chart, and says nothing by itself about the method."
    )
    yield Table(
        "paper-checks",
        "The paper's figures against each other and against mathQ's labels.",
        [Column("Check", "left"), Column("Result", "left"), Column("Computation", "left", width=1)],
        [
            [
                check.subject,
                Cell("agrees", tone="good") if check.agrees else Cell("differs", tone="unsure"),
                check.finding,
            ]
            for check in results.paper_checks
        ],
    )
