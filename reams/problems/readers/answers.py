"""Take the answer out of a cell or a field, and notice what a spreadsheet did to it."""

import datetime
import json
import re
from collections.abc import Mapping

from reams.problem import AnswerSpec
from reams.problems.readers.numbers import Mark, plain_number
from reams.problems.readers.row import MAX_ANSWER, Dialect, Fault, tidy
from reams.replies.worked_solution import BOXED, final_answer

PLAIN_NUMBER = re.compile(r"-?\d{1,100}(\.\d{1,100})?", re.ASCII)
_AS_TEXT = "Format the column as Text, and type the answer again."
_BLANKS = ("", "-", "–", "—", "?", "n/a", "na", "nan", "null", "tbd", "todo", "\\n")
_ERROR = re.compile(r"#[A-ZÀ-Ý/0_]+[!?]|#N/?[AV]|#{3,}|Err:\d+")
# English, German, French and Spanish short names, which spreadsheets write in place of 1/2 or 3-4.
_MONTH = (
    "(?:jan|ene|feb|fév|mar|mär|mrz|apr|avr|abr|may|mai|jun|jul|jui|aug|aoû|ago|sep|oct|okt|nov"
    "|dec|dez|déc|dic)[a-zûé]{0,6}\\.?"
)
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m|z|[-+]\d\d:?\d\d)?"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d|\d{{4}})"
    rf"|\d\d?(?:[-/]|\. ?){_MONTH}(?:[-/ ]\d{{2,4}})?|{_MONTH}[-/]\d{{1,4}}"
    rf"|\d\d? {_MONTH} \d{{4}}|{_MONTH} \d\d?, \d{{4}})(?:[ t]{_TIME})?"
    r"|\d\d?:\d\d:00(?: [ap]m)?",
    re.IGNORECASE,
)
# A spreadsheet writes 123456789012 as 1.23457E+11.
_ROUNDED = re.compile(r"-?\d[.,]\d{4,}E\+(?:1[1-9]|[2-9]\d|\d{3})")


def read_answer(value: object, mark: Mark, dialect: Dialect) -> AnswerSpec:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        raise _date_fault(str(value).removesuffix(" 00:00:00"))
    if isinstance(value, Mapping):
        _check_length(json.dumps(value, default=str))
        return value
    if not isinstance(value, str):
        return read_answer(written(value), ".", "plain")

    text = tidy(value)
    if _ERROR.fullmatch(text):
        raise Fault(f"the answer is the spreadsheet's error {text!r}. {_AS_TEXT}")
    if is_worked_solution(text):
        if (final := final_answer(text)) is None:
            raise Fault(r"the solution's last \boxed{ is never closed. Add the missing brace.")
        check_present(final)
        _check_length(final)
        return final
    if re.search(r"^#{1,6} \w", text, re.MULTILINE):
        raise Fault(r"the answer is a solution with headings. Put its result in \boxed{}.")
    _check_length(text)
    text = _unguarded(text)
    check_present(text)
    if re.match(r'\{\s*"', text):
        return _typed_entry(text)
    if _DATE.fullmatch(text):
        raise _date_fault(text)
    if _ROUNDED.fullmatch(text):
        raise Fault(
            f"the answer {text!r} looks like a long number that a spreadsheet rounded. {_AS_TEXT} "
            "If it is exact, write it with a small e."
        )
    if text.startswith("="):
        raise Fault(f"the answer {text!r} is a formula. Write its value, or leave out the `=`.")
    return plain_number(text, mark, dialect)


def is_worked_solution(text: str) -> bool:
    return final_answer(text) is not None or bool(BOXED.search(text))


def published_answer(value: object) -> AnswerSpec:
    """A benchmark's answer, in which no comma, bracket or colon is a spreadsheet's doing."""
    if not isinstance(value, str) or is_worked_solution(value):
        return read_answer(value, ".", "plain")
    check_present(text := tidy(value))
    _check_length(text)
    try:
        return read_answer(text, ".", "plain")
    except Fault:
        return text


def unlisted(value: object) -> object:
    """OlympiadBench and Lila put their one answer in a list, which does not make it a vector."""
    is_one_text = isinstance(value, list) and len(value) == 1 and isinstance(value[0], str)
    return value[0] if isinstance(value, list) and is_one_text else value


def written(value: object) -> str:
    """A number, a truth value or a list from JSON, as text."""
    if isinstance(value, list):
        return f"[{', '.join(map(written, value))}]" if value else ""
    return "" if value is None else str(value)


def _unguarded(text: str) -> str:
    """Without the `'1/2` or `="1/2"` that keeps a spreadsheet from converting it."""
    found = re.fullmatch(r"""'([^']*)'?|="([^"]*)\"""", text)
    return (found[1] or found[2] or "").strip() if found else text


def check_present(text: str) -> None:
    if text.casefold() in _BLANKS:
        raise Fault(
            f"the answer is missing{f' ({text!r})' if text else ''}. Fill it in, or delete the "
            "problem; `reams solve` takes a question that has no known answer."
        )


def _check_length(text: str) -> None:
    if len(text) > MAX_ANSWER:
        raise Fault(
            f"the answer is longer than the limit of {MAX_ANSWER:,} characters. "
            "Give only the final answer."
        )


def _date_fault(text: str) -> Fault:
    return Fault(
        f"the answer {text!r} is a date or a time, which is what a spreadsheet makes of 1/2, 3-4 "
        f"or 3:2. {_AS_TEXT} If it is meant, write it as "
        f'{{"kind": "word", "value": "{text}"}}.'
    )


def _typed_entry(text: str) -> AnswerSpec:
    try:
        entry: AnswerSpec = json.loads(text)
    except ValueError as error:
        raise Fault(f"the answer opens like a typed entry, but is not JSON ({error}).") from error
    return entry
