"""Numbers as people and spreadsheets write them: `1.234,5`, `1 250`, `$18.00`, `2,5 cm`.

`1,250` is 1250 in London and 1.25 in Berlin. The file's separator and its other answers decide,
and where they do not, the row is refused.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

from reams.judge.values.precision import MIN_DIGITS
from reams.problems.readers.row import MAX_ANSWER, Dialect, Fault, Row, tidy

Mark = Literal[".", ",", None]

_NUMBER = re.compile(
    r"(?P<name>[A-Za-z]\w* ?= ?)?(?P<sign>[-+−–]?)(?:[$€£] ?(?P<late_sign>[-−]?))?"
    r"(?P<digits>\d(?:[\d.,'’]|(?<=\d) (?=\d{3}))*(?<=\d))"
    r"(?P<exponent>[eE][-+]?\d+)?(?: ?[€£]| \$)?(?P<unit> ?[%°]| [^\W\d][^\d,;]*)?",
    re.ASCII,
)
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋％", "0123456789.,-+%")
_ESTIMATE = re.compile(r"(?:about|approx\w*\.?|around|roughly|circa|ca\.|[~≈]) *-?\d", re.I)
# A spreadsheet's fraction format writes 1.5 as 1 1/2.
_MIXED = re.compile(r"(-?)(\d+) +(\d+)/(\d+)")
# Accountants write -1.5 as (1.5) or as 1.5-.
_ACCOUNTING = re.compile(r"\([$€£]?(\d+(?:\.\d+)?|\d+(?:,\d{3})+\.\d+)\)|(\d[\d.,]*)-")


def decimal_mark(rows: Sequence[Row]) -> Mark:
    """The mark that the file's decimals use, if that is certain."""
    if rows[0].dialect == "plain":
        return "."
    answers = (row.get("answer") for row in rows)
    texts = (tidy(a) for a in answers if isinstance(a, str) and len(a) <= MAX_ANSWER)
    marks: set[Mark] = set()
    for match in filter(None, map(_match, texts)):
        point, comma = _readings(match["digits"])
        if (point is None) != (comma is None):
            marks.add("." if point else ",")
    return marks.pop() if len(marks) == 1 else None


def plain_number(text: str, mark: Mark, dialect: Dialect) -> str:
    """A number rewritten with a decimal point and no grouping; any other answer unchanged."""
    if doubt := _ACCOUNTING.fullmatch(text):
        number = doubt[1] or doubt[2]
        raise Fault(f"the answer {text!r} may or may not be negative. Write -{number} or {number}.")
    if _ESTIMATE.match(text):
        raise Fault(
            f"the answer {text!r} is an estimate. Give the exact value, or say how near is near "
            'enough, as in {"value": "12.5", "tolerance": 0.05}.'
        )
    if mixed := _MIXED.fullmatch(text):
        whole, numerator, denominator = map(int, mixed.groups()[1:])
        return f"{mixed[1]}{whole * denominator + numerator}/{denominator}"
    match = _match(text)
    digits = _digits(match["digits"], mark, dialect) if match else None
    if not match or digits is None:
        if dialect == "semicolon" and mark != "." and _may_hold_decimal_comma(text):
            raise Fault(
                f"a comma in the answer {text!r} may be a decimal comma. Write decimals with a "
                "point, and put a space after each comma that separates."
            )
        return text
    exponent = (match["exponent"] or "").lower()
    if exponent and len(exponent) <= 4 and abs(int(exponent[1:])) <= 15:
        digits, exponent = f"{Decimal(digits + exponent):f}", ""
    digits = _without_padding(digits)
    sign = "-" if (match["sign"] + (match["late_sign"] or "")).strip("+") else ""
    unit = (match["unit"] or "").replace(" %", "%")
    return f"{match['name'] or ''}{sign}{digits}{exponent}{unit}"


def _without_padding(digits: str) -> str:
    """`18.00` is 18 and `1.250` is 1.25, but `2.50` stays: the judge takes `2.5` to be exact."""
    if "." not in digits:
        return digits
    short = digits.rstrip("0")
    if short.endswith("."):
        return short[:-1]
    missing = MIN_DIGITS - len(short.replace(".", "").lstrip("0"))
    return digits[: len(short) + missing] if 0 < missing <= len(digits) - len(short) else short


def _match(text: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(text.translate(_FULL_WIDTH))


def _readings(digits: str) -> tuple[str | None, str | None]:
    """What the digits mean with a decimal point, and with a decimal comma."""

    def read(mark: str, group: str) -> str | None:
        grouped = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+"
        found = re.fullmatch(rf"(\d+|{grouped})(?:[{mark}](\d+))?", digits)
        if not found:
            return None
        return re.sub(r"\D", "", found[1]) + (f".{found[2]}" if found[2] else "")

    return read(".", ","), read(",", ".")


def _digits(digits: str, mark: Mark, dialect: Dialect) -> str | None:
    point, comma = _readings(digits)
    if comma is None or point == comma:
        return point
    if point is None:
        is_pair = re.fullmatch(r"\d+,(0|[1-9]\d*)", digits)
        if is_pair and mark != ",":
            raise Fault(
                f"the answer {digits!r} may be a decimal or two numbers. "
                f"Write {comma}, or {{{digits.replace(',', ', ')}}}."
            )
        return comma
    if mark == "." or (mark is None and dialect == "tab" and "." in digits):
        return point
    if mark == "," and "," in digits:
        return comma
    decimal, whole = (point, comma) if "." in digits else (comma, point)
    raise Fault(
        f"the answer {digits!r} may mean {whole} or the decimal {decimal}. "
        f"Write {whole}, or {decimal}0."
    )


def _may_hold_decimal_comma(text: str) -> bool:
    """Not so in `(1,2)`, but so in `2,5*x`, `(1,5; 2,5)` and `(1,5, 2,5)`."""
    is_list = re.fullmatch(r"\w*[(\[{][^;]*[)\]}]", text) and not re.search(r"\d, ", text)
    return bool(re.search(r"\d,\d", text)) and not is_list
