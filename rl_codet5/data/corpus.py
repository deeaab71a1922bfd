"""What is trained on: the sources, the check against scored problems, and each step's batch."""

import hashlib
import json
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from reams.base.errors import InputError
from reams.problem import Entry, Problem
from reams.problems.published import mawps_asdiv
from rl_codet5.config import Data
from rl_codet5.data.generator import Example, generate
from rl_codet5.data.gsm8k import read_gsm8k
from rl_codet5.data.overlap import retyped_check, skeleton, wording
from rl_codet5.data.sets import validation_set
from rl_codet5.data.training_file import read_training_file

# The problems that a run scores, by their set.
Scored = Mapping[str, Sequence[Entry]]


@dataclass(frozen=True)
class TrainingSource:
    name: str
    weight: int
    examples: tuple[Example, ...]
    overlapping: int = 0
    """How many were left out for being like a scored problem."""


@dataclass(frozen=True)
class Corpus:
    sources: tuple[TrainingSource, ...]
    validation: tuple[Entry, ...]

    def digest(self) -> str:
        """A stored training resumes only under its digest, so this text can never change."""

        def text(entry: Entry) -> str:
            problem = entry.problem
            return (
                f"Entry(problem=Problem(id={problem.id!r}, question={problem.question!r}, "
                f"category={problem.category!r}), answer={entry.answer!r}, tags={entry.tags!r})"
            )

        rows = ", ".join(
            f"({source.weight}, {text(example.entry)}, {example.program!r})"
            for source in self.sources
            for example in source.examples
        )
        validation = ", ".join(map(text, self.validation)) + "," * (len(self.validation) == 1)
        return hashlib.sha256(f"([{rows}], ({validation}))".encode()).hexdigest()

    def batch(self, stream: str, step: int, size: int) -> list[Example]:
        """The examples of a step. They depend on nothing else, so resuming needs no state."""
        sources = [source for source in self.sources if source.examples]
        turns = _turns(tuple(source.weight for source in sources))
        examples = []
        for position in range(step * size, (step + 1) * size):
            cycle, turn = divmod(position, len(turns))
            index, within = turns[turn]
            source = sources[index]
            epoch, place = divmod(cycle * source.weight + within, len(source.examples))
            order = _order(f"{stream}/{source.name}/{epoch}", len(source.examples))
            examples.append(source.examples[order[place]])
        return examples


def load_corpus(data: Data, inputs: Mapping[str, Path], scored: Scored) -> Corpus:
    if data.file is not None:
        data = data.model_copy(update={"file": inputs.get(str(data.file), data.file)})
    found = []
    if data.generated_weight:
        examples = generate("train", data.generated, data.seed)
        found.append(TrainingSource("generated", data.generated_weight, tuple(examples)))
    if data.gsm8k_weight and "gsm8k" in inputs:
        found.append(TrainingSource("gsm8k", data.gsm8k_weight, tuple(read_gsm8k(inputs["gsm8k"]))))
    if data.mawps_asdiv_weight:
        problems = mawps_asdiv.word_problems("train", inputs.get(mawps_asdiv.SOURCE))
        examples = [Example(problem.entry(), problem.program()) for problem in problems]
        found.append(TrainingSource(mawps_asdiv.SOURCE, data.mawps_asdiv_weight, tuple(examples)))
    if data.file is not None:
        examples = read_training_file(data.file, data).training
        found.append(TrainingSource("file", data.file_weight, tuple(examples)))

    validation = validation_set(data, inputs.get(mawps_asdiv.SOURCE))
    overlaps = overlap_check([e.problem for name in scored for e in scored[name]], validation, data)
    sources = []
    for source in found:
        kept = tuple(e for e in source.examples if not overlaps(e.entry.problem.question))
        if not kept:
            raise InputError(
                f"Every training problem of the source '{source.name}' is also scored, or differs "
                "from a scored problem only in its numbers or notation. Train on other problems."
            )
        sources.append(replace(source, examples=kept, overlapping=len(source.examples) - len(kept)))
    if name := data.train_on_scored:
        own = trained_categories(data, (entry.problem.category for entry in scored[name]))
        examples = [Example(entry, None) for entry in scored[name] if entry.problem.category in own]
        sources.append(TrainingSource(name, 1, tuple(examples)))
    return Corpus(tuple(sources), tuple(validation))


def trained_categories(data: Data, categories: Iterable[str]) -> list[str]:
    """Those of a scored set that are trained on. A half is every other one, by name."""
    every = sorted(set(categories))
    return every[data.half - 1 :: 2] if data.half else every


def overlap_check(
    scored: Sequence[Problem], validation: Sequence[Entry], data: Data
) -> Callable[[str], bool]:
    """A test for a question that is scored, or is so with other numbers or another notation.

    The validation and held-out splits are of the training kind by design, so for them only
    the whole text counts.
    """
    same_kind = {entry.problem.question for entry in validation}
    same_kind |= {e.entry.problem.question for e in generate("held-out", data.held_out, data.seed)}
    texts = {wording(question) for question in same_kind}
    others = [problem.question for problem in scored if problem.question not in same_kind]
    skeletons = set(map(skeleton, others))
    is_retyped = retyped_check(others if data.leave_out_retyped else ())
    return lambda text: wording(text) in texts or skeleton(text) in skeletons or is_retyped(text)


def seed_of(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:7])


@lru_cache
def _turns(weights: tuple[int, ...]) -> list[tuple[int, int]]:
    """One cycle of (source, its nth example), with each source's turns spread evenly."""
    turns = [(index, n) for index, weight in enumerate(weights) for n in range(weight)]
    return sorted(turns, key=lambda turn: (turn[1] + 0.5) / weights[turn[0]])


@lru_cache(maxsize=8)
def _order(key: str, count: int) -> list[int]:
    return random.Random(key).sample(range(count), count)
