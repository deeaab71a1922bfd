"""Views of a printed value as a scalar, a vector, a matrix or a set; None if it is not one."""

import re
from fractions import Fraction

from reams.judge.values.evaluate import Number, number_of
from reams.judge.values.tree import (
    RELATIONS,
    Apply,
    Dict,
    Node,
    Num,
    Seq,
    Sym,
    is_call,
    negative,
    symbols,
)

# The second number of `quad`'s pair is an error bound only if it is this small a part of the first.
MAX_ERROR_BOUND = Fraction(1, 100_000)

_ONE = Num(Fraction(1))


def is_boolean(node: Node) -> bool:
    return isinstance(node, Sym) and node.name in ("True", "False")


def unwrap(node: Node) -> Node:
    """The value inside what libraries return around it."""
    while True:
        match node:
            case Seq(_, (only,)) | Apply("=", (Sym() | Apply(_, (Sym(),)), only)):
                node = only
            case Dict((key,), (only,)) if not isinstance(key, Num):
                node = only
            case Seq("()" | "", (value, _, condition)) if _is_condition(condition):
                node = value  # A Laplace transform, its abscissa, and where it converges.
            case Seq("()" | "", (Num() as value, Num() as error)) if _is_error_bound(value, error):
                node = value
            case Seq("()" | "", (Seq(_, (Seq(), *_)) as value, Seq("()", pivots))) if all(
                isinstance(pivot, Num) and pivot.place is None for pivot in pivots
            ):
                node = value  # An echelon form and its pivot columns.
            case Seq("()", (Seq("[]") as value, Seq("[]"), Num(_, None), Seq("[]"))):
                node = value  # A least-squares solution, its residuals, rank and singular values.
            case _:
                return node


def _is_condition(node: Node) -> bool:
    return node == Sym("True") or (is_call(node, *RELATIONS) and not is_call(node, "="))


def _is_error_bound(value: Num, error: Num) -> bool:
    both_floats = value.place is not None and error.place is not None
    is_exact_zero = error.value == 0 and value.value != 0
    small = 0 <= error.value <= max(abs(value.value), Fraction(1)) * MAX_ERROR_BOUND
    return both_floats and small and not is_exact_zero


def scalar(node: Node) -> Node | None:
    node = unwrap(node)
    is_plain = isinstance(node, Num | Sym | Apply) and not is_boolean(node)
    return (
        node
        if is_plain and not is_call(node, *RELATIONS, "Interval", "Union", "Complement")
        else None
    )


def constant(node: Node) -> Node | None:
    value = scalar(node)
    return value if value is not None and not symbols(value) else None


def items(node: Node) -> tuple[Node, ...] | None:
    """The entries of any container, inside any wrapping. A dict gives them in its keys' order."""
    while isinstance(node, Seq) and len(node.items) == 1 and isinstance(node.items[0], Seq | Dict):
        node = node.items[0]
    if isinstance(node, Dict) and all(isinstance(key, Num) for key in node.keys):
        order = [key.value for key in node.keys if isinstance(key, Num)]
        return tuple(node.items[i] for i in sorted(range(len(order)), key=order.__getitem__))
    return node.items if isinstance(node, Seq | Dict) else None


def vector(node: Node) -> tuple[Node, ...] | None:
    """A list, a row or a column."""
    inner = unwrap(node)
    entries = items(inner if isinstance(inner, Seq) else node)
    values = [scalar(entry) for entry in entries or ()]
    found = tuple(value for value in values if value is not None)
    return found if entries is not None and len(found) == len(values) else None


def coefficients(node: Node) -> tuple[Node, ...] | None:
    """The numbers of a linear combination of vectors, named or written out.

    `3*v1 - 2*v2` and `3*(1, 0) - 2*(0, 1)` give 3 and -2. The parser has spelled out the latter's
    entries, so each shows the same factors.
    """
    entries = vector(node) or (node,)
    found = {tuple(_factor(term)[0] for term in _terms(entry)) for entry in entries}
    if entries == (node,):
        names = [_factor(term)[1] for term in _terms(node)]
        letters = {re.sub(r"(?<=\D)\d$", "", n.name) if isinstance(n, Sym) else "" for n in names}
        wanted = [Sym(f"{min(letters)}{index + 1}") for index in range(len(names))]
        if names != wanted:
            return None
    shared = found.pop() if len(found) == 1 else ()
    is_scaled = any(number != _ONE for number in shared) or entries == (node,)
    return shared if len(shared) > 1 and is_scaled else None


def _terms(node: Node) -> tuple[Node, ...]:
    return node.args if isinstance(node, Apply) and node.name == "+" else (node,)


def _factor(term: Node) -> tuple[Node, Node]:
    """A term's number, and what that multiplies."""
    match term:
        case Apply("neg", (inner,)):
            number, rest = _factor(inner)
            return negative(number), rest
        case Apply("*", (Num() as number, rest)):
            return number, rest
    return _ONE, term


def matrix(node: Node) -> tuple[tuple[Node, ...], ...] | None:
    rows = [vector(row) for row in items(unwrap(node)) or ()]
    full = tuple(row for row in rows if row)
    is_even = len(full) == len(rows) and len({len(row) for row in full}) == 1
    return full if is_even else None


def members(node: Node) -> tuple[Node, ...] | None:
    """A set's members. SymPy gives roots and eigenvalues as a dict of their multiplicities."""
    if isinstance(node, Dict) and all(isinstance(n, Num) and n.place is None for n in node.items):
        return node.keys
    match node:
        case Seq("()" | "", (values, vectors)) if len(matrix(vectors) or ()) > 1 and vector(values):
            return vector(values)  # NumPy's `eig` gives the eigenvectors too.
    entries = items(node)
    if entries is None:
        return None if (value := scalar(node)) is None else (value,)
    found = tuple(unwrap(entry) for entry in entries)
    return found if all(scalar(entry) or vector(entry) for entry in found) else None


def _is_ordinary(value: Number) -> bool:
    """Far enough inside the range of floats that products stay in it."""
    return -1e100 < value.real < 1e100 and -1e100 < value.imag < 1e100


def numbers(nodes: tuple[Node, ...] | None) -> list[complex] | None:
    values = [number_of(node) for node in nodes or ()]
    found = [complex(value) for value in values if value is not None and _is_ordinary(value)]
    return found if nodes and len(found) == len(values) else None
