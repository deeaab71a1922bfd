"""A sign that a model has seen mathQ: its score falls when the numbers change."""

from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.statistics import Paired, paired

VARIED = "mathq-varied"


def variations(graded: GradedRun) -> dict[str, Paired]:
    """By method, under its first seed: the varied problems (a) against their originals (b)."""
    found = {}
    for method in graded.methods(VARIED):
        original = {grade.problem.id: grade.solved for grade in graded.each(MATHQ, method)}
        varied = (grade for grade in graded.each(VARIED, method) if grade.problem.id in original)
        if ends := [(grade.solved, original[grade.problem.id]) for grade in varied]:
            found[method] = paired(ends)
    return found
