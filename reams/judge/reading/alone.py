"""Reads text that is an answer and nothing else: a key, or what a box holds."""

import re
from dataclasses import replace

from reams.judge.reading.latex import WORD_GAP
from reams.judge.reading.parser import parse_plain
from reams.judge.reading.scanner import ORDINAL, Scanner
from reams.judge.reading.statement import Statement
from reams.judge.reading.vocabulary import SCALES, UNIT_LETTERS, UNITS, is_product
from reams.judge.values.tree import Sym, Unreadable, Verbatim, is_call

_POWER = r"\^\(?-?\d\)?"
_NO_UNIT = "|".join(("or", "and", "to", "per ?cent", *SCALES))
# A unit at the end is set as text, is in brackets as in `9 (apples)`, or is known by its name.
_UNIT = re.compile(
    rf"(?<=[\w)°])(?:\s{{0,9}}{WORD_GAP}(?!\s*(?:{_NO_UNIT})\b)((?:[A-Za-z°.\s/·'()-]|{_POWER}){{1,60}})"
    rf"|(?<=\d) +\(([A-Za-z][A-Za-z. /'-]{{1,40}}|[{''.join(UNIT_LETTERS)}])\)"
    rf"|(?<=[\d)]) *((?:{'|'.join(UNITS)}){_POWER}))$"
)
_REWRITES = (
    (r"^\([A-E]\)\s+·?(?=-?[\d(])", ""),  # An option's letter, before its value.
    (r"^(\d+) (\d+)/(\d+)\b", r"mixed(\1, \2, \3)"),
    (r"(?<=\d) ?x ?(?=10\^)", "·"),
    (r"^(\d\d?),(0\d),(\d{3})$", r"\1\2\3"),
    (r"\bfor (?:all|every)\s+[a-z]\b[^,]*", ""),
    (r"\b([A-Za-z])\(0\)(?! ?=)", r"\1_0"),
)
_DERIVATIVE = re.compile(
    r"\(\(d(\^\(?2\)?)? ?(\w+)(?:\(\w\))?\)/\(d ?([a-z])(?:\^\(?2\)?)?\)\)|(\w+?)_(d?)dot\b"
)
_OPEN_ENDED = re.compile(r"\d.{0,20}\bor\s+(?:any|more|less|fewer|some|other)")


def read_alone(text: str) -> list[Statement]:
    """`text` is in plain notation. All of it is read, or else it is Unreadable."""
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text.strip())
    text, unit = with_primes(text).strip().rstrip(".,; "), ""
    if _OPEN_ENDED.search(text):
        raise Unreadable("it allows other values too")
    if re.fullmatch(r"-?[1-9]\d{0,2}(?: \d{3})+", text):
        text = text.replace(" ", "")
    if (found := _UNIT.search(text, max(0, len(text) - 80))) and _is_unit(text, found):
        text, unit = text[: found.start()], " ".join(found[found.lastindex or 0].split())
    *others, last = _statements(text)
    return [*others, replace(last, unit=unit or last.unit)]


def with_primes(text: str) -> str:
    """An ordinary differential equation in one notation: `x'` and `x` for `dx/dt` and `x(t)`."""
    variables = {found[3] or "t" for found in _DERIVATIVE.finditer(text)}
    if "=" not in text or len(variables) > 1 or not (variables or "'" in text):
        return text
    text = _DERIVATIVE.sub(lambda d: (d[2] or d[4]) + ("''" if d[1] or d[5] else "'"), text)
    return re.sub(rf"\b([A-Za-z](?:_\w)?'*)\({min(variables, default='t')}\)", r"\1", text)


def _is_unit(text: str, found: re.Match[str]) -> bool:
    is_balanced = found[0].count("(") == found[0].count(")")
    return is_balanced and re.search(r"\d|pi", text[: found.start()]) is not None


def _statements(text: str) -> list[Statement]:
    fault = Unreadable("it holds no value")
    try:
        whole = parse_plain(text)
        is_word = text.isalpha() and len(text) > 1 and not is_product(text)
        is_word = is_word and (isinstance(whole, Sym) or len(text) < 4)
        if not (is_call(whole, "=") or is_word or ORDINAL.fullmatch(text)):
            return [Statement(whole, text)]
    except Unreadable as error:
        fault = error
    scanner = Scanner(text, 0, alone=True)
    found = scanner.scan()
    if not found or scanner.stray or any(isinstance(s.value, Verbatim) for s in found):
        raise fault
    return found
