"""Splits a line into numerals, names, quoted strings and signs."""

import re
from dataclasses import dataclass
from fractions import Fraction

from reams.judge.reading.latex import WORD_GAP
from reams.judge.reading.vocabulary import ELEMENTARY, SPELLINGS, is_prose
from reams.judge.values.tree import Num, TooLarge

# Python refuses to convert much longer numerals, because the time is quadratic.
MAX_DIGITS = 4000
MAX_BRACKETS = 25

OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")

_EXPONENT = r"(?:[eE][-+]?\d+)?"
# Outside brackets a comma groups thousands and a final dot ends the sentence.
_OUTER_NUMERAL = re.compile(
    r"(?:(?<![\d],)[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)(?:\.\d+)?|\d+(?:_\d{3})*(?:\.\d+|\.(?=e[-+]\d|/\d))?"
    r"|(?<![\w.)])\.\d+)" + _EXPONENT,
    re.ASCII,
)
_INNER_NUMERAL = re.compile(r"(?:\d+(?:\.(?!\.)\d*)?|\.\d+)" + _EXPONENT, re.ASCII)
# `5th`, `16:00`, `R&D`, `6-sided` and `carbon-14` are words.
_COMPOUND = re.compile(
    r"(?:\d+(?:st|nd|rd|th)|\d\d?:00|[A-Z]+&[A-Z]s?)\b|[A-Za-z0-9]+(?:-([A-Za-z]{3,}))+(?![\w(*])"
    r"|([A-Za-z]{4,})-\d+(?![\w(*/^]|\.\d)"
)
_GLUED_FUNCTION = re.compile(r"(?:sin|cos|tan|ln|sqrt)(?=\d|[xt]\b|pi\b)")
_NAME = re.compile(
    r"(?:(?:np|numpy|sp|sympy|math|[A-Z])\.(?=[a-zTF]))?(Interval\.[LR]?open|[^\W\d]\w*(?:'[a-z]+|'*))"
)
_STRING = re.compile(r"'[^'\n]*'|\"[^\"\n]*\"")
_SIGN = re.compile(r"\*\*|\.\.\.|[<>=!]=|[-=]+>|\S")
_SAME_SIGNS = {"**": "^", "==": "=", "=>": "->", "-->": "->", "==>": "->", "@": "*"}


@dataclass(frozen=True, slots=True)
class Token:
    kind: str
    """numeral, name, string, sign or end."""
    text: str
    start: int
    end: int
    spaced: bool = True
    """White space stands before it."""
    worded: bool = False
    """LaTeX set it as text."""


def tokenize(line: str) -> list[Token]:
    """The line's tokens, and two of kind `end` so that looking ahead is always safe."""
    tokens: list[Token] = []
    position = depth = 0
    spaced, worded = True, False
    while position < len(line):
        character = line[position]
        if character.isspace():
            spaced, worded = True, worded or character == WORD_GAP
        else:
            kind, text, end = _next(line, position, depth)
            depth = max(0, depth + (text in OPENERS) - (text in CLOSERS))
            if depth > MAX_BRACKETS:
                raise TooLarge(f"brackets are nested more than {MAX_BRACKETS} deep")
            tokens.append(Token(kind, text, position, end, spaced, worded))
            position, spaced, worded = end, False, False
            continue
        position += 1
    return tokens + [Token("end", "", len(line), len(line))] * 2


def _next(line: str, at: int, depth: int) -> tuple[str, str, int]:
    if found := _COMPOUND.match(line, at, at + 60):
        word = found[1] or found[2] or "th"
        if is_prose(SPELLINGS.get(word, word)):
            return "name", found[0], found.end()
    if found := (_INNER_NUMERAL if depth else _OUTER_NUMERAL).match(line, at):
        return "numeral", found[0], found.end()
    if found := _GLUED_FUNCTION.match(line, at):
        return "name", SPELLINGS.get(found[0], found[0]), found.end()
    if found := _NAME.match(line, at):
        name = found[1]
        if (
            name[1:] in ELEMENTARY
            and name[0] in "xt"
            and line[found.end() : found.end() + 1] == "("
        ):
            return "name", name[0], at + 1
        return "name", SPELLINGS.get(name, name), found.end()
    if depth and (found := _STRING.match(line, at)):
        return "string", found[0], found.end()
    found = _SIGN.match(line, at)
    assert found is not None
    return "sign", _SAME_SIGNS.get(found[0], found[0]), found.end()


def numeral(text: str) -> Num:
    """A numeral's exact value, and the place of its last digit if it is a decimal."""
    mantissa, _, exponent = text.replace(",", "").replace("_", "").lower().partition("e")
    if len(mantissa) > MAX_DIGITS or len(exponent) > 5 or abs(int(exponent or 0)) > MAX_DIGITS:
        raise TooLarge(f"a numeral has more than {MAX_DIGITS} digits")
    whole, point, decimals = mantissa.partition(".")
    if not point and not exponent:
        return Num(Fraction(int(whole)))
    place = int(exponent or 0) - len(decimals)
    return Num(int(whole + decimals) * Fraction(10) ** place, place)
