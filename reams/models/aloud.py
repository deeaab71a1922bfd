"""Shows a model's replies as they are written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from reams.models.model import Completion, Request
from reams.models.wrapped import Wrapped


@dataclass(frozen=True)
class Aloud(Wrapped):
    """It asks for one reply at a time. A server's is shown when it has arrived."""

    show: Callable[[str], None]

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Completion]]:
        return enumerate(map(self._written, requests))

    def _written(self, request: Request) -> Completion:
        shown = 0

        def watch(text: str) -> None:
            nonlocal shown
            # The last token may hold only part of a character.
            new = text.rstrip("\ufffd")[shown:]
            shown += len(new)
            self.show(new)

        [(_, completion)] = self.model.complete([replace(request, watch=watch)])
        watch(completion.thoughts + completion.text)
        self.show("\n\n")
        return completion
