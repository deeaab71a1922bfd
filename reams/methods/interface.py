"""A method takes problems and tools, yields attempts, and closes each problem with an outcome."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NoReturn

from pydantic import Field

from reams.base.config_table import ConfigTable
from reams.base.errors import InputError
from reams.base.progress import progress, say_once
from reams.methods.prompts import Prompts, Wording
from reams.models.model import Model, Origin, Prompt, Request
from reams.problem import Problem
from reams.sandbox.execution import Execution, Sandbox

# With more of a stage's replies cut off than this, the token limit decides the score.
MOST_CUT_OFF = 0.1


class Settings(ConfigTable):
    """The `[settings]` table of a profile."""

    program_tokens: int = Field(512, gt=0, description="longest program")
    reasoning_tokens: int = Field(768, gt=0, description="longest explanation")
    solution_tokens: int = Field(768, gt=0, description="longest chain-of-thought reply")
    rounds: int = Field(1, gt=0, description="of reasoning: 1 in Algorithm 1, more in Figure 2")
    examples: int = Field(5, ge=0, description="most examples in a few-shot prompt")
    temperature: float = Field(0.7, gt=0, description="of every sampled reply")
    blind_attempts: int = Field(6, ge=2, description="most tries of reams-blind")
    prompts: Prompts = Prompts()


@dataclass(frozen=True)
class Call:
    """One request to a model, and its reply."""

    role: str
    model: str
    prompt: str
    completion: str
    prompt_tokens: int
    tokens: int
    finish: str
    seconds: float
    examples: int = 0
    thoughts: str = ""
    """What a thinking model wrote before its reply. They count in `tokens`."""
    origin: Origin | None = None


@dataclass(frozen=True)
class Attempt:
    """One try at a problem. The kit judges it after the method has yielded it."""

    problem: Problem
    number: int
    """Counts this method's tries at this problem, from 0."""
    calls: tuple[Call, ...] = ()
    program: str | None = None
    execution: Execution | None = None
    """None where no program ran. The last call's reply is then the output."""
    notes: Mapping[str, str | int | float | bool] = field(default_factory=dict)
    """Anything else to keep in the record."""

    @property
    def output(self) -> str:
        if self.execution is not None:
            return self.execution.stdout
        return self.calls[-1].completion if self.calls else ""


@dataclass(frozen=True)
class Outcome:
    """The attempt that counts for a method, or None where it abstains."""

    problem: Problem
    attempt: int | None
    confirmed: bool | None = None
    """Whether independent routes agreed on the answer. None if the method does not say."""


def warn_of_cut_offs(calls: Collection[Call]) -> None:
    """Methods share replies through the cache, and only the first to get them warns."""
    for role, asked in Counter(call.role for call in calls).items():
        cut_off = [call for call in calls if call.role == role and call.finish == "length"]
        if len(cut_off) > MOST_CUT_OFF * asked:
            say_once(
                f"  Warning: {len(cut_off)} of the {role} model's {asked} replies were cut off at "
                f"the token limit. To raise it, see `settings` in docs/profiles.md.",
                about=frozenset((call.model, call.prompt, call.completion) for call in cut_off),
            )


def _same_answer(a: Attempt, b: Attempt) -> bool:
    from reams.judge import Judge

    return Judge().same_answer(a.output, b.output)


def _no_gate(attempt: Attempt) -> NoReturn:
    raise InputError("Only a method that is declared answer_gated may call tools.is_correct.")


def _no_embedder(texts: Sequence[str]) -> NoReturn:
    raise InputError("There is no embedding model here.")


def _no_replay(problem: Problem) -> NoReturn:
    raise InputError("Only the replay of Codex is given the published programs.")


@dataclass(frozen=True)
class Tools:
    """All that a method may use."""

    model: Callable[[str], Model]
    """The model of a role, such as `code` or `reason`."""
    sandbox: Sandbox
    same_answer: Callable[[Attempt, Attempt], bool] = _same_answer
    """Whether two attempts gave one final answer. It never looks at the key."""
    is_correct: Callable[[Attempt], bool] = _no_gate
    """The judge's yes or no, for an answer-gated method."""
    embed: Callable[[Sequence[str]], Sequence[Sequence[float]]] = _no_embedder
    """Sentence embeddings of unit length, for a method with the role `embed`."""
    settings: Settings = field(default_factory=Settings)
    seed: int = 0
    published_program: Callable[[Problem], str] = _no_replay
    """Codex's program for a mathQ problem, for a method that `replays`."""
    first_seed: int = 0
    """The seed of the methods that run only once."""

    def ask(
        self,
        role: str,
        prompts: Mapping[Problem, Prompt],
        *,
        max_tokens: int,
        stop: tuple[str, ...] = (),
        sample: int | None = None,
    ) -> dict[Problem, Call]:
        """Ask one model about a batch of problems: greedily, or as sample number `sample`."""
        if not prompts:
            return {}
        model = self.model(role)
        requests = [Request(prompt, max_tokens, stop=stop) for prompt in prompts.values()]
        if sample is not None:
            temperature = self.settings.temperature
            requests = [
                replace(request, temperature=temperature, seed=self._seed(problem, sample))
                for problem, request in zip(prompts, requests, strict=True)
            ]
        calls = {}
        with progress(f"  {role} model", len(requests)) as advance:
            for index, reply in model.complete(requests):
                calls[index] = Call(
                    role,
                    model.name,
                    reply.prompt,
                    reply.text,
                    reply.prompt_tokens,
                    reply.tokens,
                    reply.finish,
                    reply.seconds,
                    reply.examples,
                    reply.thoughts,
                    reply.origin,
                )
                advance(1)
        warn_of_cut_offs(calls.values())
        return {problem: calls[index] for index, problem in enumerate(prompts)}

    def _seed(self, problem: Problem, sample: int) -> int:
        digest = hashlib.sha256(f"{self.seed}/{problem.id}/{sample}".encode()).digest()
        # 31 bits, which every server accepts.
        return int.from_bytes(digest[:4]) >> 1


AttemptsAndOutcomes = Iterable[Attempt | Outcome]
ShardBy = Literal["problem", "category"]
Family = Literal["control", "no key", "no program"]


@dataclass(frozen=True)
class Method:
    """A way to solve problems, and what the report must know about it."""

    name: str
    run: Callable[[Sequence[Problem], Tools], AttemptsAndOutcomes]
    roles: tuple[str, ...] = ("code",)
    """The models that it asks."""
    answer_gated: bool = False
    """It looks at the judge's yes or no to decide whether to try again."""
    sampled: bool = False
    """It depends on the seed, so it runs once for each of the profile's seeds."""
    contains: tuple[str, ...] = ()
    """Methods that it cannot lose to, by construction."""
    shard_by: ShardBy | None = None
    """The least that it needs in its batch to treat a problem as it would in the whole set. With
    None it may look at any other problem, and a run that is split gives it whole to one shard.
    Otherwise, on served models, it is run on many small batches at once, in threads."""
    replays: bool = False
    """It runs the programs that were published with mathQ, and asks no model."""
    title: str = ""
    """What a sentence of the report calls a built-in method."""
    summary: str = ""
    """What the report says that it does."""
    family: Family | None = None
    """A `control` is compared with REAMS, and the others with `zero-shot`."""
    prompts: tuple[Wording, ...] = ()
    """A built-in method's own keys of `[settings.prompts]`."""
