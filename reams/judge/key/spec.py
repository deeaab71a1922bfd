"""Reads and checks an answer as it is stored (docs/answers.md)."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from reams.base.errors import InputError
from reams.judge.key.answer import FORMULAS, Answer, kinds_in, show
from reams.judge.key.infer_kind import inferred, typed, with_word
from reams.judge.kinds.formulas import MIN_POINTS, difference, inequalities, sample
from reams.judge.kinds.spelled import SCRIPTS
from reams.judge.reading.lines import read_statements
from reams.judge.reading.notation import plain
from reams.judge.reading.parser import parse
from reams.judge.values import shapes
from reams.judge.values.evaluate import number_of
from reams.judge.values.intervals import intervals
from reams.judge.values.tree import TooLarge, Unreadable
from reams.problem import AnswerSpec

MAX_CHARACTERS = 20_000
MAX_DEPTH = 6
# A short key whose value is too large to compute, such as `2021^{2020}`, is compared as written.
MAX_AS_WRITTEN = 100
# Every member of a set is compared with every other, and each part looks through the output.
MAX_ENTRIES = 200

_COMMON = {"kind", "names", "tolerance", "unit", "needs_unit", "needs_name", "optional", "strict"}
_FIELDS = {
    **{kind: {"value"} for kind in ("number", "tuple", "direction", "line", "set", "interval")},
    **{kind: {"value"} for kind in ("matrix", "table", "eigen", "inequality", *SCRIPTS)},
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
    except (ValueError, TypeError, ArithmeticError, TooLarge, RecursionError) as error:
        shown = repr(spec) if isinstance(spec, str) else "entry"
        raise InputError(
            f"Cannot read the answer {shown[:80]}: {error}. docs/answers.md gives the format."
        ) from None


@lru_cache(maxsize=4096)
def _from_json(stored: str) -> Answer:
    spec = json.loads(stored)
    try:
        answer = _read(spec, Answer("", strict=isinstance(spec, dict)), 0)
    except TooLarge:
        if not isinstance(spec, str) or len(spec) > MAX_AS_WRITTEN:
            raise
        return with_word(Answer("word", spec, strict=False))
    if answer.optional:
        raise Unreadable("only a part can be optional")
    return answer


def _read(spec: Any, outer: Answer, depth: int) -> Answer:
    """`outer` holds what an alternative inherits."""
    if depth > MAX_DEPTH:
        raise Unreadable(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(spec, dict):
        from reams.judge.key.entry import checked_fields

        spec = checked_fields(spec)
    else:
        spec = {"value": spec}
    kind = spec.get("kind") or next((k for k in ("parts", "any", "unjudgeable") if k in spec), None)
    if kind not in (None, "plot", *_FIELDS):
        raise Unreadable(f"{kind!r} is not one of the kinds ({', '.join(_FIELDS)}, plot)")
    answer = _common(spec, outer, kind or "")
    if kind == "plot":
        from reams.judge.kinds.plots.matching import check_plot

        check_plot(spec)
        return answer
    if kind is None:
        answer = inferred(replace(answer, text=_text(spec)))
    readings = kinds_in(answer) - {"any", "parts"} if kind is None else {kind}
    known = _COMMON.union(*(_FIELDS[reading] for reading in readings))
    if unknown := set(spec) - known:
        raise Unreadable(f"the kind {answer.kind} has no field {min(unknown)!r}")
    if kind == "unjudgeable":
        return replace(answer, text=str(spec[kind]))
    if kind in ("parts", "any"):
        return _composite(answer, spec.get(kind), depth)
    answer = replace(answer, text=_text(spec))
    if kind == "property":
        return _property(answer, spec)
    return _checked(answer if kind is None else typed(answer))


def _common(spec: dict[str, Any], outer: Answer, kind: str) -> Answer:
    return Answer(
        kind,
        names=spec.get("names", ()) + outer.names,
        tolerance=spec.get("tolerance", outer.tolerance),
        units=spec.get("unit") or outer.units,
        options=spec,
        strict=spec.get("strict", outer.strict),
        **{flag: spec.get(flag, False) for flag in ("needs_unit", "needs_name", "optional")},
    )


def _text(spec: Mapping[str, Any]) -> str:
    value = spec.get("value")
    if value is None or isinstance(value, dict) or not str(value).strip():
        raise Unreadable("it has no value")
    return str(value).strip()


def _composite(answer: Answer, entries: Any, depth: int) -> Answer:
    if not entries:
        raise Unreadable(f"{answer.kind} must be a list with at least one entry")
    shared = Answer("", tolerance=answer.tolerance, strict=answer.strict)
    inherited = answer if answer.kind == "any" else shared
    children = tuple(_read(entry, inherited, depth + 1) for entry in entries)
    if answer.kind == "parts" and all(child.optional for child in children):
        raise Unreadable("every part is optional")
    return replace(answer, children=children)


def _property(answer: Answer, spec: Mapping[str, Any]) -> Answer:
    from reams.judge.kinds.linear import holds

    kinds = {"matrix": "matrix", "vector": "tuple", "number": "number"}
    unknowns = spec.get("unknowns", {})
    conditions = tuple(map(parse, spec.get("conditions", ())))
    examples = [statement.value for statement in read_statements(plain(answer.text))]
    if len(examples) != len(unknowns) or not conditions or not unknowns:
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
    if (
        max(len(answer.children), len(shapes.members(value) or ()) * (answer.kind == "set"))
        > MAX_ENTRIES
    ):
        raise Unreadable(f"it has more than {MAX_ENTRIES} parts or members")
    if answer.kind in ("parts", "any"):
        return replace(answer, children=tuple(map(_checked, answer.children)))
    if answer.kind in FORMULAS:
        usable = len(sample(difference(value), value, options.get("domain"))) >= MIN_POINTS
    elif answer.kind in (*SCRIPTS, "word"):
        usable = bool(answer.spellings or answer.word)
    elif answer.kind == "inequality":
        usable = bool(inequalities(value))
    elif answer.kind in ("decomposition", "eigen"):
        if answer.kind == "decomposition" and not options.get("form"):
            raise Unreadable("form must be lu, qr, diagonal or svd")
        rows = shapes.matrix(value) or ((),)
        usable = all(map(shapes.numbers, rows)) and len(rows[0]) > 1
        usable &= answer.kind != "eigen" or len(rows) == len(rows[0])
    else:
        view = {
            "number": number_of,
            "set": shapes.members,
            "interval": intervals,
            "matrix": shapes.matrix,
        }.get(answer.kind, shapes.vector)(value)
        # An array with no entries would match whatever is not an array.
        is_empty = view == ((),) or (view == () and answer.kind not in ("set", "interval"))
        usable = view is not None and not is_empty
    if not usable:
        raise Unreadable(f"its value is not a usable {answer.kind}; a `domain` or `kind` may help")
    return answer


def check_answer(spec: AnswerSpec) -> None:
    """Raises InputError if the answer cannot be read."""
    read_answer(spec)


def describe(spec: AnswerSpec) -> str:
    """The answer in a line, for a person."""
    return spec if isinstance(spec, str) else show(read_answer(spec))
