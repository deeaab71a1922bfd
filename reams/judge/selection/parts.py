"""Shares an output's statements among the parts of an answer, by their names or their order."""

from collections.abc import Sequence
from dataclasses import replace

from reams.judge.key.answer import Answer
from reams.judge.reading.labels import Score, best_score
from reams.judge.reading.statement import Statement
from reams.judge.selection import multiline
from reams.judge.selection.answer_form import AnswerForm, fits, may_hold
from reams.judge.selection.conclusions import conclusions
from reams.judge.selection.final import choose
from reams.judge.values import shapes
from reams.judge.values.tree import Node, Seq, Verbatim, symbols


def form_of(answer: Answer) -> AnswerForm:
    """All that selection may know of an answer."""
    value = answer.value
    if answer.kind == "set":
        value = (shapes.members(value) or (Verbatim(""),))[0]
    entries = shapes.matrix(value) if answer.kind == "matrix" else shapes.vector(value)
    variables = frozenset(symbols(answer.value)) | {"x", "y", "z"}
    return AnswerForm(answer.kind, len(entries or ()), answer.names, variables, answer.strict)


def _variants(part: Answer) -> list[Answer]:
    """The kinds of printed value that a part can be. Words and plots are not values."""
    if part.kind in ("any", "parts", "property"):
        return [each for child in part.children for each in _variants(child)]
    return [] if part.kind in ("word", "plot", "unjudgeable") else [part]


def takes_values(part: Answer) -> bool:
    return bool(_variants(part))


def share(
    parts: Sequence[Answer], statements: Sequence[Statement], from_start: bool = False
) -> list[list[Statement]]:
    """Each part's statements. Unnamed ones go by order: the last ones, unless `from_start`."""
    names = tuple(name for part in parts for each in _variants(part) for name in each.names)
    pool = conclusions(statements, names)
    required = [i for i, part in enumerate(parts) if not part.optional and takes_values(part)]
    owners = _owners(parts, pool)
    shares = [
        [s for s, owner in zip(pool, owners, strict=True) if owner == i] for i in range(len(parts))
    ]
    free = [s for s, owner in zip(pool, owners, strict=True) if owner is None]
    if len(required) == 1 and not from_start:
        only = required[0]
        shares[only] = [s for s, owner in zip(pool, owners, strict=True) if owner in (None, only)]
        return shares
    missing = [i for i in required if not shares[i] and not parts[i].needs_name]
    everything = [i for i, part in enumerate(parts) if takes_values(part)]
    is_one_each = len(free) == len(pool) == len(everything)
    if is_one_each and all(_fits(parts[i], s.value) for i, s in zip(everything, pool, strict=True)):
        missing = [i for i in everything if not parts[i].needs_name]
    for statement in reversed(free):
        # One tuple may give all the parts. As the last word, it overrules what was named before.
        groups = (everything, required, missing) if missing or statement is pool[-1] else ()
        for group in groups:
            if len(group) > 1 and (entries := _split(statement, [parts[i] for i in group])):
                for index, entry in zip(group, entries, strict=True):
                    shares[index] = [entry]
                return shares
        if any(_may_hold(parts[i], statement) for i in missing):
            break
    for index in missing if from_start else reversed(missing):
        shares[index] = _take(parts[index], free, from_start)
        free = [s for s in free if not any(s is taken for taken in shares[index])]
    return shares


def _owners(parts: Sequence[Answer], pool: Sequence[Statement]) -> list[int | None]:
    """For each statement, the part that its label names best, or else its context."""
    owners: list[int | None] = []
    for position, statement in enumerate(pool):
        able = [i for i, part in enumerate(parts) if _may_hold(part, statement)]
        owner = None
        if position and owners[-1] is not None and pool[position - 1].is_beside(statement):
            # In `centre (1, 0) and radius = 2`, the first name is spent.
            owner = _named(parts, able, statement.label.partition(pool[position - 1].text)[2])
        if owner is None:
            owner = _named(parts, able, statement.label)
        if owner is None and _named(parts, range(len(parts)), statement.label) is None:
            asked = [i for i in able if not parts[i].optional]
            asked = [i for i in asked if not statement.aside or parts[i].kind == "eigen"]
            owner = _named(parts, asked, statement.context)
        if owner is None and statement.unit:
            by_unit = [i for i in able if statement.unit in parts[i].units]
            owner = by_unit[0] if len(by_unit) == 1 else None
        previous = owners[-1] if owners else None
        if (
            owner is None
            and previous in able
            and _continues(parts[previous], statement, pool[position - 1])
        ):
            owner = previous
        owners.append(owner)
    return owners


def _continues(part: Answer, statement: Statement, previous: Statement) -> bool:
    """Whether an unnamed statement goes on with the part that was named before it."""
    if part.kind in ("eigen", "parts"):
        return True
    form = form_of(part)
    is_piece = not fits(form, statement.value) and not fits(form, previous.value)
    return is_piece and not statement.label and part.kind != "any"


def _named(parts: Sequence[Answer], among: Sequence[int], label: str) -> int | None:
    scores: list[tuple[Score, int]] = []
    for index in among if label else ():
        names = [*parts[index].names, *(n for each in _variants(parts[index]) for n in each.names)]
        if score := best_score(names, label):
            scores.append((score, index))
    return max(scores, key=lambda scored: scored[0])[1] if scores else None


def _may_hold(part: Answer, statement: Statement) -> bool:
    for each in _variants(part):
        is_row = each.kind == "matrix" and len(shapes.vector(statement.value) or ()) > 1
        if is_row or may_hold(form_of(each), statement):
            return True
    return False


def _split(statement: Statement, parts: Sequence[Answer]) -> list[Statement] | None:
    entries = shapes.items(shapes.unwrap(statement.value)) or ()
    if len(entries) != len(parts) or not all(map(_fits, parts, entries)):
        return None
    return [replace(statement, value=entry, left=None, listed=False) for entry in entries]


def _fits(part: Answer, value: Node) -> bool:
    if part.kind == "eigen":
        pairs = multiline.eigenpairs([Statement(value, "")], part.value)
        return pairs is not None and isinstance(pairs.value, Seq) and len(pairs.value.items) > 1
    return any(fits(form_of(each), value) for each in _variants(part))


def _take(part: Answer, free: list[Statement], from_start: bool) -> list[Statement]:
    usable = [s for s in free if _may_hold(part, s)]
    usable = [s for s in usable if not s.aside] or usable
    if part.kind == "eigen":
        choice = multiline.eigenpairs(usable, part.value)
        return list(choice.statements) if choice else []
    if from_start:
        whole = [s for s in usable if _fits(part, s.value)]
        return whole[:1] or usable[: form_of(part).size]
    if part.kind in ("any", "parts", "property", "table"):
        return usable if part.kind != "any" else usable[-1:]
    if usable and _fits(part, usable[-1].value):
        return usable[-1:]
    choice = choose(form_of(part), usable)
    return list(choice.statements) if choice else []
