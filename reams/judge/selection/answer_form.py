"""What is asked for, without its value, and which printed values have that form."""

from dataclasses import dataclass

from reams.judge.key.answer import FORMULAS
from reams.judge.reading.statement import Statement
from reams.judge.values import shapes
from reams.judge.values.intervals import intervals
from reams.judge.values.tree import RELATIONS, Dict, Node, Seq, Sym, is_call, symbols, walk

_VECTORS = ("tuple", "direction", "line")


@dataclass(frozen=True)
class AnswerForm:
    kind: str
    """A kind of answer, or `unknown` when there is no key."""
    size: int = 0
    """The entries of a tuple or of a set's members, or the rows of a matrix."""
    names: tuple[str, ...] = ()
    variables: frozenset[str] = frozenset()
    strict: bool = True
    """Of a string, only the conclusion is judged, so one reply cannot guess once for each kind."""

    @property
    def is_scalar(self) -> bool:
        return self.kind == "number" or self.kind in FORMULAS


def fits(form: AnswerForm, value: Node) -> bool:
    match form.kind:
        case "number":
            return shapes.constant(value) is not None
        case "equation":
            return shapes.scalar(value) is not None or is_call(shapes.unwrap(value), "=")
        case kind if kind in FORMULAS:
            return shapes.scalar(value) is not None and bool(symbols(value))
        case kind if kind in _VECTORS:
            sizes = {len(view(value) or ()) for view in (shapes.vector, shapes.coefficients)}
            return form.size in sizes or _is_in_basis(value)
        case "matrix":
            return len((shapes.matrix(value) or ((),))[0]) > 1
        case "set":
            found = shapes.members(value) if isinstance(value, Seq | Dict) else None
            sizes = {len(shapes.vector(member) or ()) for member in found or ()}
            return found is not None and sizes <= {form.size}
        case "inequality":
            return is_call(shapes.unwrap(value), *RELATIONS)
        case "interval":
            return intervals(value) is not None
    return True


def _is_in_basis(value: Node) -> bool:
    """`3i - 7j`."""
    used = {part.name for part in walk(value) if isinstance(part, Sym)}
    return is_call(value, "+") and len(used & set("ijk")) > 1


def may_hold(form: AnswerForm, statement: Statement) -> bool:
    """Whether a statement can be the answer, or one entry of it."""
    value, left = statement.value, statement.left
    if form.kind == "equation":
        mentioned = symbols(value) | (symbols(left) if left is not None else set())
        return fits(form, value) and bool(mentioned & form.variables)
    is_entry = form.kind in (*_VECTORS, "set") and shapes.scalar(value) is not None
    return is_entry or fits(form, value)
