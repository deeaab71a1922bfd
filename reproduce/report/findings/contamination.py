"""Whether the models may have memorized mathQ and its published programs."""

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.results import Results
from reproduce.analysis.statistics import ALPHA
from reproduce.report.writing import prose
from reproduce.report.writing.topic import Finding


def finding(graded: GradedRun, results: Results) -> Finding | None:
    if not results.variations:
        return None
    varied = results.variations[0]
    change = "raised" if varied.difference > 0 else "lowered"
    change = change if varied.p < ALPHA else "did not clearly change"
    said = [
        "mathQ and Codex's programs were public before these models were trained, and a model "
        "that had memorized them would do worse with other numbers.",
        f"Of {digits.counted(varied.n, 'problem')}, {prose.method(graded, varied.method)} solved "
        f"{varied.solved_original} as published and {varied.solved_varied} with other numbers. "
        f"That is {digits.points(varied.difference, varied.n)} points (95% CI "
        f"{digits.signed_span(varied.interval, varied.n)}; {prose.p_value(varied.p)}).",
    ]
    said += [
        f"{len(near.near_copies)} of its {digits.counted(near.n, 'program')} were near copies of "
        "Codex's."
        for near in results.nearness
        if (near.set, near.method) == (MATHQ, varied.method)
    ]
    return Finding(
        "contamination",
        "Contamination",
        f"Giving the problems other numbers {change} the score.",
        "",
        " ".join(said),
        see=["varied", "nearness"],
        on_first_page=False,
    )
