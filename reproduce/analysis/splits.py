"""Scores on parts of a set or under other rules: the sensitivity checks and the probes."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from reproduce.analysis.estimates import ACCEPTED, LENIENT, STRICT, Rate, Solved, rate
from reproduce.analysis.ledger import MATHQ, Grade, Ledger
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


def sensitivity(ledger: Ledger) -> tuple[Split, ...]:
    found = []
    for set_name, method in ledger.grades:
        rates = {part: rate(ledger, set_name, method, solved=rule) for part, rule in _RULES.items()}
        if set_name == MATHQ:
            for part, kept in _KEPT.items():
                among = [name for name, problem in ledger.problems[MATHQ].items() if kept(problem)]
                rates[part] = rate(ledger, set_name, method, among)
        found += [Split(set_name, method, part, value) for part, value in rates.items() if value]
    return tuple(found)


def _by_tag(ledger: Ledger, set_name: str, tag: str) -> dict[str, list[str]]:
    parts = defaultdict(list)
    for name, problem in ledger.problems[set_name].items():
        if tag in problem.tags:
            parts[str(problem.tags[tag])].append(name)
    return {part: parts[part] for part in sorted(parts, key=_rank)}


def _rank(part: str) -> int:
    """Counts and levels go in order. Other names keep the set's own."""
    level = part.lower().removeprefix("level ")
    return int(level) if level.isdecimal() else _LEVELS.get(level, 0)


def by_tag(ledger: Ledger, tag: str) -> tuple[Split, ...]:
    return tuple(
        Split(set_name, method, part, found)
        for set_name in ledger.sets
        for part, among in _by_tag(ledger, set_name, tag).items()
        for method in ledger.methods(set_name)
        if (found := rate(ledger, set_name, method, among))
    )


def whole_groups(ledger: Ledger) -> tuple[Split, ...]:
    """How often every problem of a group is right, under the first seed."""
    found = []
    for set_name in ledger.sets:
        groups = _by_tag(ledger, set_name, "group").values()
        for method in ledger.methods(set_name):
            solved = {grade.problem.id: grade.solved for grade in ledger.each(set_name, method)}
            whole = [all(map(solved.get, group)) for group in groups if solved.keys() >= {*group}]
            if n := len(whole):
                interval = None if ledger.is_trained(method) else clopper_pearson(sum(whole), n)
                right = Rate(n, (sum(whole),), sum(whole) / n, interval, (0,))
                found.append(Split(set_name, method, "Whole group right", right))
    return tuple(found)


def without_question(ledger: Ledger) -> tuple[Split, ...]:
    """SVAMP with and without its question sentence, on the problems that ran both ways."""
    full, cut = "svamp", "svamp-no-question"
    found = []
    for method in ledger.methods(cut):
        among = ledger.shared(full, [method]) or None
        if without := rate(ledger, cut, method, among):
            if whole := rate(ledger, full, method, ledger.shared(cut, [method])):
                found.append(Split(full, method, "With the question", whole))
            found.append(Split(full, method, "Without it", without))
    return tuple(found)
