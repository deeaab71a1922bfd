"""The base of a model that passes its requests on to another."""

from dataclasses import dataclass

from reams.models.model import Model


@dataclass(frozen=True)
class Wrapped:
    """A subclass adds `complete`."""

    model: Model

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def identity(self) -> str:
        return self.model.identity

    @property
    def chat(self) -> bool:
        return self.model.chat

    def close(self) -> None:
        self.model.close()
