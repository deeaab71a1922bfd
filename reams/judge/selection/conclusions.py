"""Which statements may be an output's conclusion, as against its checks and bookkeeping."""

import re
from collections.abc import Sequence
from itertools import pairwise

from reams.judge.reading.labels import explained, stem
from reams.judge.reading.statement import Statement
from reams.judge.reading.vocabulary import words
from reams.judge.values import shapes
from reams.judge.values.tree import Apply, Node, Num, Seq

# A label with one of these claims to be the answer, whatever the question.
FINAL = words("answer result final")
CONCLUDING = FINAL | words("total solution count value output sum number probability")

MAX_RESIDUAL = 1e-6

_CHECKS = words("check checking verify verification verifying sanity")
# A label made of these alone is about the computation, unless it names the answer.
_BOOKKEEPING = words(
    "residual error err tolerance elapsed runtime iteration seed saved dtype shape nfev nit njev"
)
_RUN_WORDS = _BOOKKEEPING | words(
    "number time total max abs absolute relative estimate estimated bound"
    " in second plot figure with"
)
_ANSWER = re.compile(r"\b(?:answer|ans)s?\b", re.IGNORECASE)
_NOT_YET = re.compile(
    r"expected answer|(?:to|we|'s|will) (?:\w+ ){0,3}answer(?! is)", re.IGNORECASE
)
_SIMULATED = re.compile(r"simulat|monte|empirical", re.IGNORECASE)
_EXACT = re.compile(r"exact|theor|analy|formula", re.IGNORECASE)


def conclusions(statements: Sequence[Statement], names: Sequence[str]) -> list[Statement]:
    pool = [s for s in statements if not _is_truth_value(s.value)]
    if any(s.boxed for s in pool):
        return [s for s in pool if s.boxed]
    residuals = [later for earlier, later in pairwise(pool) if _is_residual(later, earlier)]
    pool = [s for s in pool if not _is_bookkeeping(s, names) and s not in residuals[-20:]] or pool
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


def _is_residual(statement: Statement, before: Statement) -> bool:
    """`x = 1.33, f(x) = 9e-16`."""
    is_applied = isinstance(statement.left, Apply) and statement.left.name == "f"
    is_tiny = isinstance(statement.value, Num) and abs(statement.value.value) < MAX_RESIDUAL
    return is_applied and is_tiny and statement.is_beside(before)


def _is_bookkeeping(statement: Statement, names: Sequence[str]) -> bool:
    label = set(stem(statement.label))
    opening = stem(statement.context.rpartition("\n")[2])[:1]
    if label & _CHECKS or _CHECKS.intersection(opening):
        return not is_marked(statement)
    is_about_the_run = label & _BOOKKEEPING and label - {statement.unit} <= _RUN_WORDS
    return bool(is_about_the_run) and not explained(names, statement.label)
