"""results.json: every analysis of a run, in one value."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from reproduce.analysis.grades.graded_run import GradedRun, Unfinished
from reproduce.analysis.grades.overrules import Overrule
from reproduce.analysis.inference.comparisons import (
    Comparison,
    Secondary,
    comparisons,
    planned_gains,
    secondary_tests,
)
from reproduce.analysis.inference.estimates import Gain
from reproduce.analysis.inference.primary import Primary, primary
from reproduce.analysis.measures import contamination, programs, reasoning, splits
from reproduce.analysis.measures.curves import Curve, curves
from reproduce.analysis.measures.replay import Replay, replays
from reproduce.analysis.measures.scores import Score, scores
from reproduce.analysis.paper import load_paper
from reproduce.analysis.rl import training
from reproduce.analysis.rl.policies import FixedRule, PolicyScore, fixed_rules, policy_scores
from reproduce.analysis.verdicts.claims import Assessment, assessments
from reproduce.analysis.verdicts.paper_checks import Check, check_paper

RESULTS = "results.json"
FORMAT = 1

# Far more than any sample supports, and few enough that two machines' last bits do not show.
SIGNIFICANT_DIGITS = 6


@dataclass(frozen=True)
class Results:
    """docs/report.md describes each field."""

    format: int
    scores: tuple[Score, ...]
    comparisons: tuple[Comparison, ...]
    claims: tuple[Assessment, ...]
    primary: Primary | None
    gains: tuple[Gain, ...]
    secondary: tuple[Secondary, ...]
    paper_checks: tuple[Check, ...]
    workflows: tuple[reasoning.Workflow, ...]
    few_shot_examples: tuple[reasoning.Examples, ...]
    blind: tuple[reasoning.Blind, ...]
    trainings: tuple[training.Training, ...]
    training_gains: tuple[training.TrainingGain, ...]
    policies: tuple[PolicyScore, ...]
    fixed_rules: tuple[FixedRule, ...]
    costs: tuple[programs.Cost, ...]
    curves: tuple[Curve, ...]
    failures: tuple[programs.Failures, ...]
    stages: tuple[programs.Stage, ...]
    variations: tuple[contamination.Variation, ...]
    nearness: tuple[contamination.Nearness, ...]
    replays: tuple[Replay, ...]
    sensitivity: tuple[splits.Split, ...]
    probes: dict[str, tuple[splits.Split, ...]]
    overrules: tuple[Overrule, ...]
    unfinished: tuple[Unfinished, ...]
    problems: dict[str, dict[str, str]]

    def as_json(self) -> str:
        return json.dumps(_shortened(to_jsonable_python(self)), indent=1) + "\n"


def analyse(graded: GradedRun) -> Results:
    gains = planned_gains(graded)
    trainings = training.read_trainings(graded.run.folder)
    trained, first = training.training_gains(graded, trainings), primary(graded)
    tested = (*gains, *(found.gain for found in trained))
    return Results(
        format=FORMAT,
        scores=scores(graded),
        comparisons=comparisons(graded, gains),
        claims=assessments(graded),
        primary=first,
        gains=gains,
        secondary=secondary_tests(graded, tested, first.whole if first else None),
        paper_checks=check_paper(load_paper()),
        workflows=reasoning.workflows(graded),
        few_shot_examples=reasoning.few_shot_examples(graded),
        blind=reasoning.blind_solver(graded),
        trainings=trainings,
        training_gains=trained,
        policies=policy_scores(graded),
        fixed_rules=fixed_rules(graded),
        costs=programs.costs(graded),
        curves=curves(graded),
        failures=programs.failures(graded),
        stages=programs.stages(graded),
        variations=contamination.variations(graded),
        nearness=contamination.nearness(graded),
        replays=replays(graded),
        sensitivity=splits.sensitivity(graded),
        probes={
            "operations": splits.by_tag(graded, "operations"),
            "without_question": splits.without_question(graded),
            "kind": splits.by_tag(graded, "kind"),
            "whole_groups": splits.whole_groups(graded),
            "difficulty": splits.by_tag(graded, "difficulty"),
        },
        overrules=tuple(graded.overrules.values()),
        unfinished=graded.unfinished,
        problems=fingerprints(graded),
    )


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
