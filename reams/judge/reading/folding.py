"""Builds sums and products. Two integers make a fraction, and a factor goes into its vector."""

from reams.judge.values.tree import Apply, Node, Num, Seq, call, size

# Each entry gets its own copy of the factor, so a long one is left outside.
MAX_FACTOR_NODES = 20


def add(terms: list[Node]) -> Node:
    vectors = [term.items for term in terms if isinstance(term, Seq)]
    if len(vectors) == len(terms) > 1 and len(set(map(len, vectors))) == 1:
        return Seq("[]", tuple(add(list(entries)) for entries in zip(*vectors, strict=True)))
    return Apply("+", tuple(terms)) if len(terms) > 1 else terms[0]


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
