"""Keeps one model's weights in memory at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reams.models.model import Completion, Model, Request
from reams.models.wrapped import Wrapped


class OneAtATime:
    def __init__(self) -> None:
        self._loaded: Model | None = None

    def wrap(self, model: Model) -> Model:
        """The same model, which frees the last one that was asked before it loads."""
        return _Turn(model, self)

    def turn_to(self, model: Model | None) -> None:
        if self._loaded is not None and self._loaded is not model:
            self._loaded.close()
        self._loaded = model

    def close(self) -> None:
        self.turn_to(None)


@dataclass(frozen=True)
class _Turn(Wrapped):
    turns: OneAtATime

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Completion]]:
        self.turns.turn_to(self.model)
        return self.model.complete(requests)
