"""Whether a chosen value is the key's, for each kind of answer."""

from collections.abc import Sequence
from fractions import Fraction

from reams.judge.key.answer import Answer
from reams.judge.kinds import formulas
from reams.judge.values import shapes
from reams.judge.values.evaluate import number_of
from reams.judge.values.intervals import intervals
from reams.judge.values.precision import (
    as_rounded,
    common_place,
    decimals,
    is_single_power,
    is_unevaluated,
    is_unfinished,
    same_number,
)
from reams.judge.values.tree import Apply, Node, Num, Seq, Sym, TooLarge, call, is_call, symbols

MAX_MEMBERS = 200


def matches(answer: Answer, given: Node, place: int | None = None, boxed: bool = False) -> bool:
    """`place` is the digit to which the other parts of the same answer were printed."""
    key, options = answer.value, answer.options
    domain = options.get("domain")
    value = shapes.scalar(given)
    match answer.kind:
        case "number":
            if value is None or is_left_undone(answer, value, boxed):
                return False
            is_exact = answer.tolerance is None and not decimals(key)
            if boxed and is_exact and _is_whole(value) and not _is_near(value, key):
                return False  # Whoever boxes 333 claims 333, and not 1000/3.
            return _same_quantity(answer, value, place)
        case "expression":
            free = options.get("free", ())
            return value is not None and formulas.same_function(value, key, domain, free)
        case "antiderivative":
            return value is not None and formulas.same_antiderivative(value, key, domain)
        case "equation":
            return any(formulas.same_equation(e, key, domain) for e in _equations(given, key))
        case "inequality":
            return formulas.same_inequalities(shapes.unwrap(given), key)
        case "tuple":
            if isinstance(given, Seq) and _is_another_interval(answer, given, boxed):
                return False
            wanted = shapes.vector(key) or ()
            if not answer.strict and shapes.constant(given) == Num(Fraction(0)):
                return False  # It may be the zero vector, but a string's `(0, 0)` may be a point.
            entries = shapes.vector(given) or _components(given, len(wanted))
            entries = entries if len(entries) == len(wanted) else shapes.coefficients(given) or ()
            return same_entries(entries, wanted, answer.tolerance)
        case "table":
            wanted = shapes.vector(key) or ()
            entries = (shapes.vector(given) or ())[-len(wanted) :]
            return same_entries(entries, wanted, answer.tolerance)
        case "matrix":
            rows, wanted_rows = shapes.matrix(given) or (), shapes.matrix(key) or ()
            flat = [[entry for row in found for entry in row] for found in (rows, wanted_rows)]
            return len(rows) == len(wanted_rows) and same_entries(
                flat[0], flat[1], answer.tolerance
            )
        case "set":
            return same_members(shapes.members(given), shapes.members(key), answer.tolerance)
        case "interval":
            return _same_intervals(given, key, answer.tolerance)
    return _by_linear_algebra(answer, given)


def _by_linear_algebra(answer: Answer, given: Node) -> bool:
    # NumPy is slow to import, and numbers and formulas do not need it.
    import numpy as np

    from reams.judge.kinds import families, linear

    key, options, value = answer.value, answer.options, shapes.unwrap(given)
    pieces = given.items if isinstance(given, Seq) else ()
    with np.errstate(all="ignore"):
        match answer.kind:
            case "family":
                particular = options.get("particular", False)
                domain = options.get("domain")
                return value == key or families.same_family(value, key, domain, particular)
            case "series":
                return families.same_series(value, key, options.get("terms", 3))
            case "direction":
                return linear.parallel(given, key)
            case "line":
                return linear.same_line(given, key)
            case "eigen":
                return linear.are_eigenpairs(pieces, key)
            case "decomposition":
                return linear.are_factors(options["form"], pieces, key)
        unknowns = dict(zip(options["unknowns"], pieces, strict=True))
        return all(linear.holds(condition, unknowns) for condition in answer.conditions)


def is_left_undone(answer: Answer, given: Node, boxed: bool) -> bool:
    is_excused = (
        boxed and not answer.strict and (is_single_power(given) or is_unfinished(answer.value))
    )
    if given == answer.value or is_excused:
        return False
    return is_unfinished(given) or is_unevaluated(given, answer.value)


