"""Make an entry of a row: its id, question, category, answer and tags."""

import functools
import hashlib
import re
from collections.abc import Mapping
from typing import Any

from reams.base.errors import InputError
from reams.problem import CATEGORIES, AnswerSpec, Entry, Problem
from reams.problems.published import public
from reams.problems.published.key import read_key
from reams.problems.readers import choices
from reams.problems.readers.answers import PLAIN_NUMBER, is_worked_solution, read_answer, unlisted
from reams.problems.readers.backslashes import LATEX_ROLES, check_backslashes, with_backslashes
from reams.problems.readers.benchmarks import benchmark_of
from reams.problems.readers.names import ROLES, field_name
from reams.problems.readers.numbers import Mark
from reams.problems.readers.questions import question_of
from reams.problems.readers.row import (
    MAX_QUESTION,
    NOT_TEXT,
    Fault,
    Row,
    Uncomputed,
    text_of,
)


@functools.lru_cache
def _category_key(text: str) -> str:
    """Equal for `Counting & Probability` and `counting_and_probability`, `18.01` and `18,01`."""
    return field_name(text.replace("&", " and ").lower())


_PAPER_CATEGORIES = {_category_key(category): category for category in CATEGORIES}


def make_entry(
    row: Row, number: int, mark: Mark, pointing: choices.Pointing, *, keep_odd: bool
) -> Entry:
    """`number` counts the problems from 1, and is the id of one that has no other.

    With `keep_odd`, a benchmark's answer that cannot be read is unjudgeable, and no fault.
    """
    if row.fault:
        raise Fault(row.fault)
    for role in ROLES:
        if row.record is None and isinstance(row.get(role), Uncomputed):
            raise Fault(
                f"the {role} is a formula with no saved value. "
                "Open the workbook in a spreadsheet, and save it."
            )
    if benchmark_of(row):
        row = with_backslashes(row)
    for role in LATEX_ROLES:
        check_backslashes(row.get(role), role)
    problem_id = text_of(row.get("id"), "id") or text_of(row.name, "id") or str(number)
    options = choices.options_of(row)
    value = choices.chosen_answer(unlisted(row.get("answer")), options, pointing)
    question = choices.with_options(question_of(row), options, value, pointing)
    if len(question) > MAX_QUESTION:
        raise Fault(
            "with its context and options, the question is longer than the limit of "
            f"{MAX_QUESTION:,} characters. Shorten it."
        )
    problem = Problem(problem_id, question, _category(row))
    return Entry(problem, _answer(row, value, mark, keep_odd), _tags(row))


def is_keyed(row: Row) -> bool:
    """The row is one of mathQ's own problems, so the kit's key has a better answer than it has."""
    return _key_line(row) is not None


def _category(row: Row) -> str:
    name = row.name_of("category")
    category = text_of(row.get("category"), "category")
    if name == "course" and "_Question_" in row.name:
        category = public.mathq_category(row.name.rpartition("/")[2])
    elif name == "course" and category == "MATH":
        category = text_of(row.fields.get("topic"), "topic")
    return _PAPER_CATEGORIES.get(_category_key(category), public.svamp_category(category))


def _answer(row: Row, value: object, mark: Mark, keep_odd: bool) -> AnswerSpec:
    if line := _key_line(row):
        keyed: AnswerSpec = line["answer"]
        return keyed
    is_mathq = row.name_of("answer") == "program solution"
    if is_mathq and str(value).lower().endswith((".png", ".jpg", ".jpeg")):
        return {"unjudgeable": "The answer is a picture, and plots are judged by their data."}
    solution = row.fields.get("solution")
    is_math = isinstance(solution, str) and is_worked_solution(solution)
    if is_math and isinstance(value, str) and value.strip() and not is_worked_solution(value):
        # The answer was cut from the solution's LaTeX, where `1,3` is always a list.
        value = rf"\boxed{{{value}}}"
    benchmark = benchmark_of(row)
    try:
        answer = (
            benchmark.answer(row, value) if benchmark else read_answer(value, mark, row.dialect)
        )
    except Fault as fault:
        if keep_odd and row.record and (benchmark or is_math):
            return {"unjudgeable": f"In the file, {fault}"}
        raise
    if NOT_TEXT.search(str(answer)):
        raise Fault("the answer holds a NUL or half of a surrogate pair. Delete that character.")
    if why := _why_unreadable(answer):
        if keep_odd and (benchmark or is_math or is_mathq):
            return {"unjudgeable": f"The judge cannot read the answer {answer}"}
        raise Fault(why)
    return answer


def _why_unreadable(answer: AnswerSpec) -> str | None:
    # Most files hold only plain numbers, which the judge can always read.
    if isinstance(answer, str) and PLAIN_NUMBER.fullmatch(answer):
        return None
    from reams.judge import check_answer

    try:
        check_answer(answer)
    except InputError as error:
        return str(error)
    return None


def _key_line(row: Row) -> Mapping[str, Any] | None:
    question = row.fields.get("original question")
    if row.name_of("answer") != "program solution" or not isinstance(question, str):
        return None
    return _key_by_hash().get(hashlib.sha256(question.encode(errors="replace")).hexdigest())


@functools.cache
def _key_by_hash() -> dict[str, Mapping[str, Any]]:
    return {line["question_sha256"]: line for line in read_key().values()}


def _tags(row: Row) -> dict[str, str | int]:
    tags: dict[str, str | int] = {
        tag: text for tag in ("group", "kind", "difficulty") if (text := text_of(row.get(tag), tag))
    }
    equation, answer = row.fields.get("equation"), row.get("answer")
    if (stated := text_of(row.get("operations"), "number of operations")).isdecimal():
        tags["operations"] = int(stated)
    elif "body" in row.fields and isinstance(equation, str):
        # SVAMP's training file writes `* number0 number1`.
        is_prefix = re.match(r"[-+*/] ", equation)
        signs = len(re.findall(r"[-+*/] ", equation))
        tags["operations"] = signs if is_prefix else public.count_operations(equation)
    elif isinstance(answer, str) and (operations := public.gsm8k_answer(answer)[1]):
        tags["operations"] = operations
    return tags
