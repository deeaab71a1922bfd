"""Seeded problems with programs, in splits that share no question."""

import hashlib
import itertools
import math
import random
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from reams.base.files import DATA
from reams.judge import describe
from reams.problem import Entry, Problem

Split = Literal["train", "validation", "held-out", "unseen"]


@dataclass(frozen=True)
class Template:
    """One of data/rl-templates.toml, which describes the fields."""

    name: str
    category: str
    question: str
    expression: str
    answer: str
    numbers: list[list[int]]
    trained: bool = True


@dataclass(frozen=True)
class Example:
    """A problem to train on."""

    entry: Entry
    program: str | None
    """What the warm start imitates. PPO needs none."""

    def target(self, programs: bool) -> str:
        """What supervised learning imitates."""
        if programs:
            return self.program or ""
        answer = self.entry.answer
        return answer if isinstance(answer, str) else describe(answer)


def generate(split: Split, count: int, seed: int) -> list[Example]:
    """Up to `count` different problems, taking the templates in turn. Fewer nest in more."""
    tables = tomllib.loads((DATA / "rl-templates.toml").read_text("utf-8"))["templates"]
    templates = (Template(**table) for table in tables)
    streams = [_instances(t, split, seed) for t in templates if t.trained != (split == "unseen")]
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*streams))
    return list(itertools.islice(filter(None, in_turn), count))


def _tenth(question: str) -> int:
    """A number from 0 to 9 that the text alone decides, so no seed moves it to another split."""
    return int.from_bytes(hashlib.sha256(question.encode()).digest()[:8]) % 10


def _instances(template: Template, split: Split, seed: int) -> Iterator[Example]:
    ranges = itertools.starmap(range, template.numbers)
    choices = [c for c in itertools.product(*ranges) if len(set(c)) == len(c)]
    random.Random(f"{seed}/{template.name}").shuffle(choices)
    for numbers in choices:
        question = template.question.format(*numbers)
        own = {0: "validation", 1: "held-out"}.get(_tenth(question), "train")
        if template.trained and own != split:
            continue
        name = "-".join(map(str, ("rl", template.name, *numbers)))
        # The formula is the kit's own, and never a user's or a model's.
        answer = eval(template.answer.format(*numbers), {"math": math, "Fraction": Fraction})
        problem = Problem(name, question, template.category)
        entry = Entry(problem, str(answer), {"template": template.name})
        yield Example(entry, f"print({template.expression.format(*numbers)})")
