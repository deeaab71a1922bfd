"""Answers that are compared by how they are written: choices, times of day, numerals in a base.

Their value as a number would mislead: `E` is no constant, `4:30` no ratio and `63_7` not 45.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from reams.judge.reading.lines import BOX

Spelling = tuple[str, str]
"""What is written, and a qualifier that may be left out: a base, or the half of the day."""

_JOINER = re.compile(r"[\s'\"]*(?:(?:[,;&/]|\band\b|\bor\b)[\s'\"]*){1,2}")
_CUE = (
    r"(?i:\b(?:answers?|ans|options?|choices?)\b(?:\W{0,4}(?:is|are|be|would|will|should)\b){0,2})"
)
_PREFIXES = {"0b": "2", "0o": "8", "0x": "16"}


@dataclass(frozen=True)
class Script:
    item: re.Pattern[str]
    spell: Callable[[re.Match[str]], Spelling]
    stands_out: Callable[[str, str, str], bool] = lambda before, run, after: True
    """Whether a run of items is meant as one, given the rest of its line."""


def _letter(found: re.Match[str]) -> Spelling:
    return found[0].strip("() ").upper(), ""


def _is_choice(before: str, run: str, after: str) -> bool:
    """A lone letter is mostly an article or a variable."""
    is_cued = re.search(_CUE + r"\W{0,6}$", before) is not None
    ends = re.match(r"\W*$|[.:)] ", after) is not None
    if run.startswith("("):
        return True
    if run.islower() and (before.strip(" ['\"") or not ends):
        return is_cued and ends
    if re.match(r" *[-=+*/^(<>]|'s", after) and not is_cued:
        return False
    opens = not before.strip(" ['\"*")
    is_verdict = re.match(r" is (?:the |our )?(?:correct|right|answer|best)", after) is not None
    is_stated = re.search(r"(?:\b(?i:is|are|thus|hence|so)|:)[ ,'\"\[]*$", before) is not None
    is_word = run in ("A", "I") and re.match(r" [a-z]", after) and not before.endswith("is ")
    return is_verdict or (is_cued and not is_word) or ((opens or is_stated) and ends)


def _time(found: re.Match[str]) -> Spelling:
    hour, half = int(found["hour"]), (found["half"] or "").lower()
    if hour > 12 or hour == 0:
        half = "p" if hour else "a"
    seconds = found["seconds"] if found["seconds"] not in (None, ":00") else ""
    return f"{hour % 12}:{found['minutes']}{seconds}", half


def _numeral(found: re.Match[str]) -> Spelling:
    whole, _, part = found["digits"].upper().partition(".")
    base = found["base"] or _PREFIXES.get(found["prefix"], "")
    return f"{found['sign']}{whole.lstrip('0')}.{part.rstrip('0')}", base


_LETTER = re.compile(
    r"""(?<![\w()/^]) \(\ ?[A-Za-z]\ ?\) (?![/^])  # (b), but not in a fraction
      | (?<![\w'.\\(]) [A-Za-z] (?!\w|\.\w)         # B, but not in `a.m.` or `it's`
      | (?<=') [A-Za-z] (?=')                       # in a printed list
      | (?<=\w\.) [A-Z]$                            # after a full stop with no space""",
    re.VERBOSE,
)
_TIME = re.compile(
    r"""(?<![\w:]) (?P<hour>[01]?\d|2[0-3]) \ ?:\ ? (?P<minutes>[0-5]\d) (?P<seconds>:[0-5]\d)?
        (?![\d:]) (?: \ ?(?P<half>[AaPp]) \.?\ ?[Mm]\b\.? )?""",
    re.VERBOSE,
)
_NUMERAL = re.compile(
    r"""(?<![\w.]) (?P<sign>-?) \(? (?P<prefix>0[box])?
        (?(prefix) | (?= [A-F]*[\d_] | [A-F]{2,}\W*$ ))  # Letters alone are mostly a word.
        (?P<digits> [\da-fA-F]+ (?:\.[\dA-F]+)? ) \)?
        (?: (?: _ | \ \(?(?:in\ )?base[ -] ) (?P<base>\d{1,2}) \)? )? (?!\w)""",
    re.VERBOSE,
)
SCRIPTS = {
    "choice": Script(_LETTER, _letter, _is_choice),
    "time": Script(_TIME, _time),
    "numeral": Script(_NUMERAL, _numeral),
}


def read_spellings(kind: str, text: str) -> list[Spelling]:
    """The items of a key, if it holds nothing else."""
    text = _squeezed(text).removesuffix(".") if kind != "time" else _squeezed(text)
    runs = _runs(SCRIPTS[kind], text)
    return runs[0][2] if len(runs) == 1 and runs[0][:2] == (0, len(text)) else []


def _squeezed(text: str) -> str:
    return re.sub(r"(?<=\d) (?=[A-F]+_)", "", " ".join(text.split()))


def _runs(script: Script, line: str) -> list[tuple[int, int, list[Spelling]]]:
    """Items with only commas, `and` or `or` between them go together."""
    runs: list[tuple[int, int, list[Spelling]]] = []
    for found in script.item.finditer(line):
        if runs and _JOINER.fullmatch(line, runs[-1][1], found.start()):
            start, _, items = runs.pop()
            items.append(script.spell(found))
            runs.append((start, found.end(), items))
        else:
            runs.append((found.start(), found.end(), [script.spell(found)]))
    return runs


def concluded(kind: str, text: str) -> tuple[list[Spelling], str] | None:
    """The items that an output ends on, and the text that has them."""
    script, lines = SCRIPTS[kind], text.strip().split("\n")
    boxed = [index for index, line in enumerate(lines) if BOX.search(line)]
    if boxed:
        sentence = next(
            s for s in reversed(re.split(r"(?<=⟧)[^⟦]*\. ", lines[boxed[-1]])) if BOX.search(s)
        )
        content = _squeezed(", ".join(BOX.findall(sentence)))
        if kind == "choice" and re.fullmatch("[A-Z]{2,8}", content):
            content = ", ".join(content)
        if kind != "choice":
            runs = _runs(script, content.rpartition("=")[2])
            return [item for _, _, items in runs for item in items], content
        if found := _in_line(script, content):
            return found
        # The box holds the option's value, so its letter may stand beside it.
        lines = [BOX.sub("...", line) for line in lines[boxed[-1] :]]
    spoken = [(line, found) for line in lines if (found := _in_line(script, _squeezed(line)))]
    marked = [found for line, found in spoken if "answer" in line.lower()]
    if marked or len(spoken) < 2:
        return next(reversed(marked or [found for _, found in spoken]), None)
    (upper, earlier), (lower, last) = spoken[-2:]
    is_list = kind == "choice" and all(script.item.match(line.strip()) for line in (upper, lower))
    return (earlier[0] + last[0], f"{upper} {lower}") if is_list else last


def _in_line(script: Script, line: str) -> tuple[list[Spelling], str] | None:
    found = []
    for start, end, items in _runs(script, line):
        before, run, after = line[max(0, start - 60) : start], line[start:end], line[end : end + 60]
        if script.stands_out(before, run, after) and not re.search(r"\bnot (?:option )?$", before):
            found.append((items, run, re.search(_CUE + r"\W{0,6}$", before) is not None))
    if not found:
        return None
    cued = [mention for mention in found if mention[2]]
    if not cued and script.item is _LETTER:
        return [item for items, _, _ in found for item in items], line
    items, run, _ = (cued or found)[-1]
    return [*items, ("a hedge", "")] if re.search(r"\bor\b", run) else items, run


def same_spellings(given: list[Spelling], key: list[Spelling]) -> bool:
    def agree(a: Spelling, b: Spelling) -> bool:
        return a[0] == b[0] and (a[1] == b[1] or not a[1] or not b[1])

    are_right = all(any(agree(x, k) for k in key) for x in set(given))
    return are_right and all(any(agree(x, k) for x in given) for k in key)
