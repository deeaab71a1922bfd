"""A user's training problems, read as a scored file is, with their programs if they have any."""

import hashlib
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

from reams.base.errors import InputError
from reams.problem import Entry, Problem, level_in
from reams.problems.readers.answers import is_worked_solution
from reams.problems.readers.choices import options_of
from reams.problems.readers.names import inner_fields
from reams.problems.readers.read import LoadedSet, is_unjudgeable, read_entries, read_rows
from reams.problems.readers.row import NOT_TEXT, Row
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


def read_training_file(path: Path, data: Data) -> TrainingFile:
    rows = read_rows(path, data.fields, MAX_BYTES, MAX_PROBLEMS)
    reading = _judgeable(read_entries(path, rows, data.skip_unreadable))
    entries = [
        replace(entry, problem=replace(entry.problem, level=level_in(entry.tags)))
        for entry in reading.entries
    ]
    if not (data.fields or data.skip_unreadable) and all(map(_is_in_the_kits_layout, rows)):
        entries = list(map(_as_digested, reading.rows, entries))
    reading = replace(reading, entries=entries)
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


def _is_in_the_kits_layout(row: Row) -> bool:
    line = row.record or {}
    is_plain = "answer" in line and not is_worked_solution(str(line["answer"]))
    has_more = options_of(row) or row.get("context")
    return row.place.startswith("line ") and "question" in line and is_plain and not has_more


def _as_digested(row: Row, entry: Entry) -> Entry:
    """A stored training's digest has such a problem untidied, and under its line's number."""
    line = row.record or {}
    question, category = str(line["question"]), str(line.get("category") or "")
    problem = Problem(row.place.replace(" ", "-"), question, category, entry.problem.level)
    return Entry(problem, entry.answer)
