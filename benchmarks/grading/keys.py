"""How many of the published benchmarks' keys the judge reads rightly.

A key against itself would hide a misreading. So Math-Verify's parser reads each key too, SymPy
prints that value as a program would, and the judge must accept it and refuse a changed one.
"""

import argparse
import re
from collections import Counter
from functools import cache
from typing import Any

import sympy
from latex2sympy2_extended import NormalizationConfig, latex2sympy, normalize_latex
from latex2sympy2_extended.latex2sympy2 import ConversionConfig

from benchmarks.grading.published import KEYS, keys
from reams import grade

CHECKS = ("read", "boxed", "printed", "changed")
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?: +\([^\d]+\))?")
_WRAPPING = re.compile(r"\\(?:text|mbox|textbf)\s*|[{}$]")
# Math-Verify takes these for products, ratios or decimal numbers. A program prints them as text.
_SPELLED = re.compile(
    r"(?:[A-Z][a-z]+|[a-z]{4,}|odd)[A-Za-z\d .':]*|\(?[A-Z]\)?(?:, ?[A-Z])*|\([a-z]\)|[A-Z]{2,}"
    r"|\d\d?:\d\d[\d:]*(?: ?[apAP]\.?[mM].*)?|\d+(?:st|nd|rd|th)"
)
_UNIT = re.compile(
    r"(?<=\S)(?:\s|\\[,; ])*(?:\\(?:text|mbox) ?\{[^{}\d]*\}|cm|\\;m)(?:\^\{?\d\}?)?$"
)
# The parser takes these names for a constant, a function or a product, or cannot read them.
_NAME = re.compile(
    r"E_\{\w\}|\\(?:gamma|hbar)(?![A-Za-z_])|(?<![\w\\])[A-Z]{2,}(?==)|(?<==)[A-Z]{2,}$"
)
_PYTHON = re.compile(r"np\.\w+\([-\d./]+\)|-?\d+\./\d+")
_IN_BASE = re.compile(r"(-?\d[\dA-F.]*)_\d+")


def printed_forms(key: str) -> tuple[str, str] | None:
    """The key's value as a program prints it, and another value of the same form."""
    bare = _WRAPPING.sub("", key).strip()
    if plain := _NUMBER.fullmatch(key):
        return plain[1], str(float(plain[1]) * 1.1 + (0 if float(plain[1]) else 1))
    if key.startswith("[") and re.fullmatch(r"[-\[\]\d.]+(?:, [-\[\]\d.]+)*", key):
        return key, key.replace("[", "[1" if key[1] != "-" else "[1 + ", 1)
    if numeral := _IN_BASE.fullmatch(bare):
        return numeral[1], numeral[1] + "1"
    if _PYTHON.fullmatch(key):
        number = float(sympy.sympify(key.replace("np.arc", "a").replace("np.", "")))
        return str(number), str(number * 1.1)
    if _SPELLED.fullmatch(bare) and "\\" not in bare:
        return bare, "Z" if len(bare) < 4 else "Zebra"
    try:
        value = _value(key)
        return _printed(value), _printed(_changed(value))
    except Exception:  # The parser raises Exception itself.
        return None


def _bare(key: str) -> str:
    """Without the dollar signs that open and close its mathematics."""
    return re.sub(r"(?<!\\)\$", "", key.replace("$,$", ", "))


def _value(key: str) -> Any:
    """The parser drops degree signs and takes a last `t` for tonnes, so it is spared both."""
    text = _UNIT.sub("", _bare(key).rstrip(".").replace(",\\!", ""))
    text = re.sub(r"(\\cos|\\sin) (\d+)\^\{?\\circ\}?", r"\1(\2 \\pi / 180)", text)
    names = list(dict.fromkeys(_NAME.findall(text)))
    text = _NAME.sub(lambda name: f" Q_{{{names.index(name[0])}}} ", text)
    tidy = NormalizationConfig(malformed_operators=True, nits=True, boxed="none")
    exact = ConversionConfig(lowercase_symbols=False)
    value = latex2sympy(normalize_latex(text, tidy), conversion_config=exact)
    for index, name in enumerate(names):
        value = value.xreplace({sympy.Symbol(f"Q_{index}"): sympy.Symbol(re.sub(r"\W", "", name))})
    return _evaluated(value)


def _evaluated(value: Any) -> Any:
    if isinstance(value, sympy.FiniteSet):
        return [_as_point(_evaluated(member)) for member in value.args]
    if isinstance(value, sympy.Rel):
        sides = (side if side.has(sympy.Derivative) else side.doit() for side in value.args)
        return value.func(*sides, evaluate=False)
    if isinstance(value, sympy.Interval) and value.free_symbols:
        return _as_point(value)
    return value if isinstance(value, sympy.And) else value.doit()


def _as_point(value: Any) -> Any:
    """The parser makes an interval of every rising pair, even in a list of points."""
    return sympy.Tuple(value.start, value.end) if isinstance(value, sympy.Interval) else value


def _printed(value: Any) -> str:
    return repr(value.as_mutable()) if isinstance(value, sympy.MatrixBase) else str(value)


def _changed(value: Any) -> Any:
    if isinstance(value, list):
        return [_changed(value[0]), *value[1:]]
    if isinstance(value, sympy.Rel):
        return value.func(value.lhs, _changed(value.rhs), evaluate=False)
    if isinstance(value, sympy.Interval):
        ends = (end - sympy.Rational(1, 3) for end in (value.start, value.end))
        return sympy.Interval(*ends, value.left_open, value.right_open)
    if isinstance(value, sympy.MatrixBase):
        return value + sympy.ones(*value.shape)
    if isinstance(value, sympy.Expr):
        return value * sympy.Rational(8, 7) + sympy.Rational(1, 71)
    return value.func(_changed(value.args[0]), *value.args[1:])


@cache
def checked(key: str, second_reading: bool) -> dict[str, bool | None]:
    """None where the other parser has no reading to check against."""
    boxed = grade(f"So the answer is $\\boxed{{{_bare(key)}}}$.", key).verdict
    found: dict[str, bool | None] = {"read": boxed != "unjudgeable", "boxed": boxed == "correct"}
    if not second_reading or (forms := printed_forms(key)) is None:
        return found | {"printed": None, "changed": None}
    right, wrong = (grade(form, key).verdict for form in forms)
    return found | {"printed": right == "correct", "changed": wrong in ("wrong", "no_answer")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", nargs="*", default=list(KEYS))
    parser.add_argument("--show", action="store_true", help="list the keys that fail a check")
    options = parser.parse_args()
    table = ["| file | keys | " + " | ".join(CHECKS) + " | no second reading | all four |"]
    table.append("| --- " * (len(CHECKS) + 4) + "|")
    for name in options.benchmarks:
        own = keys(name)
        # SymPy takes many minutes over what the other parser makes of college_math's sentences.
        second_reading = name != "college_math"
        found = {key: checked(key, second_reading) for key in own}
        counts = Counter(check for key in own for check in CHECKS if found[key][check])
        unchecked = sum(found[key]["printed"] is None for key in own)
        passed = sum(all(found[key].values()) for key in own)
        cells = [name, len(own), *(counts[check] for check in CHECKS), unchecked]
        table.append(f"| {' | '.join(map(str, cells))} | {passed} ({passed / len(own):.2%}) |")
        for key in found if options.show and second_reading else ():
            if failed := [check for check, holds in found[key].items() if not holds]:
                print(name, failed[0], repr(key), printed_forms(key))
    print("\n".join(table))


if __name__ == "__main__":
    main()
