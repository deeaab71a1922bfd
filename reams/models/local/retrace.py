"""Checks that stored replies are a model's own, by leading the model through each one's text.

At each position the model scores its tokens as it did when writing, with the sample's noise. One
that is nearly the best must continue the text. This is the test of Token-DiFR (Karvonen et al.,
arXiv 2511.20621), except that it needs no stored tokens.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import torch

from reams.models.local.backend import LocalModel
from reams.models.local.reply import Reply
from reams.models.model import Completion, Request

# In logits. Another processor or precision moves a token's lead by less (docs/artifact.md).
TOLERANCE = 1.0
# The tokens that one step reads ahead. Those after a wrong one are read again.
READ_AHEAD = 96
# Spelling a text in other tokens changes their count by less than this.
MISCOUNT = 0.03
SHOWN_CHARACTERS = 30


@dataclass(eq=False, kw_only=True)
class Retraced(Reply):
    stored: Completion
    prefers_usual: bool
    """Of two tokens that both continue the text, it takes the tokenizer's and not the best."""
    had_a_choice: bool = False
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
        usual = self.foreseen()[:1] if self.prefers_usual and fitting[1:] else []
        token = next((token for token in usual if token in fitting), fitting[0])
        self.had_a_choice |= len(fitting) > 1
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

    def begun(index: int, prefers_usual: bool) -> Retraced:
        request, completion = stored[index]
        # Replies with no origin are older than token healing.
        reply = model.start(index, request, heals=completion.origin is not None)
        own = {field.name: getattr(reply, field.name) for field in fields(reply)}
        return Retraced(**own, stored=completion, prefers_usual=prefers_usual)

    left = list(range(len(stored)))
    for prefers_usual in (False, True):
        replies, left = [begun(index, prefers_usual) for index in left], []
        for reply in model.engine().write(replies) if replies else ():
            assert isinstance(reply, Retraced)
            if reply.fault and reply.had_a_choice and not prefers_usual:
                left.append(reply.index)
            else:
                yield reply
