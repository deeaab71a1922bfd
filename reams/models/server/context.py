"""Finds the context of a server that cuts a long prompt in silence, as Ollama does."""

import random
from collections.abc import Callable
from threading import Lock

from reams.base.errors import InputError
from reams.models.server.errors import TooLong

# No real context is shorter. A server that reports less for a long prompt is not counting.
SHORTEST_CONTEXT = 32
# Each is one token in every vocabulary in use. Hosted APIs refuse one word said over and over.
_WORDS = ("the", "and", "of", "to", "in", "is", "it", "on", "as", "at", "by", "or")


class ContextGauge:
    """It sends a prompt of a known least length, and compares the server's count with that."""

    def __init__(self, count: Callable[[str], int]) -> None:
        """`count` sends a prompt, and gives the number of its tokens that the server read."""
        self._count = count
        self._lock = Lock()
        self._proven: float = SHORTEST_CONTEXT
        self._cut_at: int | None = None

    def may_have_cut(self, tokens: int) -> bool:
        """Whether a request that needed this many tokens may have lost some, with no error."""
        if self._cut_at is None and tokens > self._proven:
            with self._lock:
                if self._cut_at is None and tokens > self._proven:
                    # With room to spare, so that a run needs only a few such prompts.
                    self._measure(2 * tokens)
        return self._cut_at is not None and tokens > self._cut_at

    def _measure(self, tokens: int) -> None:
        words = " ".join(random.Random(tokens).choices(_WORDS, k=tokens))
        try:
            read = self._count(f"{words}\n\nReply with OK.")
        except (TooLong, InputError):
            read = 0  # It will say so whenever a prompt is too long.
        if SHORTEST_CONTEXT <= read < tokens:
            self._cut_at = read
        else:
            self._proven = read if read >= tokens else float("inf")