def _is_whole(node: Node) -> bool:
    return isinstance(node, Num) and node.place is None and node.value.denominator == 1


def _is_near(given: Node, key: Node) -> bool:
    found = shapes.numbers((given, key))
    return found is None or abs(found[0] - found[1]) <= 1e-13 * max(abs(found[1]), 1e4)


def _is_another_interval(answer: Answer, given: Seq, boxed: bool) -> bool:
    """A program's list or tuple says nothing by its brackets, and a writer's interval does."""
    is_written = boxed and answer.brackets and given.brackets in ("()", "[]")
    is_pair = all(not isinstance(item, Seq) for item in given.items)
    return given.brackets in ("(]", "[)") or bool(
        is_written and is_pair and given.brackets != answer.brackets
    )


def _same_quantity(answer: Answer, given: Node, place: int | None) -> bool:
    if answer.options.get("decimal") and not decimals(given):
        return False
    readings = [given]
    if isinstance(given, Apply) and given.name == "%":
        # A key such as 25 that names no unit may well be in percent. One such as 0.25 is not.
        size = number_of(answer.value)
        may_be_percent = not answer.units and size is not None and not -1 <= size.real <= 1
        if "%" in answer.units or "percent" in answer.units:
            readings = [given.args[0]]
        elif may_be_percent:
            readings.append(given.args[0])
    key = answer.value
    if not answer.strict and isinstance(key, Num) and isinstance(given, Num) and given.place:
        # A textbook's 0.53 is often the rounding of a model's 0.533. 0.25 and 0.10 are not.
        is_rounded = abs(key.value) < 1 and key.value.denominator > 10
        key = as_rounded(key, 2) if is_rounded else key
    return any(same_number(reading, key, answer.tolerance, place) for reading in readings)


def _equations(given: Node, key: Node) -> list[Node]:
    """A lone formula equals zero, or is the right side of an equation solved for one symbol."""
    if is_call(given, "="):
        return [given]
    value = shapes.scalar(given)
    if value is None:
        return [shapes.unwrap(given)] if is_call(shapes.unwrap(given), "=") else []
    match key:
        case Apply("=", (Sym(name) as left, right)) if symbols(right) and name not in symbols(
            value
        ):
            return [call("=", left, value)]
    return [value]


def _components(given: Node, size: int) -> tuple[Node, ...]:
    """The coefficients of `3i - 7j + k`."""
    basis = "ijk"[:size]
    points = [{name: complex(name == axis) for name in basis} for axis in ("", *basis)]
    origin, *values = (formulas.value_at(given, point) for point in points)
    if origin != 0 or size > len(basis):
        return ()
    return tuple(Num(Fraction(value.real), -15) for value in values if value is not None)


def same_value(given: Node, key: Node, tolerance: float | None, place: int | None = None) -> bool:
    if (wanted := shapes.vector(key)) is not None:
        return same_entries(shapes.vector(given) or (), wanted, tolerance)
    if symbols(key) or symbols(given):
        return formulas.same_function(given, key)
    return same_number(given, key, tolerance, place)


def same_entries(given: Sequence[Node], key: Sequence[Node], tolerance: float | None) -> bool:
    place = common_place(given)
    return len(given) == len(key) and all(
        same_value(x, k, tolerance, place) for x, k in zip(given, key, strict=True)
    )


def same_members(
    given: Sequence[Node] | None, key: Sequence[Node] | None, tolerance: float | None
) -> bool:
    if given is None or key is None:
        return False
    given = list(dict.fromkeys(given))
    if len(given) > max(MAX_MEMBERS, len(key)):
        raise TooLarge(f"a set has more than {MAX_MEMBERS} members")
    place, found = common_place(given), set()
    for member in given:
        hits = [i for i, k in enumerate(key) if same_value(member, k, tolerance, place)]
        if not hits:
            return False
        found.update(hits)
    return len(found) == len(key)


def _same_intervals(given: Node, key: Node, tolerance: float | None) -> bool:
    ours, theirs = intervals(key) or [], intervals(given) or []
    return len(ours) == len(theirs) and all(
        (a.low_closed, a.high_closed) == (b.low_closed, b.high_closed)
        and same_number(b.low, a.low, tolerance)
        and same_number(b.high, a.high, tolerance)
        for a, b in zip(ours, theirs, strict=True)
    )
