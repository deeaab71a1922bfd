"""What can be done with no answer key, and with no program."""

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.comparisons import WITHOUT_A_KEY
from reproduce.analysis.inference.estimates import gain, rate
from reproduce.analysis.results import Results
from reproduce.report.writing import cells, prose
from reproduce.report.writing.topic import Finding, corrected_p


def finding(graded: GradedRun, results: Results) -> Finding | None:
    for set_name in graded.sets:
        if leads := [g for m in WITHOUT_A_KEY if (g := gain(graded, set_name, m, "zero-shot"))]:
            break
    else:
        return None
    said = ["These methods are never told whether they were right, so they work on new problems."]
    for among in dict.fromkeys(tuple(graded.shared(set_name, [g.a, g.b])) for g in leads):
        own = [
            "zero-shot",
            *(g.a for g in leads if tuple(graded.shared(set_name, [g.a, g.b])) == among),
        ]
        scores = [
            f"{prose.method(graded, method)} solved {cells.level(found)}"
            for method in own
            if (found := rate(graded, set_name, method, among))
        ]
        said.append(f"{prose.on(len(among), set_name)}, {digits.listed(scores)}.")
    for blind in results.blind:
        if blind.set == set_name and (right := blind.right_when_answering) is not None:
            said.append(
                f"The variant gave an answer on {cells.level(blind.answered)} of its problems, and "
                f"{digits.percent(right, blind.accuracy.n)} of those were right."
            )
    return Finding(
        "blind",
        "Without the answer key",
        prose.outcome(graded, leads[0], corrected_p(results, leads[0])),
        "",
        " ".join(said),
        see=["blind", "approaches", "comparisons"],
        on_first_page=False,
    )
