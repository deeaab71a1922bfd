"""What can be done with no answer key, and with no program."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.comparisons import WITHOUT_A_KEY
from reproduce.analysis.inference.estimates import gain, rate
from reproduce.analysis.measures.confirmations import Confirmation
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Paragraph
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic

BLIND, VOTE, ALONE = "reams-blind", "majority-vote", "zero-shot"


def _finding(graded: GradedRun, results: Results) -> Paragraph | None:
    found = next((each for each in results.confirmations if each.method == BLIND), None)
    if found is None or not (solved := rate(graded, found.set, BLIND)):
        return None
    text = f"It {_trusted(found)}."
    if lead := gain(graded, found.set, BLIND, VOTE):
        text += f" Its lead over {prose.method(graded, VOTE)} was {prose.points(lead)}."
    return Paragraph(text, f"{prose.subject(graded, BLIND)} solved {cells.level(solved)}.")


def _trusted(found: Confirmation) -> str:
    if found.precision is None or found.interval is None:
        return "confirmed none of its answers"
    n = max(found.coverage.solved)
    return (
        f"called its answer confirmed on {cells.level(found.coverage)} of the problems, and "
        f"{digits.percent(found.precision, n)} of those were right "
        f"(95% CI {digits.span(found.interval, n)})"
    )


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    for set_name in graded.sets:
        if lags := [g for m in WITHOUT_A_KEY if (g := gain(graded, set_name, ALONE, m))]:
            leads = (
                f"{prose.points(lead)} for {prose.method(graded, lag.b)}"
                for lag in lags
                if (lead := gain(graded, set_name, lag.b, ALONE))
            )
            text = (
                "These methods are never told whether they were right. On "
                f"{prose.problem_set(set_name)}, the lead over {prose.method(graded, ALONE)} was "
                f"{digits.listed(leads)}."
            )
            headline = prose.ranking(graded, lags, results.secondary)
            yield Paragraph(text, headline, see=["comparisons"])
            break
    for found in results.confirmations:
        name = prose.method(graded, found.method)
        said = [f"On {prose.problem_set(found.set)}, {name} {_trusted(found)}."]
        if found.method == BLIND:
            said.append(
                "An answer is confirmed when a solution in words and a program that never saw it "
                "agree. A plot never is, and an abstention counts as a failure."
            )
            said += _against_the_vote(graded, results, found.set)
        yield Paragraph(" ".join(said))


def _against_the_vote(graded: GradedRun, results: Results, set_name: str) -> Iterator[str]:
    if lead := gain(graded, set_name, BLIND, VOTE):
        yield prose.comparison(graded, lead)
        spent = {c.method: c.points[-1].tokens for c in results.curves if c.set == set_name}
        if {BLIND, VOTE} <= spent.keys():
            yield f"They wrote {spent[BLIND]:,.0f} and {spent[VOTE]:,.0f} tokens for a problem."


TOPIC = Topic("blind", "Without the answer key", _finding, _section, is_result=True)
