"""Reads and checks an answer as it is stored (docs/answers.md)."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from reams.errors import InputError
from reams.judge import shapes
from reams.judge.evaluate import number_of
from reams.judge.functions import MIN_POINTS, constants, difference, sample
from reams.judge.intervals import intervals
from reams.judge.notation import plain
from reams.judge.parser import parse
from reams.judge.question import FORMULAS
from reams.judge.scanner import read_statements
from reams.judge.statement import Statement
from reams.judge.tree import (
    Call,
    Node,
    Seq,
    Sym,
    Text,
    TooLarge,
    Unreadable,
    call,
    is_call,
    symbols,
)
from reams.judge.words import Word, word
from reams.problems.problem import AnswerSpec

MAX_CHARACTERS = 20_000
MAX_DEPTH = 6

_COMMON = {"kind", "names", "tolerance", "unit", "needs_unit", "needs_name", "optional"}
_FIELDS = {
    **{kind: {"value"} for kind in ("number", "tuple", "direction", "line", "set", "interval")},
    **{kind: {"value"} for kind in ("matrix", "table", "eigen")},
    **{kind: {"value", "domain"} for kind in FORMULAS},
    **{kind: {kind} for kind in ("parts", "any", "unjudgeable")},
    "expression": {"value", "domain", "free"},
    "number": {"value", "decimal"},
    "family": {"value", "domain", "particular"},
    "series": {"value", "terms"},
    "word": {"value", "accept", "reject", "truth"},
    "decomposition": {"value", "form"},
    "property": {"value", "unknowns", "conditions"},
}
_WORDS = re.compile(r"[^\W\d_]+(?:[ '-]+[^\W\d_]+)*\.?")


@dataclass(frozen=True)
class Answer:
    kind: str
    text: str = ""
    """The value as it was written; for an unjudgeable answer, the reason."""
    value: Node = Text("")
    names: tuple[str, ...] = ()
    tolerance: float | None = None
    units: tuple[str, ...] = ()
    needs_unit: bool = False
    needs_name: bool = False
    optional: bool = False
    children: tuple["Answer", ...] = ()
    """The parts, the alternatives, or a property's unknowns."""
    conditions: tuple[Node, ...] = ()
    word: Word | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """The entry itself, for the fields that only one kind reads."""


def read_answer(spec: AnswerSpec) -> Answer:
    try:
        stored = json.dumps(spec, default=dict)
        if len(stored) > MAX_CHARACTERS:
            raise Unreadable(f"it is longer than {MAX_CHARACTERS} characters")
        return _from_json(stored)
    except (ValueError, TypeError, TooLarge, RecursionError) as error:
        shown = repr(spec) if isinstance(spec, str) else "entry"
        raise InputError(
            f"Cannot read the answer {shown[:80]}: {error}. docs/answers.md gives the format."
        ) from None


@lru_cache(maxsize=4096)
def _from_json(stored: str) -> Answer:
    answer = _read(json.loads(stored), Answer(""), 0)
    if answer.optional:
        raise Unreadable("only a part can be optional")
    return answer


def _read(spec: Any, outer: Answer, depth: int) -> Answer:
    """`outer` holds what an alternative inherits."""
    if depth > MAX_DEPTH:
        raise Unreadable(f"it is nested more than {MAX_DEPTH} deep")
    spec = spec if isinstance(spec, dict) else {"value": spec}
    kind = spec.get("kind") or next((k for k in ("parts", "any", "unjudgeable") if k in spec), None)
    if kind not in (None, "plot", *_FIELDS):
        raise Unreadable(f"{kind!r} is not one of the kinds ({', '.join(_FIELDS)}, plot)")
    answer = _common(spec, outer, kind or "")
    if kind == "plot":
        from reams.judge.plots import check_plot

        check_plot(spec)
        return answer
    if kind is None:
        answer = _inferred(replace(answer, text=_text(spec)))
    if unknown := set(spec) - _COMMON - _FIELDS[answer.kind] - ({"value"} if kind is None else set()):
        raise Unreadable(f"the kind {answer.kind} has no field {min(unknown)!r}")
    if kind == "unjudgeable":
        return replace(answer, text=str(spec[kind]))
    if kind in ("parts", "any"):
        return _composite(answer, spec.get(kind), depth)
    answer = replace(answer, text=_text(spec))
    if answer.kind == "word":
        return _word(answer, spec)
    if kind == "property":
        return _property(answer, spec)
    return _checked(answer if kind is None else _typed(answer))


