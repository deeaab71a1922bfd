"""Make an entry of a row, by the kit's field names or those of GSM8K, MATH, SVAMP and mathQ."""

import datetime
import functools
import hashlib
import re
from collections.abc import Mapping
from typing import Any

from reams.errors import InputError
from reams.problems import public
from reams.problems.key import read_key
from reams.problems.problem import CATEGORIES, AnswerSpec, Entry, Problem
from reams.problems.readers.answers import check_backslashes, is_worked_solution, read_answer
from reams.problems.readers.numbers import Mark
from reams.problems.readers.row import (
    MAX_LABEL,
    MAX_QUESTION,
    NAMES,
    Fault,
    Row,
    Uncomputed,
    field_name,
    name_for,
    tidy,
)

_PLAIN_NUMBER = re.compile(r"-?\d{1,100}(\.\d{1,100})?", re.ASCII)
# These cannot be written as UTF-8, or end a string in C.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@functools.lru_cache
def _category_key(text: str) -> str:
    """Equal for `Counting & Probability` and `counting_and_probability`, `18.01` and `18,01`."""
    return field_name(text.replace("&", " and ").lower())


_PAPER_CATEGORIES = {_category_key(category): category for category in CATEGORIES}


def make_entry(row: Row, number: int, mark: Mark) -> Entry:
    """`number` counts the problems from 1, and is the id of one that has no other."""
    if row.fault:
        raise Fault(row.fault)
    for field in NAMES:
        if isinstance(row.get(field), Uncomputed):
            raise Fault(
                f"the {field} is a formula with no saved value. "
                "Open the workbook in a spreadsheet, and save it."
            )
    problem_id = _text(row.get("id"), "id") or _text(row.name, "id") or str(number)
    problem = Problem(problem_id, _question(row), _category(row))
    return Entry(problem, _answer(row, mark), _tags(row))


def is_keyed(row: Row) -> bool:
    """The row is one of mathQ's own problems, so the kit's key has a better answer than it has."""
    return _key_line(row) is not None


def _text(value: object, field: str, limit: int = MAX_LABEL) -> str:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        raise Fault(
            f"a spreadsheet turned the {field} into a date or a time ({value}). "
            "Format the column as Text, and type it again."
        )
    if isinstance(value, list | dict):
        raise Fault(f"the {field} is a list or an object. Write one object for each problem.")
    if value is None:
        return ""
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    if len(text) > limit:
        raise Fault(f"the {field} is longer than the limit of {limit:,} characters. Shorten it.")
    if _NOT_TEXT.search(text):
        raise Fault(f"the {field} holds a NUL or half of a surrogate pair. Delete that character.")
    return tidy(text)


def _question(row: Row) -> str:
    question = _text(row.get("question"), "question", MAX_QUESTION)
    if not question:
        raise Fault("the question is missing. Fill it in, or delete the problem.")
    if body := _text(row.fields.get("body"), "body", MAX_QUESTION - len(question)):
        question = public.svamp_question(body, question)
    check_backslashes(question, "question")
    return question


def _category(row: Row) -> str:
    name = name_for("category", row.fields)
    category = _text(row.get("category"), "category")
    if name == "course" and "_Question_" in row.name:
        category = public.mathq_category(row.name.rpartition("/")[2])
    elif name == "course" and category == "MATH":
        category = _text(row.fields.get("topic"), "topic")
    return _PAPER_CATEGORIES.get(_category_key(category), public.svamp_category(category))


def _answer(row: Row, mark: Mark) -> AnswerSpec:
    if line := _key_line(row):
        keyed: AnswerSpec = line["answer"]
        return keyed
    value, solution = row.get("answer"), row.fields.get("solution")
    is_mathq = name_for("answer", row.fields) == "program solution"
    if is_mathq and str(value).lower().endswith((".png", ".jpg", ".jpeg")):
        return {"unjudgeable": "The answer is a picture, and plots are judged by their data."}
    is_math = isinstance(solution, str) and is_worked_solution(solution)
    if is_math and isinstance(value, str) and value.strip() and not is_worked_solution(value):
        # The answer was cut from the solution's LaTeX, where `1,3` is always a list.
        value = rf"\boxed{{{value}}}"
    answer = read_answer(value, mark, row.dialect)
    if _NOT_TEXT.search(str(answer)):
        raise Fault("the answer holds a NUL or half of a surrogate pair. Delete that character.")
    if why := _why_unreadable(answer):
        # A few odd answers in a published set should not stop its thousands of others.
        if is_math or is_mathq:
            return {"unjudgeable": f"The judge cannot read the answer {answer}"}
        raise Fault(why)
    return answer


def _why_unreadable(answer: AnswerSpec) -> str | None:
    # Most files hold only plain numbers, and need not wait for SymPy to load.
    if isinstance(answer, str) and _PLAIN_NUMBER.fullmatch(answer):
        return None
    from reams.judge import check_answer

    try:
        check_answer(answer)
    except InputError as error:
        return str(error)
    return None


def _key_line(row: Row) -> Mapping[str, Any] | None:
    question = row.fields.get("original question")
    if name_for("answer", row.fields) != "program solution" or not isinstance(question, str):
        return None
    return _key_by_hash().get(hashlib.sha256(question.encode(errors="replace")).hexdigest())


@functools.cache
def _key_by_hash() -> dict[str, Mapping[str, Any]]:
    return {line["question_sha256"]: line for line in read_key().values()}


def _tags(row: Row) -> dict[str, str | int]:
    tags: dict[str, str | int] = {
        tag: text for tag in ("group", "kind", "difficulty") if (text := _text(row.get(tag), tag))
    }
    equation, answer = row.fields.get("equation"), row.get("answer")
    if (stated := _text(row.get("operations"), "number of operations")).isdecimal():
        tags["operations"] = int(stated)
    elif "body" in row.fields and isinstance(equation, str):
        tags["operations"] = public.count_operations(equation)
    elif isinstance(answer, str) and (operations := public.gsm8k_answer(answer)[1]):
        tags["operations"] = operations
    return tags
