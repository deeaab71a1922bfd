"""One reply as it is written: how its next token is chosen, and when it ends.

Both local engines write through this class, so they sample and stop alike.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import torch

from reams.base.errors import MachineryError
from reams.models.model import Completion, Finish, Request
from reams.models.prompting import Encoded, reply_end
from reams.replies.thoughts import MARKS, opens_thoughts, split_thoughts

# A loop is this many copies of one stretch, back to back...
LOOP_COPIES = 4
# ...which cover more tokens than a small matrix of zeros does...
LOOP_TOKENS = 96
# ...where the stretch is at most a paragraph.
LOOP_PERIOD = 128


@dataclass(eq=False)
class Reply:
    index: int
    request: Request
    prompt: Encoded
    tokenizer: Any
    end_tokens: Collection[int]
    limit: int
    """The request's `max_tokens`, or what the context leaves."""
    continues: bool = True
    """Its tokens follow the prompt's. An encoder-decoder's do not."""
    healing: Sequence[Sequence[int]] = ()
    """The choices for its first tokens, which were taken back from the prompt (healing.py)."""
    tokens: list[int] = field(default_factory=list)
    finish: Finish | None = None
    seconds: float = 0.0

    def scores(self, logits: torch.Tensor) -> "np.ndarray[Any, Any]":
        """The best is the next token. A sample depends only on the logits, seed and position."""
        scores = logits.float().numpy(force=True)
        written = len(self.tokens)
        if self.request.temperature > 0:
            # The Gumbel-max trick. Unlike a draw from cumulative sums, it is hardly ever moved by
            # the rounding that differs from batch to batch.
            rng = np.random.default_rng([self.request.seed % 2**64, written])
            noise = -np.log(rng.standard_exponential(len(scores)))
            scores = scores + self.request.temperature * noise
        if written < len(self.healing) and self.tokens == self._taken_back[:written]:
            scores = np.where(
                np.isin(np.arange(len(scores)), self.healing[written]), scores, -np.inf
            )
        return scores

    def foreseen(self) -> list[int] | None:
        """Its likely next tokens, if its text is known already."""
        return None

    def choose(self, logits: torch.Tensor) -> int:
        scores = self.scores(logits)
        token = int(scores.argmax())
        if not np.isfinite(scores[token]):
            raise MachineryError(
                "The model's scores are not numbers: its weights are damaged, or overflow at this "
                'precision. Set precision = "float32" or "bfloat16".'
            )
        return token

    def add(self, token: int) -> None:
        self.tokens.append(token)
        if token in self.end_tokens or self._reached_a_stop():
            self.finish = "stop"
        elif is_looping(self.tokens):
            self.finish = "repetition"
        elif len(self.tokens) >= self.limit:
            self.finish = "length"
        if self.request.watch:
            self.request.watch("".join(self._thoughts_and_text()))

    def completion(self) -> Completion:
        assert self.finish
        thoughts, text = ("", "") if self.finish == "context" else self._thoughts_and_text()
        return Completion(
            self.prompt.text,
            text[: reply_end(text, self.request, self.prompt.prefill)],
            len(self.prompt.ids) + len(self.healing),
            # The tokens that were taken back are the prompt's.
            max(len(self.tokens) - len(self.healing), min(len(self.tokens), 1)),
            self.finish,
            self.seconds,
            self.prompt.examples,
            thoughts,
        )

    def _thoughts_and_text(self) -> tuple[str, str]:
        # Decoded on its own, a reply can lose the space that it starts with.
        before = self.prompt.ids if self.continues else []
        written = [token for token in self.tokens if token not in self.end_tokens]
        new = self._decode(before + written)[len(self._decode(before + self._taken_back)) :]
        if self.prompt.prefill:
            return "", self.prompt.prefill + new
        return split_thoughts(new, opens_thoughts(self.prompt.text))

    def _reached_a_stop(self) -> bool:
        stops = self.request.stop
        if not stops:
            return False
        # Decoding everything at every token would be quadratic, so look at the end first.
        window = max(len(stop.encode()) for stop in stops) + 4
        if len(self.tokens) > window:
            end = self._decode(self.tokens[-window:])
            if not any(stop in end for stop in stops):
                return False
        _, text = self._thoughts_and_text()
        return reply_end(text, self.request, self.prompt.prefill) is not None

    def _decode(self, ids: list[int]) -> str:
        """Special tokens are left out, but for those that open and close the thoughts."""
        return "".join(
            self.tokenizer.decode(list(run), skip_special_tokens=not marks)
            for marks, run in groupby(ids, self._marks.__contains__)
        )

    @property
    def _taken_back(self) -> list[int]:
        return [choices[0] for choices in self.healing]

    @cached_property
    def _marks(self) -> set[int]:
        marks = {*MARKS, *MARKS.values()}
        added = self.tokenizer.added_tokens_decoder.items()
        return {number for number, token in added if token.special and token.content in marks}


def is_looping(tokens: list[int]) -> bool:
    for period in range(1, min(LOOP_PERIOD, len(tokens) // LOOP_COPIES) + 1):
        span = max(LOOP_COPIES * period, LOOP_TOKENS)
        if (
            span <= len(tokens)
            and tokens[-1] == tokens[-1 - period]
            and tokens[period - span :] == tokens[-span:-period]
        ):
            return True
    return False
