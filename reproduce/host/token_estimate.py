"""Estimates the tokens that a run would send to its servers and get back.

The run's methods are tried on a few made-up problems, against a model that only counts, so the
estimate follows the prompts, the settings and the cache. A user's own method is not run.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from reams.base.progress import quietly
from reams.methods.interface import Attempt, Tools
from reams.models.model import Completion, Request
from reams.models.prompting import as_messages
from reams.problem import Problem
from reams.sandbox.execution import Execution
from reproduce.config.profile import PlannedExperiment, Profile
from reproduce.config.registry import find_method
from reproduce.host.plan import read_set, set_name
from reproduce.store.records import MethodFacts

TRIAL_PROBLEMS = 32
# Mathematics and code take more tokens than prose does.
CHARACTERS_PER_TOKEN = 3
TEMPLATE_TOKENS = 10
# The number of problems and their mean length, for a dry run that has downloaded nothing.
PUBLIC_SETS = {
    "mathq": (265, 143),
    "mathq-varied": (123, 138),
    "mathq-dev": (259, 149),
    "svamp": (1000, 162),
    "svamp-no-question": (1000, 113),
    "svamp-varied": (998, 162),
    "mawps-asdiv": (1660, 140),
    "mawps-asdiv-held-out": (400, 140),
    "mawps-asdiv-held-out-varied": (394, 140),
    "gsm8k": (1319, 239),
    "gsm8k-train": (7473, 234),
}


@dataclass(frozen=True)
class Scenario:
    words: str
    half_right: bool
    """Otherwise no attempt is correct."""
    length: float
    """The share of its token limit that a reply takes."""

    def is_right(self, attempt: Attempt) -> bool:
        """Each bit of the problem's number decides one attempt, so the halves come out even."""
        return self.half_right and bool(int(attempt.problem.id) >> attempt.number % 5 & 1)

    def agree(self, a: Attempt, b: Attempt) -> bool:
        return a is b or (self.is_right(a) and self.is_right(b))


SCENARIOS = (
    Scenario("If half the programs are right and replies take a quarter of the limit", True, 0.25),
    Scenario("If none is right and every reply reaches the limit", False, 1),
)


@dataclass(frozen=True)
class Usage:
    requests: int
    prompt_tokens: int
    reply_tokens: int


def describe_tokens(profile: Profile, methods: Mapping[str, MethodFacts]) -> list[str]:
    lines = []
    for scenario in SCENARIOS:
        if usages := estimate(profile, methods, scenario):
            lines.append(f"{scenario.words}:")
        lines += [
            f"  {role}: {_rough(usage.requests)} requests, {_rough(usage.prompt_tokens)} tokens "
            f"in, {_rough(usage.reply_tokens)} out"
            for role, usage in usages.items()
        ]
    if lines:
        lines.append("A model that thinks may write its `thinking_tokens` more for each request.")
        lines += [
            f"{name} is your own, and is not counted."
            for name in profile.methods
            if name in methods and not profile.methods[name].base
        ]
    return lines


def estimate(
    profile: Profile, methods: Mapping[str, MethodFacts], scenario: Scenario
) -> dict[str, Usage]:
    """By role, for the served models that write."""
    served = {role for role, spec in profile.models.items() if spec.server and role != "embed"}
    models = {
        role: _Counting(role, spec.chat is not False, scenario.length)
        for role, spec in profile.models.items()
    }
    for experiment in profile.experiments:
        built_in = [
            name for name in experiment.methods if profile.base_of(name) not in profile.methods
        ]
        names = [name for name in built_in if served.intersection(methods[name].roles)]
        if not names:
            continue
        count, length = _size(experiment, profile)
        problems = [
            Problem(str(n), f"{n:03} {set_name(experiment.set)} ".ljust(length, "x"), "")
            for n in range(min(count, TRIAL_PROBLEMS))
        ]
        for model in models.values():
            model.weight = count / len(problems)
        for name in names:
            for seed in methods[name].seeds:
                tools = Tools(
                    model=models.__getitem__,
                    sandbox=_NoSandbox(),
                    same_answer=scenario.agree,
                    is_correct=scenario.is_right,
                    embed=lambda texts: [[1.0]] * len(texts),
                    settings=profile.settings_of(name),
                    seed=seed,
                )
                with quietly():
                    list(find_method(name, profile, {}).run(problems, tools))
    return {
        role: Usage(*(round(model.used[what]) for what in ("requests", "in", "out")))
        for role, model in models.items()
        if role in served and model.used
    }


@dataclass
class _Counting:
    name: str
    chat: bool
    length: float
    weight: float = 1
    """How many real problems each made-up one stands for."""
    identity: str = ""
    used: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    asked: set[Request] = field(default_factory=set)

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Completion]]:
        for index, request in enumerate(requests):
            turns = [turn["content"] for turn in as_messages(request.prompt)]
            read = sum(len(turn) // CHARACTERS_PER_TOKEN + TEMPLATE_TOKENS for turn in turns)
            written = max(1, round(self.length * request.max_tokens))
            if request not in self.asked:
                self.asked.add(request)
                for what, count in (("requests", 1), ("in", read), ("out", written)):
                    self.used[what] += self.weight * count
            # Replies differ as a real model's would, or the next request would seem cached.
            text = str(zlib.crc32(repr(request).encode()))
            text = text.ljust(written * CHARACTERS_PER_TOKEN, "x")
            yield (
                index,
                Completion("", text, read, written, "stop", 0, len(request.prompt.examples)),
            )

    def close(self) -> None:
        """It holds nothing."""


class _NoSandbox:
    def run(self, programs: Sequence[str]) -> list[Execution]:
        return [Execution("ok", "0\n") for _ in programs]


def _size(experiment: PlannedExperiment, profile: Profile) -> tuple[int, int]:
    """The number of problems, and the mean length of their questions."""
    name = experiment.set
    if name in PUBLIC_SETS:
        count, length = PUBLIC_SETS[name]
    else:
        questions = [entry.problem.question for entry in read_set(experiment, profile).entries]
        count, length = len(questions), sum(map(len, questions)) // len(questions)
    return min(count, experiment.limit or count), length


def _rough(count: int) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
