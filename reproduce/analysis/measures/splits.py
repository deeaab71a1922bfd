"""Scores on parts of a set or under other rules: the sensitivity checks and the probes."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from reproduce.analysis.grades.graded_run import MATHQ, Grade, GradedRun
from reproduce.analysis.inference.estimates import ACCEPTED, LENIENT, STRICT, Rate, Solved, rate
from reproduce.analysis.statistics import clopper_pearson
from reproduce.store.records import StoredProblem


@dataclass(frozen=True)
class Split:
    set: str
    method: str
    part: str
    rate: Rate


def _computed(grade: Grade) -> bool:
    return grade.solved and not (grade.chosen and grade.chosen.literal)


_RULES: dict[str, Solved] = {
    "Strict": STRICT,
    "Simulations accepted": ACCEPTED,
    "Lenient": LENIENT,
    "Literals refused": _computed,
}
_KEPT: dict[str, Callable[[StoredProblem], bool]] = {
    "Without changed keys": lambda p: p.tags.get("fault") in (None, "question_flawed"),
    "Without garbled": lambda p: p.tags.get("fault") != "question_flawed",
    "Without duplicates": lambda p: "duplicate_of" not in p.tags,
    "Without all three": lambda p: not {"fault", "duplicate_of"} & p.tags.keys(),
}
_LEVELS = {"easy": 1, "medium": 2, "hard": 3}


def sensitivity(graded: GradedRun) -> tuple[Split, ...]:
    found = []
    for set_name, method in graded.grades:
        rates = {part: rate(graded, set_name, method, solved=rule) for part, rule in _RULES.items()}
        if set_name == MATHQ:
            for part, kept in _KEPT.items():
                among = [name for name, problem in graded.problems[MATHQ].items() if kept(problem)]
                rates[part] = rate(graded, set_name, method, among)
        found += [Split(set_name, method, part, value) for part, value in rates.items() if value]
    return tuple(found)


def _by_tag(graded: GradedRun, set_name: str, tag: str) -> dict[str, list[str]]:
    parts = defaultdict(list)
    for name, problem in graded.problems[set_name].items():
        if tag in problem.tags:
            parts[str(problem.tags[tag])].append(name)
    return {part: parts[part] for part in sorted(parts, key=_rank)}


def _rank(part: str) -> int:
    """Counts and levels go in order. Other names keep the set's own."""
    level = part.lower().removeprefix("level ")
    return int(level) if level.isdecimal() else _LEVELS.get(level, 0)


def by_tag(graded: GradedRun, tag: str) -> tuple[Split, ...]:
    return tuple(
        Split(set_name, method, part, found)
        for set_name in graded.sets
        for part, among in _by_tag(graded, set_name, tag).items()
        for method in graded.methods(set_name)
        if (found := rate(graded, set_name, method, among))
    )


def whole_groups(graded: GradedRun) -> tuple[Split, ...]:
    """How often every problem of a group is right, under the first seed."""
    found = []
    for set_name in graded.sets:
        groups = _by_tag(graded, set_name, "group").values()
        for method in graded.methods(set_name):
            solved = {grade.problem.id: grade.solved for grade in graded.each(set_name, method)}
            whole = [all(map(solved.get, group)) for group in groups if solved.keys() >= {*group}]
            if n := len(whole):
                interval = None if graded.is_trained(method) else clopper_pearson(sum(whole), n)
                right = Rate(n, (sum(whole),), sum(whole) / n, interval, (0,))
                found.append(Split(set_name, method, "Whole group right", right))
    return tuple(found)
