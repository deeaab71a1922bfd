"""Chooses the final answer among an output's statements.

It is given an AnswerForm: the kind, size and names of what is asked. The key's value is not among
them, so a right value that is not the output's conclusion earns nothing.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from reams.judge.kinds.formulas import same_function
from reams.judge.reading.labels import ends_with_preposition, explained, stem, terms
from reams.judge.reading.question import givens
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
_ASSERTS = re.compile(r"(?:[:=]|\bis|\bare)$")


@dataclass(frozen=True)
class Choice:
    value: Node
    statements: tuple[Statement, ...]
    """Those that make up the value, in order."""
    finer: Node | None = None
    """The same number, where the output also gives it exactly or with more digits."""
    rule: str = ""
    """Why it was preferred to the output's other values."""

    @property
    def text(self) -> str:
        last = self.statements[-1]
        if is_call(self.value, "=") and last.label.endswith("="):
            return f"{last.label.rpartition(':')[2].strip()} {last.text}"
        return ", ".join(dict.fromkeys(statement.text for statement in self.statements))


def choose(form: AnswerForm, statements: Sequence[Statement], question: str = "") -> Choice | None:
    """The last box, else what is called the answer, else the last value, unless it is overruled."""
    pool = conclusions(statements, form.names)
    if not pool:
        return None
    marked = _marked(form, pool)
    rule = (
        "it is boxed" if pool[-1].boxed else "it is called the answer" if marked else "it is last"
    )
    pool = marked or pool
    last = max((i for i, s in enumerate(pool) if not s.aside), default=len(pool) - 1)
    best = replace(_gather(form, pool, last), rule=rule)
    for index in reversed(range(max(0, len(pool) - 5 * MAX_RUN), len(pool))):
        statement = pool[index]
        is_taken = any(statement is s for s in best.statements)
        if (is_taken and not statement.listed) or not may_hold(form, statement):
            continue
        is_named = explained(form.names, _label(statement))
        if _has_form(form, best) and not is_named and not statement.is_beside(best.statements[-1]):
            continue
        other = _gather(form, pool, index)
        if _has_form(form, other):
            contest = _Contest(form, other, best, pool, question)
            overruling = (name for name, holds in _OVERRULING.items() if holds(contest))
            best = replace(other, rule=rule) if (rule := next(overruling, "")) else best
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


def _marked(form: AnswerForm, pool: list[Statement]) -> list[Statement]:
    """What is called the answer is the answer, whatever follows it."""
    marked = [s for s in pool if is_marked(s) and may_hold(form, s) and not s.boxed]
    if marked and (form.is_scalar or fits(form, marked[-1].value)):
        return [s for s in pool if s.is_beside(marked[-1])]
    return []


def _has_form(form: AnswerForm, choice: Choice) -> bool:
    if form.kind in ("set", "equation"):
        return may_hold(form, choice.statements[-1])
    return fits(form, choice.value)


def _label(statement: Statement) -> str:
    unit = "percent" if is_call(statement.value, "%") else statement.unit
    is_object = statement.aside and ends_with_preposition(statement.label)
    return f"{'' if is_object else statement.label} {unit if len(unit) > 2 else ''}"


class _Contest:
    """An earlier value of the right form, against the one that stands so far."""

    def __init__(
        self, form: AnswerForm, other: Choice, best: Choice, pool: list[Statement], question: str
    ) -> None:
        self.form, self.pool, self.question = form, pool, question
        self.other, self.best = other.statements[-1], best.statements[-1]
        self.best_has_form = _has_form(form, best)
        labels = [_label(choice.statements[0]) for choice in (other, best)]
        if self.best.listed and form.is_scalar:
            labels[1] = self.best.label
        self.other_names, self.best_names = (explained(form.names, label) for label in labels)
        self.other_terms, self.best_terms = ({t.lower() for t in stem(label)} for label in labels)

    def is_named_in_passing(self) -> bool:
        """`The maximum is 9 at x = 3`, where x is asked for. In `7 of the 9 orders`, 9 is not."""
        if not self.other.aside or not self.other.is_beside(self.best) or self.best_names:
            return False
        is_whole = self.other.label.endswith(("of", "of the"))
        is_whole &= not self.best.unit and not self.best_terms
        return (bool(self.other_names) and not is_whole) or not self.best_has_form

    def is_named_better(self) -> bool:
        """`mean` overrules a later `variance`, and `mean of the first half` does not."""
        extra = self.other_terms - self.other_names - self.best_terms - CONCLUDING
        is_plain = self.other.is_beside(self.best) or len(extra) < len(self.other_names)
        says_more = self.other_names > self.best_names
        says_more &= self.best_terms & CONCLUDING <= self.other_terms
        is_rival = self.best_has_form and bool(self.best_terms) and not self.other.aside
        return is_rival and is_plain and says_more

    def alone_has_form(self) -> bool:
        """A matrix overrules its determinant. A number needs the labels on its side too."""
        is_unread = isinstance(self.best.value, Verbatim) and not self.best.listed
        if self.best_has_form or self.other.aside or is_unread or not self.form.strict:
            return False
        if not self.form.is_scalar:
            return not self.best_terms & FINAL
        if self.best_names:
            return self.other_names > self.best_names
        is_concluding = self.best_terms & (CONCLUDING - {"number"}) and not self.best.listed
        return not is_concluding and bool(self.best_terms or self.other_names)

    def is_result_beside_a_given(self) -> bool:
        """`The 5 people brought 14 records`, where the question or the working began with 5."""
        other, best = self.other, self.best
        is_asserted = best.boxed or best.left is not None or _ASSERTS.search(best.label)
        if self.form.kind != "number" or is_asserted or not other.is_beside(best):
            return False
        working = [s for s in self.pool if (s.line, s.sentence) < (best.line, best.sentence)]
        results = [s.value for s in working if s.left is not None]
        given = givens(self.question)
        is_result = best.value in (results[-1:] if best.value in given or not given else results)
        if is_result or self.best_names:
            return False
        if other.value in results[-1:]:
            return best.value in given or any(best.value == s.value for s in working)
        return best.value in given and other.value not in given


# An earlier value overrules by the first of these that holds.
_OVERRULING: dict[str, Callable[[_Contest], bool]] = {
    "its sentence names it": _Contest.is_named_in_passing,
    "its label names the answer": _Contest.is_named_better,
    "it is the last of the form that is asked for": _Contest.alone_has_form,
    "it is a result, and the value beside it a given": _Contest.is_result_beside_a_given,
}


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
        case "set" if last.boxed and sum(s.is_beside(last) for s in before) > 1:
            run = [s for s in before if s.is_beside(last)]
            lists = (
                v.items if isinstance(v, Seq) and not v.brackets else (v,)
                for v in (s.value for s in run)
            )
            return Choice(Seq("", tuple(chain.from_iterable(lists))), tuple(run))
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
    """Unknowns such as x, y, z or a1, a2 go by their names, in whatever order they were printed."""
    names = [s.left.name for s in entries if isinstance(s.left, Sym) and len(s.left.name) <= 2]
    letters = {name[0].lower() for name in names}
    has_order = len(letters) == 1 or letters <= set("xyz") or letters <= set("abcd")
    if len(set(names)) < len(entries) or entries[-1].ordered or not has_order:
        return entries
    return [entries[i] for i in sorted(range(len(entries)), key=names.__getitem__)]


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
