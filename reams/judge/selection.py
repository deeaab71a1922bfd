"""Chooses the final answer among an output's statements.

It is given a Question: the kind, size and names of what is asked. The key's value is not among
them, so a right value that is not the output's conclusion earns nothing.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from reams.judge import shapes
from reams.judge.intervals import intervals
from reams.judge.names import explained, stem, terms
from reams.judge.precision import decimals, is_unfinished, same_number
from reams.judge.statements import Statement
from reams.judge.tree import Dict, Node, Num, Seq, Sym, Text, call, is_call, symbols
from reams.judge.vocabulary import words

_ANSWER = re.compile(r"\b(?:answer|ans)s?\b", re.IGNORECASE)
# A label with one of these claims to be the answer, whatever the question.
_CONCLUDING = words("answer result final total solution count value output sum number probability")
# A label with one of these is about the computation, unless it also has one of the answer's names.
_BOOKKEEPING = words(
    "check verify verification verifying verified sanity residual tolerance elapsed runtime"
    " iteration trial seed saved dtype shape nfev nit njev"
)
_SIMULATED = re.compile(r"simulat|monte|empirical", re.IGNORECASE)
_CANDIDATE = words("solution root candidate possible answer")


@dataclass(frozen=True)
class Question:
    kind: str
    """A kind of answer, or `unknown` when there is no key."""
    size: int = 0
    """The entries of a tuple, or the rows of a matrix."""
    names: tuple[str, ...] = ()

    @property
    def is_scalar(self) -> bool:
        return self.kind in ("number", "expression", "antiderivative", "family", "series", "equation")


@dataclass(frozen=True)
class Choice:
    value: Node
    statements: tuple[Statement, ...]
    """Those that make up the value, in order."""

    @property
    def text(self) -> str:
        return ", ".join(dict.fromkeys(statement.text for statement in self.statements))


def fits(question: Question, value: Node) -> bool:
    """Whether a value has the form of the answer."""
    match question.kind:
        case "number":
            return shapes.constant(value) is not None
        case "equation":
            return shapes.scalar(value) is not None or is_call(shapes.unwrap(value), "=")
        case _ if question.is_scalar:
            return shapes.scalar(value) is not None and bool(symbols(value))
        case "tuple" | "direction" | "line":
            return len(shapes.vector(value) or ()) == question.size or _in_basis(question, value)
        case "matrix":
            return len((shapes.matrix(value) or ((),))[0]) > 1
        case "set":
            return isinstance(value, Seq | Dict) and shapes.members(value) is not None
        case "interval":
            return intervals(value) is not None
    return True


def _in_basis(question: Question, value: Node) -> bool:
    """`3i - 7j`."""
    used = {part.name for part in getattr(value, "args", ()) for part in getattr(part, "args", ()) if isinstance(part, Sym)}
    return question.kind == "tuple" and is_call(value, "+") and "j" in used and symbols(value) <= {"k"}


def may_hold(question: Question, statement: Statement) -> bool:
    """Whether a statement can be the answer, or a piece of it."""
    value = statement.value
    if question.kind == "equation":
        return fits(question, value) and (statement.left is not None or bool(symbols(value)))
    is_entry = question.kind in ("tuple", "direction", "line", "set") and shapes.scalar(value)
    return fits(question, value) or bool(is_entry)


def choose(question: Question, statements: Sequence[Statement]) -> Choice | None:
    pool = conclusions(question, statements)
    if not pool:
        return None
    last = max((i for i, s in enumerate(pool) if not s.aside), default=len(pool) - 1)
    best = _gather(question, pool, last)
    claim = _claim(question, best)
    for index in range(len(pool) - 1, -1, -1):
        statement = pool[index]
        if statement in best.statements or not may_hold(question, statement):
            continue
        other = _gather(question, pool, index)
        if _displaces(question, other, best, claim):
            best, claim = other, _claim(question, other)
    return _sharpened(question, best, statements)


def conclusions(question: Question, statements: Sequence[Statement]) -> list[Statement]:
    """The statements that may be the answer: no checks, and nothing after a marked answer."""
    pool = [s for s in statements if not _is_verdict(s.value)]
    pool = [s for s in pool if not _is_bookkeeping(question, s)] or pool
    if not all(map(is_simulated, pool)):
        pool = [s for s in pool if not is_simulated(s) or _ANSWER.search(s.label) or s is pool[-1]]
        if len(pool) > 1 and is_simulated(pool[-1]) and _is_exact(pool[-2]):
            pool.pop()
    if any(s.boxed for s in pool):
        return [s for s in pool if s.boxed]
    marked = [s for s in pool if _ANSWER.search(s.label) and not s.aside and not _is_cited(s)]
    if marked and may_hold(question, marked[-1]) and question.is_scalar:
        end = (marked[-1].line, marked[-1].sentence)
        return [s for s in pool if (s.line, s.sentence) == end]
    return pool


def _is_cited(statement: Statement) -> bool:
    return bool(re.search(r"expected answer|(?:to|we|'s|will) (?:\w+ ){0,3}answer", statement.label, re.I))


def is_simulated(statement: Statement) -> bool:
    return _SIMULATED.search(statement.label) is not None


def _is_exact(statement: Statement) -> bool:
    return bool(re.search("exact|theor|analy|formula", statement.label, re.IGNORECASE))


def _is_verdict(value: Node) -> bool:
    """`True`, or `(True, 0)` from SymPy's check of a solution."""
    first = value.items[0] if isinstance(value, Seq) and value.items else value
    return shapes.is_boolean(first)


