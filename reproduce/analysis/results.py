"""results.json: every analysis of a run, in one value."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from reproduce.analysis import contamination, programs, reasoning, splits, training
from reproduce.analysis.claims import Assessment, assessments
from reproduce.analysis.comparisons import (
    Comparison,
    Secondary,
    comparisons,
    planned_gains,
    secondary_tests,
)
from reproduce.analysis.curves import Curve, curves
from reproduce.analysis.estimates import Gain
from reproduce.analysis.ledger import Ledger, Unfinished
from reproduce.analysis.overrules import Overrule
from reproduce.analysis.paper import load_paper
from reproduce.analysis.paper_checks import Check, check_paper
from reproduce.analysis.policies import FixedRule, PolicyScore, fixed_rules, policy_scores
from reproduce.analysis.primary import Primary, primary
from reproduce.analysis.replay import Replay, replays
from reproduce.analysis.scores import Score, scores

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


def analyse(ledger: Ledger) -> Results:
    gains = planned_gains(ledger)
    trainings = training.read_trainings(ledger.run.folder)
    trained, first = training.training_gains(ledger, trainings), primary(ledger)
    tested = (*gains, *(found.gain for found in trained))
    return Results(
        format=FORMAT,
        scores=scores(ledger),
        comparisons=comparisons(ledger, gains),
        claims=assessments(ledger),
        primary=first,
        gains=gains,
        secondary=secondary_tests(ledger, tested, first.whole if first else None),
        paper_checks=check_paper(load_paper()),
        workflows=reasoning.workflows(ledger),
        few_shot_examples=reasoning.few_shot_examples(ledger),
        blind=reasoning.blind_solver(ledger),
        trainings=trainings,
        training_gains=trained,
        policies=policy_scores(ledger),
        fixed_rules=fixed_rules(ledger),
        costs=programs.costs(ledger),
        curves=curves(ledger),
        failures=programs.failures(ledger),
        stages=programs.stages(ledger),
        variations=contamination.variations(ledger),
        nearness=contamination.nearness(ledger),
        replays=replays(ledger),
        sensitivity=splits.sensitivity(ledger),
        probes={
            "operations": splits.by_tag(ledger, "operations"),
            "without_question": splits.without_question(ledger),
            "kind": splits.by_tag(ledger, "kind"),
            "whole_groups": splits.whole_groups(ledger),
            "difficulty": splits.by_tag(ledger, "difficulty"),
        },
        overrules=tuple(ledger.overrules.values()),
        unfinished=ledger.unfinished,
        problems=fingerprints(ledger),
    )


def fingerprints(ledger: Ledger) -> dict[str, dict[str, str]]:
    """A short hash of each question, since two runs may give one id to different problems."""
    return {
        set_name: {
            name: hashlib.sha256(problem.question.encode()).hexdigest()[:8]
            for name, problem in ledger.problems[set_name].items()
        }
        for set_name in ledger.sets
    }


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}") if isinstance(value, float) else value