def _common(spec: dict[str, Any], outer: Answer, kind: str) -> Answer:
    tolerance = spec.get("tolerance", outer.tolerance)
    if tolerance is not None and not (_is_number(tolerance) and tolerance >= 0):
        raise Unreadable("tolerance must be a number, 0 or more")
    flags = {name: spec.get(name, False) for name in ("needs_unit", "needs_name", "optional")}
    if not all(isinstance(flag, bool) for flag in flags.values()):
        raise Unreadable(f"{', '.join(flags)} must be true or false")
    names = _strings(spec, "names") + outer.names
    units = _strings(spec, "unit") or outer.units
    return Answer(kind, names=names, tolerance=tolerance, units=units, options=spec, **flags)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf


def _strings(spec: Mapping[str, Any], name: str) -> tuple[str, ...]:
    found = spec.get(name, [])
    found = [found] if isinstance(found, str) else found
    if not isinstance(found, list) or not all(isinstance(s, str) and s.strip() for s in found):
        raise Unreadable(f"{name} must be a list of strings")
    return tuple(found)


def _text(spec: Mapping[str, Any]) -> str:
    value = spec.get("value")
    if value is None or isinstance(value, dict) or not str(value).strip():
        raise Unreadable("it has no value")
    return str(value).strip()


def _composite(answer: Answer, entries: Any, depth: int) -> Answer:
    if not isinstance(entries, list) or not entries:
        raise Unreadable(f"{answer.kind} must be a list with at least one entry")
    inherited = answer if answer.kind == "any" else Answer("", tolerance=answer.tolerance)
    children = tuple(_read(entry, inherited, depth + 1) for entry in entries)
    if answer.kind == "parts" and all(child.optional for child in children):
        raise Unreadable("every part is optional")
    return replace(answer, children=children)


def _word(answer: Answer, spec: Mapping[str, Any]) -> Answer:
    truth = spec.get("truth")
    if truth is not None and not isinstance(truth, bool):
        raise Unreadable("truth must be true or false")
    value = " ".join(plain(answer.text).strip(". ⟦⟧").split())
    return replace(answer, word=word(value, _strings(spec, "accept"), _strings(spec, "reject"), truth))


def _property(answer: Answer, spec: Mapping[str, Any]) -> Answer:
    from reams.judge.linear import holds

    kinds = {"matrix": "matrix", "vector": "tuple", "number": "number"}
    unknowns = spec.get("unknowns")
    if not isinstance(unknowns, dict) or not unknowns or set(unknowns.values()) - set(kinds):
        raise Unreadable("unknowns must map each name to matrix, vector or number")
    conditions = tuple(map(parse, _strings(spec, "conditions")))
    examples = [statement.value for statement in read_statements(plain(answer.text))]
    if len(examples) != len(unknowns) or not conditions:
        raise Unreadable("a property needs conditions, and a value for each unknown")
    if not all(holds(c, dict(zip(unknowns, examples, strict=True))) for c in conditions):
        raise Unreadable("its value does not meet its own conditions")
    shared = answer.names if len(unknowns) == 1 else ()
    children = tuple(
        Answer(kinds[kind], value=example, names=(name, *shared), needs_name=answer.needs_name)
        for (name, kind), example in zip(unknowns.items(), examples, strict=True)
    )
    return replace(answer, children=children, conditions=conditions)


def _statements(text: str) -> list[Statement]:
    found = read_statements(plain(text))
    if not found or any(isinstance(statement.value, Text) for statement in found):
        parse(text)  # For its message.
        raise Unreadable("it holds no value")
    return found


def _typed(answer: Answer) -> Answer:
    try:
        value = parse(answer.text)
    except Unreadable:
        *others, statement = _statements(answer.text)
        if others:
            raise
        value = statement.value
    keeps_both_sides = answer.kind == "equation" or not isinstance(value, Call) or value.name != "="
    return replace(answer, value=value if keeps_both_sides else shapes.unwrap(value))


