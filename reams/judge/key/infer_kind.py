"""Reads an answer's text, and infers its kind where none is stated."""

import re
from dataclasses import replace

from reams.judge.key.answer import Answer
from reams.judge.kinds.formulas import constants
from reams.judge.reading.notation import plain
from reams.judge.reading.parser import parse
from reams.judge.reading.scanner import read_statements
from reams.judge.reading.statement import Statement
from reams.judge.values import shapes
from reams.judge.values.intervals import intervals
from reams.judge.values.tree import (
    Apply,
    Node,
    Seq,
    Sym,
    Unreadable,
    Verbatim,
    call,
    is_call,
    symbols,
)

_WORDS = re.compile(r"[^\W\d_]+(?:[ '-]+[^\W\d_]+)*\.?")


def _statements(text: str) -> list[Statement]:
    found = read_statements(plain(text))
    if not found or any(isinstance(statement.value, Verbatim) for statement in found):
        parse(text)  # For its message.
        raise Unreadable("it holds no value")
    return found


def typed(answer: Answer) -> Answer:
    """With its text read as a value of the kind that it states."""
    try:
        value = parse(answer.text)
    except Unreadable:
        *others, statement = _statements(answer.text)
        if others:
            raise
        value = statement.value
    keeps_both_sides = (
        answer.kind == "equation" or not isinstance(value, Apply) or value.name != "="
    )
    return replace(answer, value=value if keeps_both_sides else shapes.unwrap(value))


def inferred(answer: Answer) -> Answer:
    """With its text read, and the kind that the text suggests."""
    text = plain(answer.text).strip("⟦⟧ ")
    try:
        whole = parse(answer.text)
    except Unreadable:
        whole = None
    is_constant = whole is not None and not symbols(whole) and not shapes.is_boolean(whole)
    if _WORDS.fullmatch(text) and not is_constant and not is_call(whole or Verbatim(""), "+", "*"):
        return replace(answer, kind="word")
    if whole is not None and not is_call(whole, "="):
        return _of_value(answer, whole)
    found = [_of_statement(answer, statement) for statement in _statements(answer.text)]
    if len(found) == 1:
        return found[0]
    if len({part.names for part in found}) == 1:
        return _of_value(found[0], Seq("{}", tuple(part.value for part in found)))
    return replace(answer, kind="parts", children=tuple(found))


def _of_statement(answer: Answer, statement: Statement) -> Answer:
    left, value = statement.left, statement.value
    if left is not None and not _is_name(left, value) and symbols(left):
        return replace(answer, kind="equation", value=call("=", left, value))
    if left is None and is_call(value, "="):
        return replace(answer, kind="equation", value=value)
    label = statement.label.strip(" =:")
    named = replace(
        answer,
        text=statement.text,
        names=answer.names + ((label,) if label else ()),
        units=answer.units or ((statement.unit,) if statement.unit else ()),
    )
    return _of_value(named, value)


def _is_name(left: Node, value: Node) -> bool:
    match left:
        case Sym(name):
            return name not in symbols(value)
        case Apply(name, _):
            return len(name) == 1 and name.isalpha()
    return False


def _of_value(answer: Answer, value: Node) -> Answer:
    if isinstance(value, Apply) and value.name == "%":
        in_percent = replace(answer, kind="number", value=value.args[0], units=("%",))
        as_fraction = replace(answer, kind="number", value=value, units=())
        return replace(answer, kind="any", children=(in_percent, as_fraction))
    if isinstance(value, Seq):
        rows = shapes.matrix(value)
        infinite = any(Sym("oo") in (end, *getattr(end, "args", ())) for end in value.items)
        if value.brackets in ("(]", "[)") or (infinite and intervals(value)):
            kind = "interval"
        elif value.brackets in ("{}", ""):
            kind = "set"
        elif shapes.scalar(value):
            return _of_value(answer, shapes.unwrap(value))
        else:
            kind = "matrix" if rows and min(len(rows), len(rows[0])) > 1 else "tuple"
    elif intervals(value):
        kind = "interval"
    elif symbols(value):
        added = isinstance(value, Apply) and value.name == "+" and value.args[-1] == Sym("C")
        free = constants(value)
        is_family = any(name[0] == "C" for name in free) and symbols(value) - free
        kind = "antiderivative" if added else "family" if is_family else "expression"
    else:
        kind = "number"
    return replace(answer, kind=kind, value=value)
