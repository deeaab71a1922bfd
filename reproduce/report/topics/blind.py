"""What can be done with no answer key, and with no program."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.comparisons import WITHOUT_A_KEY
from reproduce.analysis.inference.estimates import gain, rate
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Paragraph
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Topic

BLIND = "reams-blind"


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    for set_name in graded.sets:
        if leads := [g for m in WITHOUT_A_KEY if (g := gain(graded, set_name, "zero-shot", m))]:
            break
    else:
        return
    said = ["These methods are never told whether they were right, so they work on new problems."]
    said += [prose.comparison(graded, lead) for lead in leads]
    answered = rate(graded, set_name, BLIND, solved=lambda grade: grade.chosen is not None)
    if answered and answered.value and (right := rate(graded, set_name, BLIND)):
        said.append(
            f"The variant gave an answer on {cells.level(answered)} of its problems, and "
            f"{digits.percent(right.value / answered.value, right.n)} of those were right. An "
            "abstention counts as a failure."
        )
    headline = prose.ranking(graded, leads, results.secondary)
    yield Paragraph(" ".join(said), headline, see=["comparisons"])


TOPIC = Topic("blind", "Without the answer key", section=_section, is_result=True)
