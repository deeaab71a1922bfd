"""Builds sums and products. Two integers make a fraction, and a factor goes into its vector."""

from itertools import product

from reams.judge.values.tree import (
    Apply,
    Node,
    Num,
    Seq,
    Unreadable,
    call,
    is_call,
    negative,
    rewritten,
    size,
    walk,
)

# Each entry gets its own copy of the factor, so a long one is left outside.
MAX_FACTOR_NODES = 20
# Each `±` doubles the values.
MAX_SIGNS = 3


def add(terms: list[Node]) -> Node:
    terms = [_negated_vector(term) for term in terms] if len(terms) > 1 else terms
    vectors = [term.items for term in terms if isinstance(term, Seq)]
    if len(vectors) == len(terms) > 1 and len(set(map(len, vectors))) == 1:
        return Seq("[]", tuple(add(list(entries)) for entries in zip(*vectors, strict=True)))
    return Apply("+", tuple(terms)) if len(terms) > 1 else terms[0]


def _negated_vector(term: Node) -> Node:
    match term:
        case Apply("neg", (Seq(brackets, items),)):
            return Seq(brackets, tuple(map(negative, items)))
    return term


def multiply(factors: list[Node]) -> Node:
    vectors = [factor for factor in factors if isinstance(factor, Seq)]
    scale = [factor for factor in factors if not isinstance(factor, Seq)]
    if len(vectors) == 1 and scale and size(Apply("*", tuple(scale))) <= MAX_FACTOR_NODES:
        scaled = (multiply([*scale, entry]) for entry in vectors[0].items)
        return Seq(vectors[0].brackets, tuple(scaled))
    return Apply("*", tuple(factors)) if len(factors) > 1 else factors[0]


def divide(top: Node, bottom: Node) -> list[Node]:
    """The factors of the quotient."""
    match top, bottom:
        case Num(a, None), Num(b, None) if b and a.denominator == b.denominator == 1:
            return [Num(a / b)]
    return [top, call("reciprocal", bottom)]


def spread(node: Node) -> Node:
    """A value with `±` in it as the set of its values. In a set or a list they become members."""
    match node:
        case Seq("{}" | "[]" as brackets, items):
            return Seq(brackets, tuple(value for item in items for value in _values(item)))
    values = _values(node)
    return Seq("{}", tuple(values)) if len(values) > 1 else values[0]


def _values(node: Node) -> list[Node]:
    match node:
        case Apply("+", (Num() as value, Apply("±", (Num(error, place),)))) if place is not None:
            if 10 * error < abs(value.value):
                return [value]  # A measurement, and its uncertainty.
    signs = [part for part in walk(node) if is_call(part, "±", "∓")]
    if not signs:
        return [node]
    if len(signs) > MAX_SIGNS:
        raise Unreadable(f"it has more than {MAX_SIGNS} signs of ±")
    choices = list(product((True, False), repeat=len(signs)))
    if any(is_call(sign, "∓") for sign in signs):
        choices = [choices[0], choices[-1]]
    return [_with_signs(node, list(choice)) for choice in choices]


def _with_signs(node: Node, lower: list[bool]) -> Node:
    def choose(part: Node) -> Node:
        match part:
            case Apply("±" | "∓" as sign, (term,)):
                return negative(term) if lower.pop() == (sign == "±") else term
        return part

    return rewritten(node, choose)
