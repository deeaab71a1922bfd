"""Seeded problems with programs, in splits that share no question."""

import hashlib
import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from reams.problem import Entry, Problem
from rl_codet5.data.templates import TEMPLATES, Template

Split = Literal["train", "validation", "held-out", "unseen"]


@dataclass(frozen=True)
class Example:
    """A problem to train on."""

    entry: Entry
    program: str | None
    """What the warm start imitates. PPO needs none."""


def generate(split: Split, count: int, seed: int) -> list[Example]:
    """Up to `count` different problems, taking the templates in turn. Fewer nest in more."""
    streams = [
        _instances(template, category, split, seed)
        for category, templates in TEMPLATES.items()
        for template in templates
        if template.trained != (split == "unseen")
    ]
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*streams))
    return list(itertools.islice(filter(None, in_turn), count))


def tenth(question: str) -> int:
    """A number from 0 to 9 that the text alone decides, so no seed moves it to another split."""
    return int.from_bytes(hashlib.sha256(question.encode()).digest()[:8]) % 10


def _instances(template: Template, category: str, split: Split, seed: int) -> Iterator[Example]:
    choices = [c for c in itertools.product(*template.numbers) if len(set(c)) == len(c)]
    random.Random(f"{seed}/{template.name}").shuffle(choices)
    for numbers in choices:
        question = template.question.format(*numbers)
        if template.trained and split != {0: "validation", 1: "held-out"}.get(
            tenth(question), "train"
        ):
            continue
        problem = Problem("-".join(map(str, ("rl", template.name, *numbers))), question, category)
        entry = Entry(problem, str(template.answer(*numbers)), {"template": template.name})
        yield Example(entry, f"print({template.expression.format(*numbers)})")
