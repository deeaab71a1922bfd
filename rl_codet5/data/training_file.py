"""A user's training problems: JSON Lines with `question`, `answer` and perhaps `program`."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from reams.errors import InputError
from reams.problems.problem import Entry, Problem
from reams.text import read_text
from rl_codet5.data.generator import Example

MAX_BYTES = 200_000_000
VALIDATION_SHARE = 10


class Line(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    question: str = Field(pattern=r"\S")
    answer: str | dict[str, Any]
    program: str | None = None
    category: str = ""


def read_training_file(path: Path) -> tuple[list[Example], list[Example]]:
    """The problems to train on, and the tenth of the questions that is kept for validation."""
    from reams.judge import check_answer

    examples = []
    for number, text in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        if not text.strip():
            continue
        try:
            line = Line.model_validate_json(text)
            check_answer(line.answer)
        except ValidationError as error:
            fault = error.errors()[0]
            place = "".join(f"{part}: " for part in fault["loc"][:1])
            raise InputError(
                f"{path}, line {number}: {place}{fault['msg']}. Each line is a JSON object "
                "with a question, an answer and, for the warm start, a program."
            ) from None
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        problem = Problem(f"line-{number}", line.question, line.category)
        examples.append(Example(Entry(problem, line.answer), line.program or None))

    questions = {example.entry.problem.question for example in examples}
    if len(questions) < 2:
        raise InputError(f"{path} needs two different questions: one to train on, one to validate.")
    shuffled = sorted(questions, key=lambda question: hashlib.sha256(question.encode()).digest())
    kept = shuffled[: max(1, len(shuffled) // VALIDATION_SHARE)]
    by_question = {example.entry.problem.question: example for example in examples}
    apart = set(kept)
    training = [example for example in examples if example.entry.problem.question not in apart]
    return training, [by_question[question] for question in kept]