def _inferred(answer: Answer) -> Answer:
    text = plain(answer.text).strip("⟦⟧ ")
    try:
        whole = parse(answer.text)
    except Unreadable:
        whole = None
    is_constant = whole is not None and not symbols(whole) and not shapes.is_boolean(whole)
    if _WORDS.fullmatch(text) and not is_constant and not is_call(whole or Text(""), "+", "*"):
        return replace(answer, kind="word")
    if whole is not None and not is_call(whole, "="):
        return _of_value(answer, whole)
    found = [_of_statement(answer, statement) for statement in _statements(answer.text)]
    if len(found) == 1:
        return found[0]
    if len({part.names for part in found}) == 1:
        return _of_value(found[0], Seq("{}", tuple(part.value for part in found)))
    return replace(answer, kind="parts", children=tuple(map(_checked, found)))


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
        case Call(name, _):
            return len(name) == 1 and name.isalpha()
    return False


def _of_value(answer: Answer, value: Node) -> Answer:
    if isinstance(value, Call) and value.name == "%":
        return replace(answer, kind="number", value=value.args[0], units=("%",))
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
        added = isinstance(value, Call) and value.name == "+" and value.args[-1] == Sym("C")
        is_family = any(name[0] == "C" for name in constants(value)) and symbols(value) - constants(value)
        kind = "antiderivative" if added else "family" if is_family else "expression"
    else:
        kind = "number"
    return replace(answer, kind=kind, value=value)


def _checked(answer: Answer) -> Answer:
    """Refuses a value that no output could ever match."""
    value, options = answer.value, answer.options
    if answer.kind in FORMULAS:
        domain = options.get("domain", [0, 1])
        if not (isinstance(domain, list) and len(domain) == 2 and all(map(_is_number, domain))):
            raise Unreadable("domain must be [low, high]")
        if not isinstance(options.get("terms", 1), int):
            raise Unreadable("terms must be a whole number")
        _strings(options, "free")
        usable = len(sample(difference(value), value, options.get("domain"))) >= MIN_POINTS
    elif answer.kind in ("decomposition", "eigen"):
        if answer.kind == "decomposition" and options.get("form") not in ("lu", "qr", "diagonal", "svd"):
            raise Unreadable("form must be lu, qr, diagonal or svd")
        rows = shapes.matrix(value) or ((),)
        usable = all(map(shapes.numbers, rows)) and len(rows[0]) > 1
        usable &= answer.kind != "eigen" or len(rows) == len(rows[0])
    else:
        usable = {
            "parts": lambda _: True,
            "number": number_of,
            "set": shapes.members,
            "interval": intervals,
            "matrix": shapes.matrix,
        }.get(answer.kind, shapes.vector)(value) is not None
    if not usable:
        raise Unreadable(f"its value is not a usable {answer.kind}; a `domain` or `kind` may help")
    return answer


def check_answer(spec: AnswerSpec) -> None:
    """Raises InputError if the answer cannot be read."""
    read_answer(spec)


def describe(spec: AnswerSpec) -> str:
    """The answer in a line, for a person."""
    return spec if isinstance(spec, str) else show(read_answer(spec))


def show(answer: Answer) -> str:
    match answer.kind:
        case "any":
            return show(answer.children[0])
        case "parts":
            return "; ".join(_show_part(part) for part in answer.children if not part.optional)
        case "plot":
            from reams.judge.plots import describe_plot

            return describe_plot(answer.options)
        case "unjudgeable":
            return f"not judgeable: {answer.text}"
        case "property":
            return f"any with {', '.join(answer.options['conditions'])}, such as {answer.text}"
        case "decomposition":
            form = answer.options["form"]
            name = "diagonalization" if form == "diagonal" else f"{form.upper()} decomposition"
            return f"any {name} of {answer.text}"
    template = {
        "eigen": "the eigenvalues and eigenvectors of {}",
        "series": "the power series of {}",
        "antiderivative": "{}, up to a constant",
        "direction": "a multiple of {}",
        "line": "the line {}",
    }.get(answer.kind, "{}")
    unit = answer.units[0] if answer.units and answer.units[0] not in answer.text else ""
    return f"{template.format(answer.text)} {unit}".strip()


def _show_part(part: Answer) -> str:
    is_named = part.names and part.kind not in ("word", "plot", "eigen")
    return f"{part.names[0]}: {show(part)}" if is_named else show(part)