def _is_bookkeeping(question: Question, statement: Statement) -> bool:
    label = {*terms(statement.label), *terms(statement.unit)}
    if label & {"check", "verify", "verification", "sanity"}:
        return True
    if explained(question.names, f"{statement.label} {statement.unit}") or label & _CONCLUDING - {"number", "total"}:
        return "error" in label and bool(label & {"estimate", "estimated", "absolute", "abs"})
    return bool(label & _BOOKKEEPING or label & {"error", "err"}) or {"time", "taken"} <= label


def _claim(question: Question, choice: Choice) -> tuple[set[str], set[str]]:
    """The terms by which its label names the answer, and those by which it concludes anything."""
    first = choice.statements[0]
    label = f"{first.label} {first.unit}" if len(first.unit) > 2 else first.label
    if first.listed and len(choice.statements) > 1:
        label = first.context
    return explained(question.names, label), set(terms(label)) & _CONCLUDING


def _displaces(
    question: Question, other: Choice, best: Choice, claim: tuple[set[str], set[str]]
) -> bool:
    """Whether a statement that is not the last is the answer all the same."""
    if not fits(question, other.value) and not (question.kind == "set" and _claim(question, other)[0]):
        return question.kind == "equation" and not may_hold(question, best.statements[-1])
    candidate, current = other.statements[-1], best.statements[-1]
    named, concluding = _claim(question, other)
    has_form = fits(question, best.value) or (question.kind == "set" and may_hold(question, current))
    if question.kind == "equation":
        has_form = may_hold(question, current)
    if candidate.aside:
        together = (candidate.line, candidate.sentence) == (current.line, current.sentence)
        return together and not claim[0] and (bool(named) or not has_form)
    if not has_form:
        if isinstance(current.value, Text) or (claim[0] and not named > claim[0] and question.is_scalar):
            return False
        is_other_thing = bool(terms(best.statements[0].label)) and not claim[1]
        return is_other_thing or not question.is_scalar or bool(named and not claim[1])
    is_labelled = bool(terms(best.statements[0].label) or current.unit)
    return is_labelled and bool(named - claim[0]) and named | concluding > claim[0] | claim[1]


def _gather(question: Question, pool: Sequence[Statement], index: int) -> Choice:
    """The value that ends at a statement. It may have been printed over several."""
    last = pool[index]
    before = [s for s in pool[max(0, index - 200) : index + 1] if s.aside == last.aside]
    run = [last]
    if question.kind in ("tuple", "direction", "line") and not fits(question, last.value):
        entries = before[-question.size :]
        if len(entries) == question.size and all(shapes.scalar(s.value) for s in entries):
            return Choice(Seq("", tuple(s.value for s in _in_order(entries))), tuple(entries))
    elif question.kind == "matrix" and not fits(question, last.value):
        rows = before[-question.size :]
        stacked = Seq("[]", tuple(s.value for s in rows))
        if len(rows) == question.size and fits(question, stacked):
            return Choice(stacked, tuple(rows))
    elif question.kind == "set" and shapes.scalar(last.value):
        run = _run(before)
    elif question.kind == "equation" and last.left is not None and symbols(call("=", last.left, last.value)):
        return Choice(call("=", last.left, last.value), (last,))
    elif question.is_scalar or question.kind == "unknown":
        run = _rivals(question, pool, index)
    value = Seq("", tuple(s.value for s in run)) if len(run) > 1 else last.value
    return Choice(_collapsed(value) if question.kind == "number" else value, tuple(run))


