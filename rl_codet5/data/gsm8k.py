"""GSM8K's training split, with programs made from its calculator notes."""

import json
import math
import re
import string
from pathlib import Path

from reams.problems.problem import Entry, Problem
from rl_codet5.data.generator import Example

TRAINING_SPLIT = "grade_school_math/data/train.jsonl"

NOTE = re.compile(r"<<([-+*/(). \d]+)=(-?[\d.]+)>>")
NUMBER = re.compile(r"\d+\.?\d*|\.\d+")
OPERATOR = re.compile(r"(?<=[\d)]) *(//|\*\*|[-+*/]) *")
# x and y belong to the preamble.
NAMES = string.ascii_lowercase[:23]


def read_gsm8k(folder: Path) -> list[Example]:
    examples = []
    with (folder / TRAINING_SPLIT).open(encoding="utf-8") as file:
        for number, line in enumerate(file, 1):
            item = json.loads(line)
            answer = item["answer"].rpartition("####")[2].strip().replace(",", "")
            problem = Problem(f"gsm8k-train-{number}", item["question"], "GSM8K")
            examples.append(Example(Entry(problem, answer), program(item["answer"], answer)))
    return examples


def program(solution: str, answer: str) -> str | None:
    """A line for each note, naming earlier results. None unless the notes end at the answer."""
    notes = [note for note in NOTE.findall(solution) if OPERATOR.search(note[0])]
    if not notes or len(notes) > len(NAMES) or not math.isclose(float(notes[-1][1]), float(answer)):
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
