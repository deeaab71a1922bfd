"""What the paper claims, and the verdict on each claim that this run can test."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.analysis.verdicts.claims import Assessment
from reproduce.report.render.document import Block, Cell, Column, Heading, Paragraph, Table, Tone

_TONES: dict[str, Tone] = {
    "reproduced": "good",
    "not_reproduced": "bad",
    "inconclusive": "unsure",
    "not_tested": "muted",
}


def claims(graded: GradedRun, results: Results) -> Iterator[Block]:
    paper = load_paper()
    text, models = paper.text, paper.models
    yield Heading("What the paper claims")
    yield Paragraph(
        f"Singh et al. (2025) report that {models['code'].named} solves {text.zero_shot:g}% of "
        f"mathQ on its own, and {text.reams:g}% when each failure gets an explanation from "
        f"{models['reason'].named} and a second try. They credit the explanation with the gain. "
        f"mathQ (Drori et al., 2022) has {paper.course_problems} problems from each of seven MIT "
        f"and Columbia courses, and {paper.topic_problems} from each of six topics of MATH "
        f"(Hendrycks et al., 2021). They also report that PPO improved {models['codet5'].named}, "
        "though not enough to be worth its cost."
    )
    tested = [claim for claim in results.claims if claim.verdict != "not_tested"]
    untested = len(results.claims) - len(tested)
    yield Paragraph(
        "Each claim has a tolerance, which is the range in which the true value must lie. We take "
        "the range from our strict score to our lenient one, and widen it to 95% confidence where "
        "there is sampling error. A claim is reproduced if all of our range lies within its "
        "tolerance, not reproduced if none does, and otherwise inconclusive. A verdict on a model "
        "needs that model and the paper's problems."
        + f" This run cannot test {digits.counted(untested, 'claim')}."
        * bool(untested),
        see=["verdicts", "claims"],
    )
    if tested:
        yield Table(
            "verdicts",
            "The claims that this run tests.",
            [
                Column("", "left"),
                Column("Claim", "left", width=1),
                Column("Verdict", "left"),
                Column("Evidence", "left", width=1.35),
            ],
            [[c.id, c.statement, verdict_cell(c), _evidence(c)] for c in tested],
        )


def verdict_cell(claim: Assessment) -> Cell:
    return Cell(claim.verdict.replace("_", " "), tone=_TONES[claim.verdict])


def _evidence(claim: Assessment) -> str:
    """The next section names the models."""
    return f"{claim.measured.text}." if claim.measured else claim.evidence
