"""results.json: every analysis of a run, in one value."""

import hashlib
import json
from typing import Any

from pydantic_core import to_jsonable_python

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.comparisons import comparisons, planned_gains, secondary_tests
from reproduce.analysis.inference.primary import primary
from reproduce.analysis.measures import contamination, splits
from reproduce.analysis.measures.confirmations import confirmations
from reproduce.analysis.measures.curves import curves
from reproduce.analysis.measures.replay import replays
from reproduce.analysis.measures.scores import scores
from reproduce.analysis.rl import training
from reproduce.analysis.rl.policies import fixed_rules, policy_scores
from reproduce.analysis.rl.trained_on import trained_on
from reproduce.analysis.verdicts.claims import assessments

RESULTS = "results.json"
FORMAT = 1

# Far more than any sample supports, and few enough that two machines' last bits do not show.
SIGNIFICANT_DIGITS = 6


class Results:
    """docs/report.md describes each field."""

    def __init__(self, graded: GradedRun) -> None:
        self.format = FORMAT
        self.scores = scores(graded)
        self.gains = planned_gains(graded)
        self.comparisons = comparisons(graded, self.gains)
        self.claims = assessments(graded)
        self.primary = primary(graded)
        self.trainings = training.read_trainings(graded.run.folder)
        self.training_gains = training.training_gains(graded, self.trainings)
        tested = (*self.gains, *(found.gain for found in self.training_gains))
        self.secondary = secondary_tests(
            graded, tested, self.primary.whole if self.primary else None
        )
        self.policies = policy_scores(graded)
        self.trained_on = trained_on(graded, self.trainings)
        self.fixed_rules = fixed_rules(graded)
        self.curves = curves(graded)
        self.confirmations = tuple(confirmations(graded))
        self.variations = contamination.variations(graded)
        self.replays = replays(graded)
        self.sensitivity = splits.sensitivity(graded)
        self.probes = {
            "operations": splits.by_tag(graded, "operations"),
            "kind": splits.by_tag(graded, "kind"),
            "whole_groups": splits.whole_groups(graded),
            "difficulty": splits.by_tag(graded, "difficulty"),
        }
        self.overrules = tuple(graded.overrules.values())
        self.unfinished = graded.unfinished
        self.problems = fingerprints(graded)

    def as_json(self) -> str:
        return json.dumps(_shortened(to_jsonable_python(vars(self))), indent=1) + "\n"


def fingerprints(graded: GradedRun) -> dict[str, dict[str, str]]:
    """A short hash of each question, since two runs may give one id to different problems."""
    return {
        set_name: {
            name: hashlib.sha256(problem.question.encode()).hexdigest()[:8]
            for name, problem in graded.problems[set_name].items()
        }
        for set_name in graded.sets
    }


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}") if isinstance(value, float) else value
