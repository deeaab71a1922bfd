"""The values that the judge reads from text. They are data: nothing here is ever run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction


class Unreadable(ValueError):
    """The text is not mathematics that the judge knows."""


class TooLarge(Exception):
    """Reading or comparing would pass a limit on size. No limit depends on the clock."""


@dataclass(frozen=True, slots=True)
class Num:
    value: Fraction
    place: int | None = None
    """The power of ten of a decimal's last printed digit; None for an integer or a fraction."""
    rounded: bool = field(default=False, compare=False)
    """In a key: it stands for any number that rounds to it."""

    @property
    def digits(self) -> int:
        """How many significant digits a decimal shows."""
        return len(str(int(abs(self.value) / Fraction(10) ** (self.place or 0))))


@dataclass(frozen=True, slots=True)
class Sym:
    name: str


@dataclass(frozen=True, slots=True)
class Verbatim:
    """A quoted string, or something that stands where a value should and is none."""

    text: str


@dataclass(frozen=True, slots=True)
class Apply:
    """A function or an operator. Sums and products are flat, so long ones stay shallow."""

    name: str
    args: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Seq:
    brackets: str
    """Such as "()", "{}" or "(]"; empty for values that merely stand side by side."""
    items: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Dict:
    keys: tuple["Node", ...]
    items: tuple["Node", ...]


Node = Num | Sym | Verbatim | Apply | Seq | Dict

RELATIONS = frozenset({"=", "!=", "<", "<=", ">", ">=", "And", "Or"})
CONSTANTS = frozenset({"pi", "E", "e", "I", "i", "j", "oo", "zoo", "nan", "True", "False"})


def call(name: str, *args: Node) -> Apply:
    return Apply(name, args)


def negative(node: Node) -> Node:
    match node:
        case Num(value, place):
            return Num(-value, place)
        case Apply("%", (size,)):
            return call("%", negative(size))
    return call("neg", node)


def is_call(node: Node, *names: str) -> bool:
    return isinstance(node, Apply) and node.name in names


def walk(node: Node) -> Iterator[Node]:
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, Apply):
            stack.extend(node.args)
        elif isinstance(node, Seq | Dict):
            stack.extend(node.items)


def rewritten(node: Node, change: Callable[[Node], Node]) -> Node:
    """With each node changed, from the leaves up."""
    match node:
        case Apply(name, args):
            node = Apply(name, tuple(rewritten(arg, change) for arg in args))
        case Seq(brackets, items):
            node = Seq(brackets, tuple(rewritten(item, change) for item in items))
    return change(node)


def size(node: Node) -> int:
    return sum(1 for _ in walk(node))


def symbols(node: Node) -> set[str]:
    """The free symbols: neither constants nor the index of a sum."""
    names, bound = set(), set(CONSTANTS)
    for part in walk(node):
        match part:
            case Sym(name):
                names.add(name)
            case Apply("Sum", (_, Seq(_, (Sym(index), _, _)))):
                bound.add(index)
    return names - bound
