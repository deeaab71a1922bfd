"""Reads and checks an answer as it is stored (docs/answers.md)."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from reams.errors import InputError
from reams.judge.key.answer import FORMULAS, Answer, show
from reams.judge.key.infer_kind import inferred, typed
from reams.judge.kinds.formulas import MIN_POINTS, difference, sample
from reams.judge.kinds.word_answers import word
from reams.judge.reading.notation import plain
from reams.judge.reading.parser import parse
from reams.judge.reading.scanner import read_statements
from reams.judge.values import shapes
from reams.judge.values.evaluate import number_of
from reams.judge.values.intervals import intervals
from reams.judge.values.tree import TooLarge, Unreadable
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
        from reams.judge.kinds.plots import check_plot

        check_plot(spec)
        return answer
    if kind is None:
        answer = inferred(replace(answer, text=_text(spec)))
    known = _COMMON | _FIELDS[answer.kind] | ({"value"} if kind is None else set())
    if unknown := set(spec) - known:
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
    return _checked(answer if kind is None else typed(answer))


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
    return replace(
        answer, word=word(value, _strings(spec, "accept"), _strings(spec, "reject"), truth)
    )


def _property(answer: Answer, spec: Mapping[str, Any]) -> Answer:
    from reams.judge.kinds.linear import holds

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


def _checked(answer: Answer) -> Answer:
    """Refuses a value that no output could ever match."""
    value, options = answer.value, answer.options
    if answer.kind in ("parts", "any"):
        return replace(answer, children=tuple(map(_checked, answer.children)))
    if answer.kind in FORMULAS:
        domain = options.get("domain", [0, 1])
        if not (isinstance(domain, list) and len(domain) == 2 and all(map(_is_number, domain))):
            raise Unreadable("domain must be [low, high]")
        if not isinstance(options.get("terms", 1), int):
            raise Unreadable("terms must be a whole number")
        _strings(options, "free")
        usable = len(sample(difference(value), value, options.get("domain"))) >= MIN_POINTS
    elif answer.kind in ("decomposition", "eigen"):
        forms = ("lu", "qr", "diagonal", "svd")
        if answer.kind == "decomposition" and options.get("form") not in forms:
            raise Unreadable("form must be lu, qr, diagonal or svd")
        rows = shapes.matrix(value) or ((),)
        usable = all(map(shapes.numbers, rows)) and len(rows[0]) > 1
        usable &= answer.kind != "eigen" or len(rows) == len(rows[0])
    else:
        usable = {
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
