"""Reads an answer's text, and infers its kind where none is stated."""

import math
import re
from dataclasses import replace

from reams.judge.key.answer import Answer
from reams.judge.kinds.formulas import constants, inequalities
from reams.judge.kinds.spelled import SCRIPTS, read_spellings
from reams.judge.kinds.word_answers import word
from reams.judge.reading.alone import read_alone
from reams.judge.reading.latex import BOX_CLOSE, BOX_OPEN, WORD_GAP, is_latex
from reams.judge.reading.notation import plain
from reams.judge.reading.parser import parse_plain
from reams.judge.reading.statement import Statement, entries
from reams.judge.reading.tokens import tokenize
from reams.judge.reading.vocabulary import GREEK, UNIT_LETTERS, is_product, is_prose
from reams.judge.values import shapes
from reams.judge.values.intervals import intervals
from reams.judge.values.precision import MIN_DIGITS, as_rounded
from reams.judge.values.tree import (
    Apply,
    Node,
    Seq,
    Sym,
    Unreadable,
    call,
    is_call,
    symbols,
)

_WORDS = re.compile(
    r"[^\W\d_]+(?:(?:[ ',-]+|(?<=[A-Z][a-z])\. |(?<=[A-Z][a-z]{2})\. )[^\W\d_]+)*\.?"
)
# A name with a number in it, such as `June 20` or `Room 4`.
_NUMBERED = re.compile(
    r"(?!About|Approx|Around|Answer|Total|The )[A-Z][a-z]{2,} \d+(?:st|nd|rd|th)?\.?"
)
# After these words a number is only a piece of the answer: `all powers of 3`.
_DESCRIBES = re.compile(r"(?i)(?:\b(?:powers|multiples|divisors) of|\bdivisible by|\bexcept)$")
_SCIENTIFIC = re.compile(r"\d[eE][-+]?\d")


def text_of(answer: Answer) -> str:
    return plain(answer.text).replace(BOX_OPEN, "").replace(BOX_CLOSE, "").strip()


def typed(answer: Answer) -> Answer:
    """With its text read as a value of the kind that it states."""
    text = text_of(answer)
    if answer.kind == "word":
        return with_word(answer)
    if answer.kind in SCRIPTS:
        return replace(answer, spellings=tuple(read_spellings(answer.kind, text)))
    try:
        value = parse_plain(text)
    except Unreadable:
        *others, statement = read_alone(text)
        if others:
            raise
        value = statement.value
    keeps_both_sides = answer.kind == "equation" or not is_call(value, "=")
    return replace(
        answer, value=_rounded(answer, value if keeps_both_sides else shapes.unwrap(value))
    )


def with_word(answer: Answer) -> Answer:
    value, fields = " ".join(text_of(answer).strip(". ").split()), answer.options
    if not value:
        raise Unreadable("it has no value")
    accept, reject = fields.get("accept", ()), fields.get("reject", ())
    return replace(answer, word=word(value, accept, reject, fields.get("truth")))


def _rounded(answer: Answer, value: Node) -> Node:
    """Scientific notation shows its precision however few digits it has."""
    digits = 2 if _SCIENTIFIC.search(text_of(answer)) else MIN_DIGITS
    return value if answer.strict else as_rounded(value, digits)


def inferred(answer: Answer) -> Answer:
    """With its text read, and the kind that the text suggests."""
    text = text_of(answer)
    if _WORDS.fullmatch(text) and answer.options.keys() & {"accept", "reject", "truth"}:
        return with_word(replace(answer, kind="word"))
    if answer.text.strip() == "None":
        raise Unreadable(
            "Python writes that for a missing value. Write `{}` if there is no solution, or `none` "
            "for the word"
        )
    if re.fullmatch(r"\[\s*\]|\(\s*\)", text):
        # As a solver prints that there is no solution.
        return replace(answer, kind="set", value=Seq("{}", ()))
    if spelled := _spelled(answer, text):
        return spelled
    if _is_word(" ".join(text.split()), answer.text):
        said = with_word(replace(answer, kind="word"))
        if not is_product(text):
            return said
        product = replace(answer, kind="expression", value=parse_plain(text))
        return replace(answer, kind="any", children=(said, product))
    is_lines = all("=" in line or ":" in line for line in text.split("\n"))
    read = read_alone(text.replace("\n", "; ") if is_lines else text)
    statements = [entry for statement in read for entry in _entries(statement)]
    found = [_of_statement(answer, statement) for statement in statements]
    if len(found) == 1 and _DESCRIBES.search(statements[0].label):
        return with_word(replace(answer, kind="word"))
    if len(found) == 1:
        return _with_other_readings(found[0], statements[0], answer.text)
    if len({part.names for part in found}) == 1 and not any(part.children for part in found):
        return _of_value(
            replace(found[0], text=answer.text), Seq("{}", tuple(p.value for p in found))
        )
    return replace(answer, kind="parts", children=tuple(found))


def _entries(statement: Statement) -> list[Statement]:
    """`Eq(y**2, x)` stays an equation, and `(x, y) = (1, 2)` has two parts."""
    return [statement] if is_call(statement.value, "=") else entries(statement)


def _spelled(answer: Answer, text: str) -> Answer | None:
    if text in ("e", "i") or (answer.strict and text in ("E", "I")):
        return None
    for kind in SCRIPTS:
        found = read_spellings(kind, text)
        if found and _is_plainly(kind, text, found):
            spelled = replace(answer, kind=kind, spellings=tuple(found))
            if kind == "choice" and len(text) == 1 and text.islower():
                formula = replace(answer, kind="expression", value=Sym(text))
                return replace(answer, kind="any", children=(formula, spelled))
            return spelled
    return None


