"""Whether the paper's headline figures follow from its own tables."""

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.analysis.verdicts.paper_checks import nearest_count, summed
from reproduce.report.writing.topic import Finding

_WORDS = {"reams": "REAMS", "zero-shot": "the code model alone", "codex-few-shot": "Codex"}


def finding(graded: GradedRun, results: Results) -> Finding | None:
    paper = load_paper()
    text, verdicts = paper.text, {claim.id: claim.verdict for claim in results.claims}
    stated = {"reams": text.reams, "zero-shot": text.zero_shot, "codex-few-shot": text.codex}
    holds = {
        claim.methods[0][0]: verdicts[claim.id] == "reproduced"
        for claim in paper.claims
        if claim.measure == "tables" and verdicts[claim.id] != "not_tested"
    }
    if not holds:
        return None

    def sums(column: str) -> str:
        least, most = summed(paper, column)
        tables = f"{least} to {most}, depending on the rounding" if least < most else str(least)
        count = nearest_count(stated[column], text.problems)
        claimed = f"{stated[column]:g}% would be {count} problems"
        return f"For {_WORDS[column]}, {claimed}, and the tables sum to {tables}."

    failing = [column for column in holds if not holds[column]]
    headline = (
        f"Of the paper's {len(holds)} headline figures, {len(failing)} "
        f"{'does' if len(failing) == 1 else 'do'} not follow from its own tables."
        if failing
        else "The paper's headline figures follow from its own tables."
    )
    slips = sum(check.is_slip for check in results.paper_checks)
    detail = (
        f"This check needs no model. {' '.join(map(sums, holds))} So the second try adds "
        f"{nearest_count(text.reams, text.problems) - text.zero_shot_solved} problems by the text, "
        f"and {summed(paper, 'reams')[0] - summed(paper, 'zero-shot')[0]} by the tables. "
        f"Another {digits.counted(slips, 'difference is', 'differences are')} no larger than a "
        "slip in rounding, and change nothing."
    )
    summary = " ".join(map(sums, failing or holds))
    return Finding(
        "own-figures", "The paper's own figures", headline, summary, detail, see=["paper-checks"]
    )
