"""What a policy's score means: its samples, its luck with the numbers, and a rule with no model."""

import operator
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations
from statistics import fmean

from reams.problems.sets import SETS
from reproduce.analysis.grades.graded_run import Grade, GradedRun
from reproduce.analysis.inference.estimates import Rate, rate
from reproduce.analysis.rl.training import arms_in
from reproduce.store.records import StoredProblem

VARIED = "-varied"
# The sets whose answers are arithmetic on their questions' numbers.
_WORD_PROBLEMS = [name for name, each in SETS.items() if each.word_problems]
_NUMBER = re.compile(r"\d+(?:\.\d+|/[1-9]\d*)?")
_PLACES = ("first", "second", "third")
_OPERATIONS = {
    "plus": operator.add,
    "minus": operator.sub,
    "times": operator.mul,
    "over": operator.truediv,
}


@dataclass(frozen=True)
class PolicyScore:
    set: str
    method: str
    greedy: Rate
    samples: int
    pass_at_1: float | None
    """The share of the samples that are correct."""
    pass_at_k: Rate | None
    """The problems for which any of the samples is."""
    successes: int
    """Greedy ones, over all seeds, on the problems that were also asked with other numbers."""
    lost: int
    """Those of them that failed with the other numbers."""
    learns_by: str = ""
    """The true name of its training. It is empty for an untrained model or a saved adapter."""


@dataclass(frozen=True)
class FixedRule:
    """The best rule that ignores the words. It is chosen on the very problems that it scores."""

    set: str
    rule: str
    solved: int
    n: int


def policy_scores(graded: GradedRun) -> tuple[PolicyScore, ...]:
    return tuple(
        _score(graded, set_name, method, greedy)
        for set_name, method in graded.grades
        if graded.is_policy(method) and not set_name.endswith(VARIED)
        if (greedy := rate(graded, set_name, method))
    )


def _score(graded: GradedRun, set_name: str, method: str, greedy: Rate) -> PolicyScore:
    by_seed = graded.grades[set_name, method]
    grades = graded.every(set_name, method)
    samples = min(sum(count for _, count in grade.samples) for grade in grades)
    varied = graded.grades.get((set_name + VARIED, method), {})
    kept = [
        varied[seed][name].solved
        for seed, own in by_seed.items()
        for name, grade in own.items()
        if grade.solved and name in varied.get(seed, ())
    ]
    return PolicyScore(
        set_name,
        method,
        greedy,
        samples,
        fmean(map(right_samples, grades)) / samples if samples else None,
        rate(graded, set_name, method, solved=lambda g: right_samples(g) > 0) if samples else None,
        len(kept),
        kept.count(False),
        arm.learns_by if (arm := arms_in(graded).get(method)) else "",
    )


def right_samples(grade: Grade) -> int:
    return sum(count for record, count in grade.samples if record.verdict == "correct")


def fixed_rules(graded: GradedRun) -> tuple[FixedRule, ...]:
    found = []
    for name in dict.fromkeys(s for s, method in graded.grades if graded.is_policy(method)):
        if name in _WORD_PROBLEMS:
            problems = list(graded.problems[name].values())
            counts = Counter(rule for problem in problems for rule in _rules_that_solve(problem))
            found += [FixedRule(name, *best, len(problems)) for best in counts.most_common(1)]
    return tuple(found)


def _rules_that_solve(problem: StoredProblem) -> Iterator[str]:
    answer = problem.answer["value"] if isinstance(problem.answer, dict) else problem.answer
    numbers = [Fraction(number) for number in _NUMBER.findall(problem.question.replace(",", ""))]
    with suppress(ValueError):
        yield from (rule for rule, value in _rules(numbers) if value == Fraction(answer))


def _rules(numbers: Sequence[Fraction]) -> Iterator[tuple[str, Fraction]]:
    for (first, a), (second, b) in permutations(zip(_PLACES, numbers, strict=False), 2):
        for word, operation in _OPERATIONS.items():
            if b or word != "over":
                yield f"the {first} number {word} the {second}", operation(a, b)
    if len(numbers) > 1:
        yield "the difference of the first two numbers", abs(numbers[0] - numbers[1])
        yield "the sum of all the numbers", Fraction(sum(numbers))
