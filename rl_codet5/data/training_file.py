"""A user's training problems, read as a scored file is, with their programs if they have any."""

import hashlib
import json
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from reams.base.errors import InputError
from reams.problem import AnswerSpec, Entry, Problem
from reams.problems.readers.answers import is_worked_solution, published_answer
from reams.problems.readers.choices import options_of
from reams.problems.readers.names import Names, inner_fields
from reams.problems.readers.read import LoadedSet, is_unjudgeable, read_entries, read_rows
from reams.problems.readers.row import NOT_TEXT, Fault, Row
from rl_codet5.config import Data
from rl_codet5.data import gsm8k
from rl_codet5.data.generator import Example

MAX_BYTES = 200_000_000
# More than that many bytes of JSON Lines can hold.
MAX_PROBLEMS = 8_000_000
VALIDATION_SHARE = 10


@dataclass(frozen=True)
class TrainingFile:
    training: list[Example]
    validation: list[Example]
    """A tenth of the questions."""
    reading: LoadedSet
    """What was left out, and why."""


class PlainLine(BaseModel):
    """A line of the kit's own layout for training problems."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    question: str = Field(pattern=r"\S")
    answer: str | dict[str, Any]
    program: str | None = None
    category: str = ""


def read_training_file(path: Path, data: Data) -> TrainingFile:
    rows = read_rows(path, data.fields, MAX_BYTES, MAX_PROBLEMS)
    if not (data.fields or data.skip_unreadable) and (examples := _as_written(rows)):
        entries = [example.entry for example in examples]
        reading = LoadedSet(str(path), entries, rows, doubt=_doubt(path, rows))
    else:
        reading = _judgeable(read_entries(path, rows, data.skip_unreadable))
        pairs = zip(reading.rows, reading.entries, strict=True)
        examples = [Example(entry, _program(row, entry)) for row, entry in pairs]

    by_question = {example.entry.problem.question: example for example in examples}
    if len(by_question) < 2:
        raise InputError(f"{path} needs two different questions: one to train on, one to validate.")
    shuffled = sorted(by_question, key=lambda question: hashlib.sha256(question.encode()).digest())
    kept = shuffled[: max(1, len(shuffled) // VALIDATION_SHARE)]
    apart = set(kept)
    training = [example for example in examples if example.entry.problem.question not in apart]
    return TrainingFile(training, [by_question[question] for question in kept], reading)


def _judgeable(reading: LoadedSet) -> LoadedSet:
    """Without the problems whose reward could never rise."""
    pairs = list(zip(reading.rows, reading.entries, strict=True))
    odd = [f"{row.place}: its answer is unjudgeable." for row, e in pairs if is_unjudgeable(e)]
    return replace(
        reading,
        entries=[entry for _, entry in pairs if not is_unjudgeable(entry)],
        rows=[row for row, entry in pairs if not is_unjudgeable(entry)],
        left_out=reading.left_out + odd,
        notices=[notice for notice in reading.notices if "unjudgeable" not in notice],
    )


def _program(row: Row, entry: Entry) -> str | None:
    """The row's program, or one made from the calculator notes of its solution."""
    # Lila gives a list of programs, any of which will do.
    value = row.get("program")
    value = value[0] if isinstance(value, list) and value else value
    if isinstance(value, str) and value.strip() and not NOT_TEXT.search(value):
        # A space after the separator, or an indented block, would not compile.
        return textwrap.dedent(value.replace("\r\n", "\n")).lstrip()
    if "program" in row.names.chosen:
        return None
    texts = (*row.fields.values(), *(text for _, text in inner_fields(row.record or {})))
    solution = next((t for t in texts if isinstance(t, str) and gsm8k.NOTE.search(t)), "")
    return gsm8k.program(solution, str(entry.answer))


def _as_written(rows: Sequence[Row]) -> list[Example] | None:
    """The examples of a file in the kit's own layout, untidied and with their lines as ids.

    A checkpoint resumes only on the very examples that it began on, and the split follows each
    question's exact text.
    """
    from reams.judge import check_answer

    examples = []
    for row in rows:
        if not row.place.startswith("line "):
            return None
        try:
            line = PlainLine.model_validate_json(json.dumps(row.record))
            check_answer(line.answer)
            if options_of(row) or row.get("context") or _is_solution(line.answer):
                return None
        except (ValidationError, InputError, Fault):
            return None
        problem = Problem(row.place.replace(" ", "-"), line.question, line.category)
        examples.append(Example(Entry(problem, line.answer), line.program or None))
    return examples if len({row.place for row in rows}) == len(rows) else None


def _is_solution(answer: AnswerSpec) -> bool:
    """It holds working, as GSM8K's answers do, so that the judge would misread it as it stands."""
    from reams.judge import Case, Judge

    if not isinstance(answer, str) or not is_worked_solution(answer):
        return False
    if gsm8k.NOTE.search(answer):
        return True
    [found] = Judge().judge([Case(answer, rf"\boxed{{{published_answer(answer)}}}")])
    return found.verdict != "correct"


def _doubt(path: Path, rows: Sequence[Row]) -> str | None:
    """What scoring would refuse in rows that are taken as they are written."""
    try:
        numbered = [replace(row, names=Names({"id": ""})) for row in rows]
        return read_entries(path, numbered, skip_unreadable=False).doubt
    except InputError as error:
        return str(error)
