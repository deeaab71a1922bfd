"""Chooses the final answer among an output's statements.

It is given a Question: the kind, size and names of what is asked. The key's value is not among
them, so a right value that is not the output's conclusion earns nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from reams.judge.kinds.formulas import same_function
from reams.judge.reading.labels import ends_with_preposition, explained, stem, terms
from reams.judge.reading.statement import Statement
from reams.judge.reading.vocabulary import words
from reams.judge.selection.answer_form import AnswerForm, fits, may_hold
from reams.judge.selection.conclusions import CONCLUDING, FINAL, conclusions, is_marked
from reams.judge.values import shapes
from reams.judge.values.precision import decimals, is_rounding_of, is_unfinished, sharpness
from reams.judge.values.tree import Node, Num, Seq, Sym, Verbatim, call, is_call, symbols, walk

# No value is spread over more statements than this.
MAX_RUN = 60

_CANDIDATE = words("solution root candidate possible")
_STEPS = words("step iteration")
_JOINERS = words("and or")


@dataclass(frozen=True)
class Choice:
    value: Node
    statements: tuple[Statement, ...]
    """Those that make up the value, in order."""
    finer: Node | None = None
    """The same number, where the output also gives it exactly or with more digits."""

    @property
    def text(self) -> str:
        last = self.statements[-1]
        if is_call(self.value, "=") and last.label.endswith("="):
            return f"{last.label.rpartition(':')[2].strip()} {last.text}"
        return ", ".join(dict.fromkeys(statement.text for statement in self.statements))


def choose(form: AnswerForm, statements: Sequence[Statement]) -> Choice | None:
    """The last value, unless an earlier one has the better claim by its label or its form."""
    pool = _from_mark(form, conclusions(statements, form.names))
    if not pool:
        return None
    last = max((i for i, s in enumerate(pool) if not s.aside), default=len(pool) - 1)
    best = _gather(form, pool, last)
    for index in reversed(range(max(0, len(pool) - 5 * MAX_RUN), len(pool))):
        statement = pool[index]
        is_taken = any(statement is s for s in best.statements)
        if (is_taken and not statement.listed) or not may_hold(form, statement):
            continue
        if _has_form(form, best) and not explained(form.names, _label(statement)):
            continue
        other = _gather(form, pool, index)
        if _has_form(form, other) and _displaces(form, other, best):
            best = other
    return _with_finer(best, statements) if form.kind == "number" else best


def passed_over(form: AnswerForm, choice: Choice, statements: Sequence[Statement]) -> int:
    """How many other values were offered for the same thing. Working has labels of its own."""
    last = choice.statements[-1]
    offered = {
        s.value
        for s in conclusions(statements, form.names)
        if not s.aside and may_hold(form, s) and _is_offered_like(s, last)
    }
    offered -= {s.value for s in choice.statements}
    return sum(not _is_restated(value, last.value) for value in offered)


def _is_offered_like(other: Statement, chosen: Statement) -> bool:
    if is_marked(other):
        return True
    is_alike = _subject(other) == _subject(chosen) and other.left == chosen.left
    return is_alike and not _STEPS.intersection(_subject(chosen))


def _is_restated(a: Node, b: Node) -> bool:
    if a == b and shapes.scalar(a) is not None:
        return True
    x, y = shapes.constant(a), shapes.constant(b)
    if x is not None and y is not None:
        return is_rounding_of(x, y) or is_rounding_of(y, x)
    x, y = shapes.scalar(a), shapes.scalar(b)
    return x is not None and y is not None and same_function(x, y)


def _from_mark(form: AnswerForm, pool: list[Statement]) -> list[Statement]:
    """What is called the answer is the answer, whatever follows it."""
    marked = [s for s in pool if is_marked(s) and may_hold(form, s) and not s.boxed]
    if marked and (form.is_scalar or fits(form, marked[-1].value)):
        return [s for s in pool if s.is_beside(marked[-1])]
    return pool


def _has_form(form: AnswerForm, choice: Choice) -> bool:
    if form.kind in ("set", "equation"):
        return may_hold(form, choice.statements[-1])
    return fits(form, choice.value)


def _label(statement: Statement) -> str:
    unit = "percent" if is_call(statement.value, "%") else statement.unit
    is_object = statement.aside and ends_with_preposition(statement.label)
    return f"{'' if is_object else statement.label} {unit if len(unit) > 2 else ''}"


def _displaces(form: AnswerForm, other: Choice, best: Choice) -> bool:
    """Whether a statement that is not the last is the answer all the same."""
    labels = [_label(choice.statements[0]) for choice in (other, best)]
    if best.statements[-1].listed and form.is_scalar:
        labels[1] = best.statements[-1].label
    named, current = (explained(form.names, label) for label in labels)
    own, theirs = ({term.lower() for term in stem(label)} for label in labels)
    candidate, last = other.statements[-1], best.statements[-1]
    if candidate.aside:
        # In `7 of the 9 orders`, the noun is the first number's too.
        is_whole = candidate.label.endswith(("of", "of the")) and not last.unit and not theirs
        has_claim = (bool(named) and not is_whole) or not _has_form(form, best)
        return candidate.is_beside(last) and not current and has_claim
    if not _has_form(form, best):
        if isinstance(last.value, Verbatim) and not last.listed:
            return False
        if not form.is_scalar:
            return not theirs & FINAL
        # A list or a formula after a number is its working only if the labels say so.
        is_concluding = bool(theirs & (CONCLUDING - {"number"})) and not last.listed
        return named > current if current else not is_concluding and bool(theirs or named)
    # `mean` may overrule a later `variance`; `mean of the first half` may not.
    is_plain = candidate.is_beside(last) or len(own - named - theirs - CONCLUDING) < len(named)
    says_more = named > current and theirs & CONCLUDING <= own
    return bool(theirs) and is_plain and says_more


def _gather(form: AnswerForm, pool: Sequence[Statement], index: int) -> Choice:
    """The value that ends at a statement. It may have been printed over several."""
    last = pool[index]
    before = [s for s in pool[max(0, index - MAX_RUN) : index + 1] if s.aside == last.aside]
    run = [last]
    match form.kind:
        case "tuple" | "direction" | "line" | "matrix" if not fits(form, last.value):
            pieces = before[-form.size :]
            joined = Seq("[]", tuple(s.value for s in _in_order(pieces)))
            if len(pieces) == form.size and fits(form, joined):
                return Choice(joined, tuple(pieces))
        case "set" if shapes.scalar(last.value):
            run = _members(before)
        case "equation" if last.left is not None and not isinstance(last.left, Verbatim):
            equation = call("=", last.left, last.value)
            if form.variables & symbols(last.left) or is_call(last.left, *form.variables):
                return Choice(equation, (last,))
        case "series" if last.left is not None and any(map(_is_endless, walk(last.left))):
            return Choice(last.left, (last,))  # The series, and then its sum.
        case _ if form.is_scalar or form.kind == "unknown":
            run = _rivals(form, pool, index)
            if symbols(last.value) and all(_is_restated(s.value, last.value) for s in run):
                run = [last]
    value = Seq("", tuple(s.value for s in run)) if len(run) > 1 else last.value
    return Choice(_collapsed(value) if form.kind == "number" else value, tuple(run))


def _is_endless(node: Node) -> bool:
    return node == Sym("...") or is_call(node, "Sum")


def _in_order(entries: Sequence[Statement]) -> Sequence[Statement]:
    """Unknowns go by their names, whatever order a solver printed them in."""
    names = [s.left.name for s in entries if isinstance(s.left, Sym) and len(s.left.name) <= 2]
    if len(set(names)) < len(entries) or entries[-1].ordered:
        return entries
    order = [name.replace("w", "~") if "x" in names else name for name in names]
    return [entries[i] for i in sorted(range(len(entries)), key=order.__getitem__)]


def _subject(statement: Statement) -> tuple[str, ...]:
    return tuple(term for term in stem(statement.label) if term not in _JOINERS)


def _members(before: Sequence[Statement]) -> list[Statement]:
    """The scalars at the end that share a label, or follow one."""
    run = [before[-1]]
    for statement in reversed(before[:-1]):
        shared = _subject(run[0])
        if shapes.scalar(statement.value) is None:
            break
        if shared and _subject(statement)[-1:] != shared[-1:]:
            if any(s.line == statement.line for s in run) and len(run) < len(before):
                continue  # Each line has the same preamble, such as its first guess.
            break
        run.insert(0, statement)
    return run


def _rivals(form: AnswerForm, pool: Sequence[Statement], index: int) -> list[Statement]:
    """A statement, with those that offer other values for the same thing."""
    last = pool[index]
    if last.listed and not explained((*form.names, *CONCLUDING), last.label):
        siblings = [s for s in pool if s.listed and s.is_beside(last) and s.text == last.text]
        return [s for s in siblings if fits(form, s.value)] or [last]
    run = [last]
    for statement in reversed(pool[max(0, index - MAX_RUN) : index]):
        if statement.aside or not fits(form, statement.value):
            break
        is_in_same_box = statement.boxed and (statement.line, statement.box) == (
            last.line,
            last.box,
        )
        is_unnamed = not explained((*form.names, *CONCLUDING), last.label)
        if not (is_in_same_box and is_unnamed) and not _is_rival(statement, run[0]):
            break
        run.insert(0, statement)
    return run


def _is_rival(earlier: Statement, later: Statement) -> bool:
    subject = _subject(later)
    is_unknown = len(subject) == 1 and len(subject[0]) == 1 and earlier.left == later.left
    if earlier.is_beside(later):
        is_hedged = "or" in terms(later.label)[:1] or (later.boxed and not subject)
        return is_hedged or is_unknown
    if symbols(later.value) or _is_settling(earlier.value, later.value):
        return False
    is_repeated = _subject(earlier) == subject
    return is_repeated and (is_unknown or bool(_CANDIDATE.intersection(subject)))


def _is_settling(earlier: Node, later: Node) -> bool:
    """Two steps of an iteration that converges."""
    values = shapes.numbers((earlier, later))
    return values is not None and abs(values[0] - values[1]) <= 1e-3 * abs(values[1])


def _collapsed(value: Node) -> Node:
    """`1/3 0.3333` or `7/16, 43.75%` gives one number twice, and `3 1/2` is a mixed number."""
    is_loose = isinstance(value, Seq) and value.brackets in ("", "()")
    entries = shapes.vector(value) if is_loose else None
    if not entries or len(entries) > 4:
        return value
    match entries:
        case Num(whole, None), Num(part, None) if whole.denominator == 1 and 0 < part < 1 <= whole:
            return Num(whole + part)
    finest = max(entries, key=sharpness)
    return finest if all(is_rounding_of(entry, finest) for entry in entries) else value


def _with_finer(choice: Choice, statements: Sequence[Statement]) -> Choice:
    """`1/3 = 0.33` and `0.33 (1/3)` say no less than `1/3` does."""
    last, value = choice.statements[-1], shapes.constant(choice.value)
    if last.scaled is not None and len(choice.statements) == 1:
        return replace(choice, finer=last.scaled)
    if value is None or not (decimals(value) or is_unfinished(value)):
        return choice
    near = [s.value for s in statements if last.line - 1 <= s.line <= last.line][-10:]
    found = [shapes.constant(other) for other in (last.left, *near) if other is not None]
    same = [n for n in found if n and not is_unfinished(n) and is_rounding_of(value, n)]
    return replace(choice, finer=max(same, key=sharpness, default=None))
