"""Two signs that a model has seen mathQ: a fall on other numbers, and programs like Codex's."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from statistics import median

from reproduce.analysis import statistics
from reproduce.analysis.grades.graded_run import MATHQ, Grade, GradedRun
from reproduce.analysis.statistics import Interval

VARIED = "mathq-varied"
# At this similarity two programs differ by little more than a name or a `print`.
NEAR_COPY = 0.9
# Any two programs that are shorter than this, such as `print(gcd(84, 36))`, are alike.
FEWEST_TOKENS = 20
# Comparing takes quadratic time, and no published program needs more to be recognized.
MOST_TOKENS = 600

# Published programs quote their question in a docstring, and the kit writes some imports itself.
_NOT_THE_WORK = re.compile(
    r"\"\"\".*?\"\"\"|'''.*?'''|#[^\n]*|^[ \t]*(?:import|from) [^\n]*", re.DOTALL | re.MULTILINE
)


@dataclass(frozen=True)
class Variation:
    """One method under its first seed, on the problems that it had in both forms."""

    method: str
    n: int
    solved_original: int
    solved_varied: int
    only_original: int
    only_varied: int
    difference: float
    """The varied problems' rate less the originals'."""
    interval: Interval
    p: float


@dataclass(frozen=True)
class Nearness:
    """How like the published programs a method's are, from 0 to 1."""

    set: str
    method: str
    n: int
    to_own: float
    """The median similarity to the published program of the same problem."""
    to_other: float
    """The same to that of the next problem in its category: what a shared style alone gives."""
    near_copies: tuple[str, ...]


def variations(graded: GradedRun) -> tuple[Variation, ...]:
    found = []
    for method in graded.methods(VARIED):
        original = {grade.problem.id: grade.solved for grade in graded.each(MATHQ, method)}
        pairs = [
            (original[grade.problem.id], grade.solved)
            for grade in graded.each(VARIED, method)
            if grade.problem.id in original
        ]
        if not pairs:
            continue
        n, both = len(pairs), pairs.count((True, True))
        lost, won = pairs.count((True, False)), pairs.count((False, True))
        interval, p = statistics.paired_interval(won, lost, n), statistics.mcnemar(won, lost)
        found.append(
            Variation(method, n, both + lost, both + won, lost, won, (won - lost) / n, interval, p)
        )
    return tuple(found)


def nearness(graded: GradedRun) -> tuple[Nearness, ...]:
    published = {
        name: tokens_of(problem.published_program)
        for name, problem in graded.problems.get(MATHQ, {}).items()
        if problem.published_program
    }
    categories: dict[str, list[str]] = {}
    for name in published:
        categories.setdefault(graded.problems[MATHQ][name].category, []).append(name)
    following = {
        name: other
        for names in categories.values()
        for name, other in zip(names, [*names[1:], names[0]], strict=True)
        if other != name
    }
    found = []
    for set_name in (MATHQ, VARIED):
        for method in graded.methods(set_name):
            written = _own_programs(graded.each(set_name, method), graded.gated(method))
            if not (names := [name for name in written if name in following]):
                continue
            own = {name: similarity(written[name], published[name]) for name in names}
            other = [similarity(written[name], published[following[name]]) for name in names]
            copies = tuple(
                name
                for name in names
                if own[name] >= NEAR_COPY and len(published[name]) >= FEWEST_TOKENS
            )
            found.append(
                Nearness(set_name, method, len(names), median(own.values()), median(other), copies)
            )
    return tuple(found)


def tokens_of(program: str) -> list[str]:
    """Its names, numbers and signs. A pattern and not a parser, since it may have been cut off."""
    return re.findall(r"\w+|\S", _NOT_THE_WORK.sub("", program))[:MOST_TOKENS]


def similarity(one: list[str], other: list[str]) -> float:
    """The share of the two programs' tokens that lie in stretches common to both."""
    return SequenceMatcher(None, one, other, autojunk=False).ratio() if one and other else 0.0


def _own_programs(grades: Iterable[Grade], gated: bool) -> dict[str, list[str]]:
    """Each problem's first program. A gated method's is zero-shot's, so its retry is taken."""
    return {
        grade.problem.id: tokens_of(record.program)
        for grade in grades
        for record in grade.attempts
        if record.attempt == int(gated) and record.program is not None
    }
