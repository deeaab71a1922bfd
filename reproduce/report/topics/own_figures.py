"""Whether the paper's headline figures follow from its own tables."""

from collections.abc import Iterator

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.analysis.verdicts.paper_checks import codex_gaps, nearest_count, summed
from reproduce.report.render.document import Block, Paragraph
from reproduce.report.writing.topic import Topic

_WORDS = {"reams": "REAMS", "zero-shot": "the code model alone", "codex-few-shot": "Codex"}


def _finding(graded: GradedRun, results: Results) -> Paragraph:
    paper = load_paper()
    text, verdicts = paper.text, {claim.id: claim.verdict for claim in results.claims}
    stated = {"reams": text.reams, "zero-shot": text.zero_shot, "codex-few-shot": text.codex}
    claims = {claim.methods[0][0]: claim for claim in paper.claims if claim.measure == "tables"}
    failing = [column for column, claim in claims.items() if verdicts[claim.id] != "reproduced"]
    said = (
        f"For {_WORDS[column]}, {stated[column]:g}% would be "
        f"{nearest_count(stated[column], text.problems)} problems, and the tables sum to "
        f"{' to '.join(map(str, dict.fromkeys(summed(paper, column))))}."
        for column in failing
    )
    held = len(claims) - len(failing)
    headline = f"The paper's own tables support {held} of its {len(claims)} headline figures."
    return Paragraph(" ".join(said), headline)


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    gaps = codex_gaps(load_paper())
    printed, labelled, course = max(gaps, key=lambda gap: abs(gap[0] - gap[1]))
    yield Paragraph(
        f"In the paper's Table 1, {len(gaps)} of Codex's percentages differ from mathQ's labels, "
        f"most in {course}: {printed:g}% against {labelled:g}%."
    )


TOPIC = Topic("own-figures", "The paper's own figures", _finding, _section, is_result=True)
