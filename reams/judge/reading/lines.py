"""Reads a whole output into statements: its lines, its headings and its boxes."""

import re
from dataclasses import replace

from reams.judge.reading.alone import read_alone, with_primes
from reams.judge.reading.latex import BOX_CLOSE, BOX_OPEN
from reams.judge.reading.scanner import Scanner, scaled
from reams.judge.reading.statement import Statement, entries
from reams.judge.values.tree import TooLarge, Unreadable, Verbatim

MAX_JOINED_LINES = 200
# This much of what stands before a box is read for its label.
MAX_LEAD = 300

BOX = re.compile(f"{BOX_OPEN}([^{BOX_OPEN}{BOX_CLOSE}\n]*){BOX_CLOSE}")
_DENIAL = re.compile(
    r"\b(?:no (?:real |valid |such )?(?:solution|answer)s?(?: found| exists?)?|not found|undefined"
    r"|does not exist|cannot be determined)\W*$",
    re.IGNORECASE,
)
FAILURE = re.compile(
    r"^(?:[A-Z][a-z]\w*(?:Error|Exception):|Traceback \(|File \")"
    r"|^(?i:(?:an )?(?:error|exception)(?: occurred)?): *[A-Za-z]{2,} "
    r"|(?:cannot|can't|unable to) (?:determine|solve)"
)
_LEADS_ON = re.compile(r"(?:[:=?]|\bis|\bare)\s*$")


def read_statements(text: str) -> list[Statement]:
    """`text` is in plain notation."""
    statements: list[Statement] = []
    heading = label = ""
    lines = _logical_lines(text)
    for number, line in enumerate(lines):
        found = _line(line, number, is_last=number == len(lines) - 1)
        if found:
            if label and not found[0].label:
                found[0] = replace(found[0], label=label)
            if heading:
                found = [replace(s, context=f"{heading}\n{s.context}") for s in found]
            statements += [entry for statement in found for entry in entries(statement)]
            label = ""
        elif _DENIAL.search(line) or FAILURE.search(line):
            statements.append(Statement(Verbatim(line), line, line=number))
        elif any(character.isalpha() for character in line):
            heading = f"{label}\n{line}" if label else line
            label = line if _LEADS_ON.search(line) else ""
    return statements


def _logical_lines(text: str) -> list[str]:
    """The lines, joined where a bracket stays open, as it does in a printed matrix."""
    lines = [line.strip() for line in text.split("\n")]
    balances = [sum(map(line.count, "([{")) - sum(map(line.count, ")]}")) for line in lines]
    joined, start = [], 0
    while start < len(lines):
        depth, end = balances[start], start + 1
        while depth > 0 and end < min(len(lines), start + MAX_JOINED_LINES):
            depth, end = depth + balances[end], end + 1
        end = end if depth <= 0 else start + 1
        joined.append(" ".join(lines[start:end]))
        start = end
    return [line for line in joined if line.strip("[] ") or line == "[]"]


def _line(line: str, number: int, is_last: bool) -> list[Statement]:
    pieces = BOX.split(line)
    if len(pieces) == 1:
        line = with_primes(line) if "((d" in line else line
        try:
            return [] if FAILURE.search(line) else Scanner(line, number).scan(is_last)
        except TooLarge:
            if is_last:
                raise
            return [Statement(Verbatim(line), line, line=number)]
    found: list[Statement] = []
    sentence = 0
    for box in range(1, len(pieces) // 2 + 1):
        before, content, after = pieces[2 * box - 2 : 2 * box + 1]
        *others, frame = _around(before[-MAX_LEAD:] + " 0", number) or [Statement(Verbatim(""), "")]
        found += [replace(s, sentence=sentence + s.sentence) for s in others]
        sentence += len(re.findall(r"[.!?]\s", before))
        frame = replace(frame, line=number, sentence=sentence, box=box, aside=False)
        found += _boxed(content, frame, before, after)
    return found + [replace(s, sentence=sentence + s.sentence) for s in _around(pieces[-1], number)]


def _around(text: str, number: int) -> list[Statement]:
    try:
        return Scanner(text, number).scan()
    except TooLarge:
        return []


def _boxed(content: str, frame: Statement, before: str, after: str) -> list[Statement]:
    """A box is read as a key is, and takes its label from `frame`, a numeral in its place."""
    if frame.text != "0":
        frame = replace(frame, label="", left=None)
    unread = [replace(frame, value=Verbatim(content), text=content, left=None)]
    if before.rstrip().endswith(" not"):
        return unread
    try:
        first, *others = read_alone(content)
    except (Unreadable, TooLarge):
        return unread
    unit = re.match(r"\s*(°|[A-Za-z]+)", after)
    first = replace(
        first,
        label=f"{frame.label} {first.label}".strip(),
        context=frame.context + first.context,
        left=frame.left if first.left is None else first.left,
        unit=first.unit or (unit[1] if unit else ""),
        scaled=scaled(first.value, after.lstrip()),
    )
    inside = (first, *others)
    return [replace(s, line=frame.line, sentence=frame.sentence, box=frame.box) for s in inside]
