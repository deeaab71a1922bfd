"""The kindest reading of an output that the judge refuses (docs/judge.md).

The paper was graded by eye, so each score has an upper bound from these rules. Unlike the judge
they look for the key, and they accept many outputs that are wrong. No reward or method sees them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from reams.base.errors import InputError
from reams.judge.comparison import matches, same_value
from reams.judge.decision import Output, decide
from reams.judge.judge import read_output
from reams.judge.key.answer import Answer, kinds_in
from reams.judge.key.spec import read_answer
from reams.judge.kinds.spelled import SCRIPTS
from reams.judge.kinds.word_answers import said
from reams.judge.program_flags import is_simulation
from reams.judge.values import shapes
from reams.judge.values.precision import decimals, same_number
from reams.judge.values.tree import Node, Seq, Verbatim
from reams.problem import AnswerSpec

Rule = Literal[
    "simulation",
    "output before a crash",
    "any printed value",
    "looser rounding",
    "another order",
    "any figure",
    "part of the answer",
    "left to the reader",
    "the published answer",
    "needs a person",
    "cannot be judged",
]
RULES: dict[Rule, str] = {
    "simulation": "A simulation's estimate is within 20% of the exact value.",
    "output before a crash": "The program printed the answer, then failed or was stopped.",
    "any printed value": "The answer is among the values printed, though it is not the final one.",
    "looser rounding": "A decimal is within 1%, or is rounded to two significant digits.",
    "another order": "All the entries are printed, in another order or layout.",
    "any figure": "A plot is asked for, and the program drew a figure.",
    "part of the answer": "At least one of the parts or members that are asked for is right.",
    "left to the reader": "A word such as “converges” is asked for, and it gives only values.",
    "the published answer": "It matches mathQ's published answer, where we changed the key.",
    "needs a person": "A program for a notebook waits for input, or computes and shows nothing.",
    "cannot be judged": "The program gave an output that the judge cannot assess.",
}

ROUNDING_ERROR, ESTIMATE_ERROR, FEWEST_DIGITS = 0.01, 0.2, 2
# Nobody finds an answer by eye further back than this.
MOST_STATEMENTS, MOST_VALUES = 40, 400

_NOT_ONE_VALUE = ("parts", "word", "decomposition", "eigen", "property", *SCRIPTS)
_FINDS_ALL = ("simulation", "output before a crash", "any printed value", "looser rounding")
# A definition, an assignment or a call, whose result a person at a notebook could look at.
_COMPUTES = re.compile(r"^(?:def \w|[A-Za-z_][\w, ]*=|[A-Za-z_][\w.]*\()", re.MULTILINE)


@dataclass(frozen=True)
class Shown:
    """What a grader would have seen of an attempt."""

    output: str
    program: str = ""
    drew: bool = False
    error: str | None = None
    """The last line of its error, or an empty one if it was stopped. None if it ended well."""
    for_a_notebook: bool = False
    """It was written to be run by hand. A model here is told to print its answer."""


def leniency(answer: AnswerSpec, shown: Shown, published: str | None = None) -> Rule | None:
    """The first rule that accepts the attempt, if any does."""
    if shown.output.strip() or shown.drew:
        if rule := _first_rule(answer, shown):
            return rule
        if published and _first_rule(published, shown) in _FINDS_ALL:
            return "the published answer"
    is_silent = shown.error is None and not shown.output.strip() and not shown.drew
    waits = (shown.error or "").startswith("EOFError")
    if shown.for_a_notebook and (waits or (is_silent and _COMPUTES.search(shown.program))):
        return "needs a person"
    return None


def _first_rule(spec: AnswerSpec, shown: Shown) -> Rule | None:
    try:
        answer = read_answer(spec)
    except InputError:
        return "cannot be judged"
    if answer.kind == "unjudgeable":
        return "cannot be judged"
    try:
        simulation = is_simulation(shown.program)
        output = replace(read_output(shown.output, whole=True), simulation=simulation)
        verdict = "wrong" if "plot" in kinds_in(answer) else decide(answer, output).verdict
        if verdict == "approximate":
            return "simulation"
        if verdict == "correct" and shown.error is not None:
            return "output before a crash"
        # Each rule includes those before it.
        ladder: dict[Rule, _Search] = {"any printed value": (search := _Search(output))}
        rounding: Rule = "simulation" if simulation else "looser rounding"
        ladder[rounding] = search = replace(search, near=True)
        ladder["another order"] = search = replace(search, unordered=True)
        ladder["any figure"] = search = replace(search, drew=shown.drew)
        ladder["part of the answer"] = search = replace(search, partly=True)
        ladder["left to the reader"] = replace(search, unsaid=True)
        if not ladder["left to the reader"].finds(answer):
            return None
        return next(rule for rule, search in ladder.items() if search.finds(answer))
    except Exception:  # An output past the judge's limits is past a reader's too.
        return None


@dataclass(frozen=True)
class _Search:
    output: Output
    near: bool = False
    unordered: bool = False
    drew: bool = False
    partly: bool = False
    unsaid: bool = False
    printed: dict[int, bool] = field(default_factory=dict)
    """By the `id` of each part of the answer. All rules share it, since it is most of the work."""

    def finds(self, answer: Answer) -> bool:
        match answer.kind:
            case "any":
                return any(map(self.finds, answer.children))
            case "parts" if "plot" not in kinds_in(answer) and self._is_printed(answer):
                return True
            case "parts":
                found = (self.finds(part) for part in answer.children if not part.optional)
                return any(found) if self.partly else all(found)
            case "plot":
                return self.drew
            case "unjudgeable":
                return False
            case "word" if self.unsaid and answer.word and answer.word.reject:
                if said(answer.word, self.output.text, (), needs_name=False) is None:
                    return any(shapes.scalar(s.value) for s in self.output.statements)
        return self._is_printed(answer) or (self.near and self._finds_entries(answer))

    def _is_printed(self, answer: Answer) -> bool:
        if id(answer) not in self.printed:
            bare = replace(answer, needs_name=False, needs_unit=False)
            self.printed[id(answer)] = self._holds(answer if answer.kind == "parts" else bare)
        return self.printed[id(answer)]

    def _holds(self, answer: Answer) -> bool:
        if any(decide(answer, part).verdict == "correct" for part in self._beginnings()):
            return True
        return answer.kind not in _NOT_ONE_VALUE and any(matches(answer, v) for v in self._values())

    def _beginnings(self) -> Iterator[Output]:
        """The output as it would be had it stopped earlier."""
        statements, lines = self.output.statements, self.output.text.split("\n")
        for back in range(min(max(len(statements), len(lines)), MOST_STATEMENTS)):
            text = "\n".join(lines[: len(lines) - back])
            yield replace(self.output, text=text, statements=statements[: -back or None])

    def _values(self) -> list[Node]:
        statements = reversed(self.output.statements[-MOST_STATEMENTS:])
        return list(islice((v for s in statements for v in _within(s.value)), MOST_VALUES))

    def _finds_entries(self, answer: Answer) -> bool:
        if answer.kind not in ("number", "tuple", "table", "matrix", "set"):
            return False
        wanted, values = _entries(answer.value), self._values()
        if any(self._same(_entries(value), wanted) for value in values):
            return True
        if not self.unordered:
            return False
        if rows := answer.kind == "matrix" and shapes.matrix(answer.value):
            transposed = [entry for column in zip(*rows, strict=True) for entry in column]
            return any(self._same(_entries(value), transposed) for value in values)
        spare = [value for value in values if not isinstance(value, Seq) and shapes.scalar(value)]
        found = 0
        for entry in wanted:
            if hits := [value for value in spare if self._is_near(value, entry)]:
                spare.remove(hits[0])
                found += 1
        return found == len(wanted) > 0 or (self.partly and answer.kind == "set" and found > 0)

    def _same(self, given: Sequence[Node], wanted: Sequence[Node]) -> bool:
        return 0 < len(given) == len(wanted) and all(map(self._is_near, given, wanted))

    def _is_near(self, given: Node, key: Node) -> bool:
        if same_value(given, key, None):
            return True
        printed, numbers = decimals(given), shapes.numbers((given, key))
        if not printed or numbers is None:
            return False
        x, k = numbers
        is_whole = x.real % 1 == 0 and k.real % 1 == 0
        share = ESTIMATE_ERROR if self.output.simulation else 0 if is_whole else ROUNDING_ERROR
        place = printed[0].place if printed[0].digits >= FEWEST_DIGITS else None
        return abs(x - k) <= share * abs(k) or same_number(given, key, place=place)


def _within(value: Node) -> Iterator[Node]:
    """A value, and all that its lists, dicts and equations hold."""
    yield value
    inner = shapes.items(value) or ((bare,) if (bare := shapes.unwrap(value)) != value else ())
    for item in inner:
        yield from _within(item)


def _entries(value: Node) -> list[Node]:
    """Its scalars, in reading order."""
    if (scalar := shapes.scalar(value)) is not None:
        return [scalar]
    items = shapes.items(shapes.unwrap(value)) or ()
    return [entry for item in items for entry in _entries(item) or [Verbatim("")]]
