"""A value that an output gives, with the words that label it."""

from dataclasses import dataclass, replace

from reams.judge.reading.parser import parse
from reams.judge.reading.vocabulary import is_symbol
from reams.judge.values.tree import Apply, Dict, Node, Num, Seq, Sym, Unreadable, Verbatim


@dataclass(frozen=True, slots=True)
class Statement:
    value: Node
    text: str
    """The value as it was printed."""
    label: str = ""
    context: str = ""
    """The heading above it, and all that stands before it on its line."""
    unit: str = ""
    """The word after the value."""
    left: Node | None = None
    """What an equals sign joined it to."""
    line: int = 0
    sentence: int = 0
    aside: bool = False
    """It only qualifies another value, as `x = 3` does in `the maximum is 9 at x = 3`."""
    box: int = 0
    """Which of its line's boxes holds it, from 1; 0 if none does."""
    scaled: Node | None = None
    """A boxed value with the `%` or `million` that follows the box."""
    listed: bool = False
    """It is one entry of a dict, or one unknown of several that were solved for at once."""
    ordered: bool = False
    """It is an entry of a named tuple, `(w, h) = (4, 7)`, whose order is the writer's."""

    @property
    def boxed(self) -> bool:
        return self.box > 0

    def is_beside(self, other: "Statement") -> bool:
        return (self.line, self.sentence) == (other.line, other.sentence)


def entries(statement: Statement) -> list[Statement]:
    """A dict, a list of equations or `(x, y) = (1, 2)` makes a statement for each name."""
    value = statement.value
    while isinstance(value, Seq) and len(value.items) == 1:
        value = value.items[0]
    if isinstance(value, Apply) and value.name == "=":
        pairs = [(value.args[0], value.args[1])]
    elif not (pairs := _pairs(statement.left, value)):
        return [statement]
    if len(pairs) == 1:
        [(key, item)] = pairs
        label = f"{statement.label} {_name(key)}".strip()
        return entries(replace(statement, value=_unquoted(item), left=key, label=label))
    shared = replace(statement, context=f"{statement.context} {statement.label}", listed=True)
    shared = replace(shared, ordered=isinstance(statement.left, Seq))
    named = [
        replace(shared, value=_unquoted(item), left=key, label=_name(key), unit="")
        for key, item in pairs
    ]
    return [inner for entry in named for inner in entries(entry)]


def _pairs(left: Node | None, value: Node) -> list[tuple[Node, Node]]:
    pairs: list[tuple[Node, Node]] = []
    match left, value:
        case _, Dict(keys, items) if not all(isinstance(key, Num) for key in keys):
            pairs = list(zip(keys, items, strict=True))
        case Seq(_, names), Seq(_, items) if len(names) == len(items):
            pairs = list(zip(names, items, strict=True))
        case _, Seq(_, items):
            equations = [item for item in items if isinstance(item, Apply) and item.name == "="]
            if len(equations) == len(items):
                pairs = [(equation.args[0], equation.args[1]) for equation in equations]
    return pairs if all(_name(key) for key, _ in pairs) else []


def _name(key: Node) -> str:
    match key:
        case Sym(name) | Verbatim(name):
            return name
        case Apply("letters", letters):
            return "".join(map(_name, letters))
        case Apply(name, (Sym(variable),)) if is_symbol(name):
            return f"{name}({variable})"
    return ""


def _unquoted(value: Node) -> Node:
    """`'x = -3'` in a dict is the equation that it spells."""
    if isinstance(value, Verbatim) and any(character.isdigit() for character in value.text):
        try:
            return parse(value.text)
        except Unreadable:
            pass
    return value
