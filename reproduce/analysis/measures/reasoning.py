"""What the retries really did: Figure 2's counts, the rescues, the examples and the abstentions."""

from collections import Counter
from dataclasses import dataclass

from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.estimates import Rate, rate
from reproduce.analysis.measures.programs import cost

BLIND = "reams-blind"


@dataclass(frozen=True)
class Workflow:
    """The paths that a set's problems took through `reams`."""

    set: str
    n: int
    first_try: int
    retried: int
    rescued: int
    stated: int
    """Rescues whose reasoning already had the right answer."""
    literal: int
    """Rescues whose program only printed a literal."""
    stated_and_literal: int
    stated_in_vain: int
    """Unsolved problems whose reasoning had the right answer."""


@dataclass(frozen=True)
class Examples:
    """The retries of `codex-few-shot` whose prompt held this many examples."""

    set: str
    examples: int
    retries: int
    rescued: int


@dataclass(frozen=True)
class Blind:
    set: str
    accuracy: Rate
    answered: Rate
    right_when_answering: float | None
    tokens: float


def workflows(graded: GradedRun) -> tuple[Workflow, ...]:
    found = []
    for set_name in graded.sets:
        if not (grades := list(graded.each(set_name, "reams"))):
            continue
        first = [m for m in grades if m.solved and m.chosen and m.chosen.attempt == 0]
        rescues = [m.chosen for m in grades if m.solved and m.chosen and m.chosen.attempt > 0]
        unsolved = [grade for grade in grades if not grade.solved]
        found.append(
            Workflow(
                set_name,
                len(grades),
                len(first),
                len(rescues) + sum(len(grade.attempts) > 1 for grade in unsolved),
                len(rescues),
                sum(bool(record.reasoning_states_answer) for record in rescues),
                sum(record.literal for record in rescues),
                sum(bool(record.reasoning_states_answer) and record.literal for record in rescues),
                sum(any(r.reasoning_states_answer for r in grade.attempts) for grade in unsolved),
            )
        )
    return tuple(found)


def few_shot_examples(graded: GradedRun) -> tuple[Examples, ...]:
    found = []
    for set_name in graded.sets:
        retries = [
            (record.calls[-1].examples, record.verdict)
            for grade in graded.each(set_name, "codex-few-shot")
            for record in grade.attempts[1:]
            if record.calls
        ]
        for count, tried in sorted(Counter(count for count, _ in retries).items()):
            found.append(Examples(set_name, count, tried, retries.count((count, "correct"))))
    return tuple(found)


def blind_solver(graded: GradedRun) -> tuple[Blind, ...]:
    found = []
    for set_name in graded.sets:
        spent = cost(graded, set_name, BLIND, tuple(graded.shared(set_name, [BLIND])))
        answered = rate(graded, set_name, BLIND, solved=lambda grade: grade.chosen is not None)
        if spent and answered:
            right = spent.rate.value / answered.value if answered.value else None
            found.append(Blind(set_name, spent.rate, answered, right, spent.tokens))
    return tuple(found)
