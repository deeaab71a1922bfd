"""Checks that stored replies are a model's own, by leading the model through each one's text.

At each position the model scores its tokens as it did when writing, with the sample's noise. One
that is nearly the best must continue the text. This is the test of Token-DiFR (Karvonen et al.,
arXiv 2511.20621), except that it needs no stored tokens.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import torch

from reams.models.local.backend import LocalModel
from reams.models.local.reply import Reply
from reams.models.model import Completion, Request

# In logits. Another processor or precision seldom moves a token's lead as far (docs/artifact.md).
TOLERANCE = 2.0
# The tokens that one step reads ahead. Those after a wrong one are read again.
READ_AHEAD = 96
# Spelling a text in other tokens changes their count by less than this.
MISCOUNT = 0.03
# Of one reply. Nearly all need just one.
MOST_READINGS = 4
SHOWN_CHARACTERS = 30


@dataclass(eq=False, kw_only=True)
class Retraced(Reply):
    stored: Completion
    flipped: frozenset[int] = frozenset()
    """The positions at which it takes the second of two tokens that both continue the text."""
    ties: dict[int, float] = field(default_factory=dict)
    """Each such position that is not flipped, with the first token's lead."""
    largest_gap: float = 0.0
    fault: str = ""

    def choose(self, logits: torch.Tensor) -> int:
        scores = self.scores(logits)
        best = int(scores.argmax())
        near = np.flatnonzero(scores >= scores[best] - TOLERANCE)
        fitting = sorted(filter(self._continues, map(int, near)), key=lambda token: -scores[token])
        if not fitting:
            thoughts, text = self._thoughts_and_text()
            last, own = (text or thoughts)[-SHOWN_CHARACTERS:], self.tokenizer.decode([best])
            self.fault = f"after {last!r} the model writes {own!r}, and the reply does not"
            return best
        position, token = len(self.tokens), fitting[0]
        if fitting[1:] and position in self.flipped:
            token = fitting[1]
        elif fitting[1:]:
            self.ties[position] = float(scores[token] - scores[fitting[1]])
        self.largest_gap = max(self.largest_gap, float(scores[best] - scores[token]))
        return token

    def add(self, token: int) -> None:
        super().add(token)
        if self.fault:
            self.finish = "stop"
        elif self.finish:
            self.fault = self._fault_at_the_end()

    def foreseen(self) -> list[int]:
        thoughts, text = self._thoughts_and_text()
        is_thinking = thoughts != self.stored.thoughts
        written = len(thoughts if is_thinking else text)
        rest = [token for token, start in self._spellings[not is_thinking] if start >= written]
        return (self._taken_back[len(self.tokens) :] + rest)[:READ_AHEAD]

    @cached_property
    def _spellings(self) -> list[list[tuple[int, int]]]:
        """The usual tokens of the thoughts and of the text, each with its first character."""
        texts = [self.stored.thoughts, self.stored.text]
        found = self.tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True)
        return [
            [(token, start) for token, (start, _) in zip(tokens, spans, strict=True)]
            for tokens, spans in zip(found["input_ids"], found["offset_mapping"], strict=True)
        ]

    def _continues(self, token: int) -> bool:
        self.tokens.append(token)
        thoughts, text = self._thoughts_and_text()
        self.tokens.pop()
        stored = self.stored
        if token in self.end_tokens:
            return (thoughts, text) == (stored.thoughts, stored.text)
        if not text:
            return _begins(stored.thoughts, thoughts)
        beyond = text.removeprefix(stored.text)
        is_stop = any(stop[: len(beyond)] == beyond[: len(stop)] for stop in self.request.stop)
        has_ended = text.startswith(stored.text) and is_stop
        return thoughts == stored.thoughts and (has_ended or _begins(stored.text, text))

    def _fault_at_the_end(self) -> str:
        own, stored = self.completion(), self.stored
        if (own.text, own.finish) != (stored.text, stored.finish):
            return f"the model ends it elsewhere or otherwise ({own.finish})"
        if abs(own.tokens - stored.tokens) > 1 + MISCOUNT * own.tokens:
            return f"it has {own.tokens} tokens, and the record says {stored.tokens}"
        return ""


def _begins(whole: str, start: str) -> bool:
    """A token may hold a character's first bytes. SentencePiece then hides the bytes before too."""
    read = start.rstrip("\ufffd")
    return whole.startswith(read) and (read == start or not whole[len(read) : len(start)].isascii())


def retrace(model: LocalModel, stored: Sequence[tuple[Request, Completion]]) -> Iterator[Retraced]:
    """Yields each reply once it is decided. Its `fault` is empty if it is the model's."""

    def begun(index: int, flipped: frozenset[int]) -> Retraced:
        request, completion = stored[index]
        # Replies with no origin are older than token healing.
        reply = model.start(index, request, heals=completion.origin is not None)
        own = {each.name: getattr(reply, each.name) for each in fields(reply)}
        return Retraced(**own, stored=completion, flipped=flipped)

    # Rounding may have made the writer spell a stretch in other tokens. The closest tie of the
    # reading that came furthest is then decided the other way.
    furthest: dict[int, Retraced] = {}
    replies = [begun(index, frozenset()) for index in range(len(stored))]
    for readings_left in reversed(range(MOST_READINGS)):
        again = []
        for reply in model.engine().write(replies) if replies else ():
            assert isinstance(reply, Retraced)
            best = furthest.setdefault(reply.index, reply)
            if not reply.fault or len(reply.tokens) > len(best.tokens):
                best = furthest[reply.index] = reply
            if best.fault and best.ties and readings_left:
                del best.ties[closest := min(best.ties, key=best.ties.__getitem__)]
                again.append(begun(best.index, best.flipped | {closest}))
            else:
                yield best
        replies = again