def _is_plainly(kind: str, text: str, found: list[tuple[str, str]]) -> bool:
    """Whether a text that can be read as such has no better reading as a number."""
    if kind == "choice":
        return len(found) == 1 or "(" in text or not text.islower()
    if kind == "numeral":
        bases = [(digits, int(base or 0)) for digits, base in found]
        are_digits = all(int(d, 16) < b for digits, b in bases for d in digits if d.isalnum())
        return are_digits and all(b > 1 for _, b in bases) and not re.match(r"[A-F]_", text)
    # A ratio is given in its lowest terms.
    ratio = re.fullmatch(r"([1-9]\d*) ?: ?([1-9]\d)", text)
    return ratio is None or math.gcd(int(ratio[1]), int(ratio[2])) > 1


def _is_word(text: str, written: str) -> bool:
    if not _WORDS.fullmatch(text):
        return _NUMBERED.fullmatch(text) is not None
    names = [token.text for token in tokenize(text) if token.kind == "name"]
    if re.search(r"\\(?:text|mbox)", written) or names in (["True"], ["False"]):
        return names != ["oo"]
    is_mathematics = is_latex(written) or "$" in written
    prose = [name for name in names if is_prose(name) and name != "Reals"]
    is_factors = is_mathematics and all(name.islower() and len(name) <= 3 for name in prose)
    return (bool(prose) and not is_factors) or (not is_mathematics and text in GREEK)


def _of_statement(answer: Answer, statement: Statement) -> Answer:
    left, value = statement.left, statement.value
    if left is not None and not _is_name(left, value) and symbols(left):
        return replace(answer, kind="equation", value=call("=", left, value))
    if left is None and is_call(value, "="):
        return replace(answer, kind="equation", value=value)
    label = re.sub(r"^(?:or|and)\b", "", statement.label).strip(" =:" + WORD_GAP)
    named = replace(
        answer,
        text=statement.text if label else answer.text,
        names=answer.names + ((label,) if label else ()),
        units=answer.units or ((statement.unit,) if statement.unit else ()),
    )
    return _of_value(named, _rounded(answer, value))


def _with_other_readings(answer: Answer, statement: Statement, written: str) -> Answer:
    """A bare string cannot say its kind, so it stands for each that its notation has."""
    value, others = answer.value, list[Answer]()
    if answer.strict:
        return answer
    if answer.kind == "tuple" and isinstance(value, Seq) and _may_be_interval(value):
        others = [replace(answer, kind="interval")]
        if re.search(r"\\in\b|∈", written) or (value.brackets == "[]" and is_latex(written)):
            return others[0]
        answer = replace(answer, brackets=value.brackets)
    elif answer.kind == "expression" and statement.left == Sym("y") and "x" in symbols(value):
        others = [replace(answer, kind="equation", value=call("=", Sym("y"), value))]
    elif (
        answer.kind == "number"
        and statement.unit in UNIT_LETTERS
        and WORD_GAP not in plain(written)
    ):
        product = call("*", value, Sym(statement.unit))
        others = [replace(answer, kind="expression", value=product, units=())]
        if is_latex(written) or "$" in written:
            return others[0]
    return replace(answer, kind="any", children=(answer, *others)) if others else answer


def _may_be_interval(pair: Seq) -> bool:
    ends = shapes.numbers(pair.items)
    return bool(intervals(pair)) and ends is not None and ends[0].real < ends[-1].real


def _is_name(left: Node, value: Node) -> bool:
    match left:
        case Sym(name):
            return name not in symbols(value)
        case Apply(name, _):
            return len(name) == 1 and name.isalpha()
    return False


def _of_value(answer: Answer, value: Node) -> Answer:
    if isinstance(value, Apply) and value.name == "%":
        in_percent = replace(answer, kind="number", value=value.args[0], units=("%",))
        as_fraction = replace(answer, kind="number", value=value, units=())
        return replace(answer, kind="any", children=(in_percent, as_fraction))
    if isinstance(value, Seq):
        rows = shapes.matrix(value)
        infinite = any(Sym("oo") in (end, *getattr(end, "args", ())) for end in value.items)
        if value.brackets in ("(]", "[)") or (infinite and intervals(value)):
            kind = "interval"
        elif value.brackets in ("{}", ""):
            kind = "set"
        elif shapes.scalar(value):
            return _of_value(answer, shapes.unwrap(value))
        else:
            kind = "matrix" if rows and min(len(rows), len(rows[0])) > 1 else "tuple"
    elif intervals(value):
        kind = "interval"
    elif inequalities(value):
        kind = "inequality"
    else:
        kind = _of_formula(value) if symbols(value) else "number"
    return replace(answer, kind=kind, value=value)


def _of_formula(value: Node) -> str:
    """`C` is a constant of integration only beside one variable, and that in lower case."""
    free = constants(value)
    variables = symbols(value) - free
    if not any(name[0] == "C" for name in free) or not variables:
        return "expression"
    if isinstance(value, Apply) and value.name == "+" and value.args[-1] == Sym("C"):
        return "expression" if "C" in symbols(Apply("+", value.args[:-1])) else "antiderivative"
    return "family" if all(name.islower() for name in variables) else "expression"
