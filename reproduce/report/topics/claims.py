"""What the paper claims, and the verdict on each claim that this run can test."""

from collections import Counter
from collections.abc import Iterator, Sequence

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.analysis.verdicts.claims import Assessment
from reproduce.analysis.verdicts.paper_checks import codex_gaps
from reproduce.config.registry import is_replay
from reproduce.report.render.document import Block, Cell, Column, Paragraph, Table, Tone
from reproduce.report.writing import cells
from reproduce.report.writing.topic import Topic

_TONES: dict[str, Tone] = {"reproduced": "good", "not_reproduced": "bad", "inconclusive": "unsure"}


def bears_on_the_paper(graded: GradedRun, results: Results) -> bool:
    """Any other run could only repeat the verdicts that need no run."""
    return graded.is_study or any(c.measured and c.verdict != "not_tested" for c in results.claims)


def tally(claims: Sequence[Assessment]) -> str:
    counts = Counter(claim.verdict for claim in claims if claim.verdict != "not_tested")
    verdicts = (f"{n} {verdict.replace('_', ' ')}" for verdict, n in counts.most_common())
    tested = f"Of {len(claims)} claims in the paper, this run judges {counts.total()}"
    return f"{tested}: {digits.listed(verdicts)}."


def _finding(graded: GradedRun, results: Results) -> Paragraph | None:
    if not bears_on_the_paper(graded, results):
        return None
    tested = {claim.id: claim for claim in results.claims if claim.verdict != "not_tested"}
    measures = {claim.id: claim.measure for claim in load_paper().claims}
    sums = [claim.verdict for name, claim in tested.items() if measures[name] == "tables"]
    held = sums.count("reproduced")
    said = [f"The paper's own tables support {held} of its {len(sums)} headline figures."]
    if any(
        measures[name] == "levels" and c.verdict == "not_reproduced" for name, c in tested.items()
    ):
        said.append("Its Table 2 scores REAMS on easier problems than GPT-4.")
    if all(is_replay(claim.measured.methods[0]) for claim in tested.values() if claim.measured):
        said.append("Its 90% is not judged, since that needs the paper's own models.")
    return Paragraph(" ".join(said), tally(results.claims))


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    if not bears_on_the_paper(graded, results):
        return
    paper = load_paper()
    text, models = paper.text, paper.models
    yield Paragraph(
        f"Singh et al. (2025) report that {models['code'].named} solves {text.zero_shot:g}% of "
        f"mathQ on its own, and {text.reams:g}% when each failure gets an explanation from "
        f"{models['reason'].named} and a second try. They credit the explanation with the gain. "
        f"mathQ (Drori et al., 2022) has {paper.course_problems} problems from each of seven MIT "
        f"and Columbia courses, and {paper.topic_problems} from each of six topics of MATH "
        f"(Hendrycks et al., 2021). They also report that PPO improved {models['codet5'].named}, "
        "though not enough to be worth its cost."
    )
    yield Paragraph(
        "Each claim has a tolerance in percent or points, within which the true value must lie. We "
        "take the range from our strict score to our lenient one, and widen it to 95% confidence "
        "where there is sampling error. A claim is reproduced if all of our range lies within its "
        "tolerance, not reproduced if none does, and otherwise inconclusive. A verdict on a model "
        "needs that model and the paper's problems."
    )
    if tested := [claim for claim in results.claims if claim.verdict != "not_tested"]:
        yield _table("verdicts", "The claims that this run tests.", tested)
    printed, labelled, course = max(gaps := codex_gaps(paper), key=lambda g: abs(g[0] - g[1]))
    yield Paragraph(
        f"In the paper's Table 1, {len(gaps)} of Codex's percentages also differ from mathQ's "
        f"labels, most in {course}: {printed:g}% against {labelled:g}%."
    )


def _appendix(graded: GradedRun, results: Results) -> Iterator[Block]:
    untested = (claim for claim in results.claims if claim.verdict == "not_tested")
    if others := [claim for claim in untested if graded.is_study or claim.direction]:
        yield _table(
            "claims",
            "Claims that this run cannot test. The sign of a gain may carry over from other "
            "models or problems, so it is given as a direction and never as a verdict. It must "
            "hold under both gradings, and is not corrected for multiple tests.",
            others,
        )


def _table(name: str, caption: str, claims: Sequence[Assessment]) -> Table:
    def row(claim: Assessment) -> cells.Row:
        tolerance = " to ".join(f"{limit:g}" for limit in dict.fromkeys(claim.tolerance or ()))
        evidence = claim.evidence
        if claim.measured and claim.direction:
            evidence += f" {claim.measured.text}. Direction: {claim.direction}."
        return [
            claim.id,
            Cell(claim.statement, claim.place),
            Cell(claim.verdict.replace("_", " "), tolerance, _TONES.get(claim.verdict, "muted")),
            Cell(evidence, claim.experiment),
        ]

    columns = [
        Column("", "left"),
        Column("Claim and place", "left", width=1),
        Column("Verdict, tolerance", "left"),
        Column("Evidence and experiment", "left", width=1.35),
    ]
    return Table(name, caption, columns, [*map(row, claims)])


TOPIC = Topic("claims", "The paper's claims", _finding, _section, _appendix)
