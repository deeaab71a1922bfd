"""Which statements may be an output's conclusion, as against its checks and bookkeeping."""

import re
from collections.abc import Sequence

from reams.judge.reading.labels import explained, stem, subject
from reams.judge.reading.statement import Statement
from reams.judge.reading.vocabulary import words
from reams.judge.values import shapes
from reams.judge.values.tree import Node, Seq

# A label with one of these claims to be the answer, whatever the question.
FINAL = words("answer result final")
CONCLUDING = FINAL | words("total solution count value output sum number probability")

_CHECKS = words("check checking verify verification verifying sanity")
# A label made of these alone is about the computation, unless it names the answer.
_BOOKKEEPING = words(
    "residual error err tolerance elapsed runtime iteration dtype shape nfev nit njev"
)
_RUN_WORDS = _BOOKKEEPING | words(
    "number time total max abs absolute relative estimate estimated bound"
    " in second plot figure with"
)
_ANSWER = re.compile(r"\b(?:answer|ans)s?\b", re.IGNORECASE)
_NOT_YET = re.compile(
    r"(?:expected|each|every|per) (?:\w+ )?answer|answers? \w+ worth"
    r"|(?:to|we|'s|will) (?:\w+ ){0,3}answer(?! is)",
    re.IGNORECASE,
)
_SIMULATED = re.compile(r"simulat|monte|empirical", re.IGNORECASE)
_EXACT = re.compile(r"exact|theor|analy|formula", re.IGNORECASE)


def conclusions(statements: Sequence[Statement], names: Sequence[str]) -> list[Statement]:
    pool = [s for s in statements if not _is_truth_value(s.value)]
    if any(s.boxed for s in pool):
        return [s for s in pool if s.boxed]
    pool = [s for s in pool if not _is_bookkeeping(s, names)] or pool
    if any(map(is_exact, pool)):
        pool = [s for s in pool if is_exact(s) or is_marked(s) or not is_simulated(s)]
    return pool


def is_marked(statement: Statement) -> bool:
    """The output itself calls it the answer."""
    label = statement.label
    return not statement.aside and bool(_ANSWER.search(label)) and not _NOT_YET.search(label)


def is_simulated(statement: Statement) -> bool:
    return _SIMULATED.search(statement.label) is not None


def is_exact(statement: Statement) -> bool:
    return _EXACT.search(statement.label) is not None


def _is_truth_value(value: Node) -> bool:
    """`True`, or `(True, 0)` from SymPy's check of a solution."""
    first = value.items[0] if isinstance(value, Seq) and value.items else value
    return shapes.is_boolean(first)


def _is_bookkeeping(statement: Statement, names: Sequence[str]) -> bool:
    line = statement.context.rpartition("\n")[2]
    if _is_check(statement.label) or (_CHECKS.intersection(stem(line)[:1]) and _is_check(line)):
        return not is_marked(statement)
    own = set(stem(statement.label)) - explained(names, statement.label)
    is_about_the_run = bool(own & _BOOKKEEPING) and own - {statement.unit} <= _RUN_WORDS
    # `Type II error` names an answer, and `Error with h = 0.5` only shares a name with one.
    return is_about_the_run and not explained(names, subject(statement.label))


def _is_check(label: str) -> bool:
    """`Check` is an everyday word too, as in `check total`. In a phrase it must be the head."""
    found = _CHECKS.intersection(stem(label))
    is_phrase = re.fullmatch(r"[A-Za-z ]+:?", label.strip()) is not None
    is_head = stem(subject(label))[-1:] == ("check",)
    return bool(found) and (found != {"check"} or not is_phrase or is_head)
