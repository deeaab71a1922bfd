"""GSM8K's training split, with programs made from its calculator notes."""

import math
import re
import string
from dataclasses import replace
from pathlib import Path

from reams.problem import Entry
from reams.problems.published.public import gsm8k_solutions
from rl_codet5.data.generator import Example

NOTE = re.compile(r"<<([-+*/(). \d]+)=(-?(?:\d+\.?\d*|\.\d+))>>")
NUMBER = re.compile(r"\d+\.?\d*|\.\d+")
OPERATOR = re.compile(r"(?<=[\d)]) *(//|\*\*|[-+*/]) *")
# x and y belong to the preamble.
NAMES = string.ascii_lowercase[:23]


def read_gsm8k(folder: Path) -> list[Example]:
    examples = []
    for number, (entry, solution) in enumerate(gsm8k_solutions(folder, "train"), 1):
        # A checkpoint resumes only on the same examples, and they have these ids and no tags.
        problem = replace(entry.problem, id=f"gsm8k-train-{number}")
        examples.append(Example(Entry(problem, entry.answer), program(solution, str(entry.answer))))
    return examples


def program(solution: str, answer: str) -> str | None:
    """A line for each note, naming earlier results. None unless the notes end at the answer."""
    notes = [note for note in NOTE.findall(solution) if OPERATOR.search(note[0])]
    if not 0 < len(notes) <= len(NAMES) or not NUMBER.fullmatch(answer.removeprefix("-")):
        return None
    if not math.isclose(float(notes[-1][1]), float(answer)):
        return None
    names: dict[float, str] = {}

    def named(number: re.Match[str]) -> str:
        return names.get(float(number[0]), re.sub(r"^0+(?=\d)", "", number[0]))

    expressions = []
    for name, (expression, value) in zip(NAMES, notes, strict=False):
        expressions.append(NUMBER.sub(named, OPERATOR.sub(r" \1 ", expression.strip())))
        names[float(value)] = name
    steps = [f"{name} = {step}" for name, step in zip(NAMES, expressions[:-1], strict=False)]
    return "\n".join([*steps, f"print({expressions[-1]})"])
