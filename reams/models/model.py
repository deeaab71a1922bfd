"""What a back end is asked, and what it answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

Finish = Literal["stop", "length", "repetition", "context", "filtered"]


@dataclass(frozen=True)
class Prompt:
    """A request in words. Each back end puts it in its model's own format.

    A chat model gets the examples as earlier turns. Any other gets one text: each example's
    request and reply, a blank line, then this request and the prefill.
    """

    request: str
    examples: tuple[tuple[str, str], ...] = ()
    """(request, reply) pairs, least useful first: they are dropped from the front to fit."""
    prefill: str = ""
    """How the reply starts, where the back end can continue a reply."""
    system: str = ""


@dataclass(frozen=True)
class Request:
    prompt: Prompt
    max_tokens: int
    temperature: float = 0.0
    """Zero is greedy."""
    seed: int = 0
    """Decides this one sample, whatever else is in the batch. Unused when greedy."""
    stop: tuple[str, ...] = ()
    """Texts that end the reply after its prefill, and are left out of it."""
    watch: Callable[[str], None] | None = field(default=None, compare=False)
    """A local model calls it after each token, with all that it has written."""


@dataclass(frozen=True)
class Origin:
    """Where, and by what, a reply was written. It stays with the reply in any cache."""

    model: str
    """The model's identity: its back end, weights and precision."""
    machine: str
    """The processor or the GPU, or `a server`."""
    containerized: bool
    """The model ran in the runner's container."""
    commit: str | None = None
    """The kit's."""


@dataclass(frozen=True)
class Completion:
    prompt: str
    """The exact text that the model saw."""
    text: str
    """The whole reply, with its prefill if that was used."""
    prompt_tokens: int
    tokens: int
    finish: Finish
    """With `context` the request alone does not fit, and with `filtered` a server withheld the
    reply. There is no text in either case."""
    seconds: float
    """This reply's share of the time that its batch took."""
    examples: int = 0
    """How many of the prompt's examples fitted."""
    thoughts: str = ""
    """What a thinking model wrote first. It is no part of `text`."""
    origin: Origin | None = None
    """A run adds it. Replies that were stored without one have none."""


class Model(Protocol):
    """A language model. Making one is cheap: weights load on the first request."""

    @property
    def name(self) -> str:
        """What tables call it."""

    @property
    def identity(self) -> str:
        """Back end, weights and precision. Equal identities share cached completions."""

    @property
    def chat(self) -> bool:
        """Whether it follows instructions through a chat template."""

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Completion]]:
        """Yield each request's index with its completion, as soon as that is finished."""

    def close(self) -> None:
        """Free the weights. A later request loads them again."""
