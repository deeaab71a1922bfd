"""Which statements may be an output's conclusion, as against its checks and bookkeeping."""

import re
from collections.abc import Sequence

from reams.judge import shapes
from reams.judge.names import explained, terms
from reams.judge.statement import Statement
from reams.judge.tree import Node, Seq
from reams.judge.vocabulary import words

# A label with one of these claims to be the answer, whatever the question.
FINAL = words("answer result final")
CONCLUDING = FINAL | words("total solution count value output sum number probability")

_CHECKS = words("check checking verify verification verifying sanity")
# A label with one of these is about the computation, unless it also names the answer.
_BOOKKEEPING = words(
    "residual error err tolerance elapsed runtime taken iteration trial seed saved dtype shape"
    " nfev nit njev"
)
_ANSWER = re.compile(r"\b(?:answer|ans)s?\b", re.IGNORECASE)
_NOT_YET = re.compile(r"expected answer|(?:to|we|'s|will) (?:\w+ ){0,3}answer(?! is)", re.IGNORECASE)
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
    label = set(terms(statement.label))
    if label & _CHECKS or ("error" in label and label & words("estimate estimated absolute")):
        return True
    if label & (CONCLUDING - {"number", "total"}) or explained(names, statement.label):
        return False
    return bool(label & _BOOKKEEPING)