def _in_order(entries: Sequence[Statement]) -> Sequence[Statement]:
    """Unknowns go by their names, whatever order a solver printed them in."""
    names = [s.left.name for s in entries if isinstance(s.left, Sym) and len(s.left.name) <= 2]
    if len(set(names)) < len(entries):
        return entries
    order = [name.replace("w", "~") if "x" in names else name for name in names]
    return [entry for _, entry in sorted(zip(order, entries, strict=True), key=lambda pair: pair[0])]


def _run(before: Sequence[Statement]) -> list[Statement]:
    """The scalars at the end that share a label, or follow one."""
    run = [before[-1]]
    for statement in reversed(before[:-1]):
        shared, own = stem(run[0].label), stem(statement.label)
        continues = not shared or own[-len(shared) :] == shared or shared in (("and",), ("or",)) or own[-1:] == shared[-1:] and shared[0] in ("and", "or")
        if not continues or shapes.scalar(statement.value) is None:
            break
        run.insert(0, statement)
    return run


def _rivals(question: Question, pool: Sequence[Statement], index: int) -> list[Statement]:
    """A statement, with those that offer other values for the same thing."""
    last = pool[index]
    if last.listed and not explained(question.names, last.label):
        return [s for s in pool if s.listed and (s.line, s.text) == (last.line, last.text)]
    run = [last]
    for statement in reversed(pool[max(0, index - 200) : index]):
        label, other = _bare(run[0].label), _bare(statement.label)
        is_unknown = len(label) == 1 and len(label[0]) == 1 and terms(last.label)[-1:] == terms(statement.label)[-1:]
        on_one_line = statement.line == last.line and statement.sentence == last.sentence
        offered = (is_unknown and (other == label or on_one_line)) or (label == other and set(label) & _CANDIDATE - {"answer"})
        hedged = on_one_line and ("or" in terms(run[0].label)[:1] or (last.boxed and label == other))
        if statement.aside or not (offered or hedged) or not fits(question, statement.value):
            break
        if not on_one_line and (_is_settling(statement.value, last.value) or symbols(last.value)):
            break
        run.insert(0, statement)
    return run


def _bare(label: str) -> tuple[str, ...]:
    return tuple(term for term in stem(label) if term not in ("and", "or"))


def _is_settling(earlier: Node, later: Node) -> bool:
    """Two steps of an iteration that converges."""
    values = shapes.numbers((earlier, later))
    return values is not None and abs(values[0] - values[1]) <= 1e-3 * abs(values[1])


def _collapsed(value: Node) -> Node:
    """`1/3 0.3333` or `7/16, 43.75%` gives one number twice."""
    entries = shapes.vector(value) if isinstance(value, Seq) and value.brackets in ("", "()") else None
    if not entries or len(entries) > 4:
        return value
    finest = max(entries, key=_sharpness)
    return finest if all(_rounds(finest, entry) for entry in entries) else value


def _sharpness(value: Node) -> int:
    return max((number.digits for number in decimals(value)), default=1000)


def _rounds(fine: Node, coarse: Node) -> bool:
    """Whether `coarse` is `fine`, or `fine` rounded to some decimals."""
    printed = decimals(coarse)
    place = (printed[0].place or 0) - 2 * is_call(coarse, "%") if len(printed) == 1 else None
    is_whole = isinstance(coarse, Num) and coarse.value.denominator == 1
    return same_number(coarse, fine, place=None if is_whole else place)


def _sharpened(question: Question, choice: Choice, statements: Sequence[Statement]) -> Choice:
    """`1/3 = 0.33` and `0.33 (1/3)` say no less than `1/3` does."""
    last = choice.statements[-1]
    value = shapes.constant(choice.value) if question.kind == "number" else None
    if value is None or not (decimals(value) or is_unfinished(value)):
        return choice
    near = [s for s in statements if last.line - 1 <= s.line <= last.line][-10:]
    for other in [last.left, *(s.value for s in near)]:
        finer = None if other is None else shapes.constant(other)
        if finer is None or is_unfinished(finer):
            continue
        if _rounds(finer, value) and (is_unfinished(value) or _sharpness(finer) > _sharpness(value)):
            return replace(choice, value=finer)
    return choice
