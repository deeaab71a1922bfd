"""Token healing: a text that the model is to continue must not end inside a token.

Many tokenizers write ` *`, a newline and a blank line as one token. A model that is given the
token for ` *` and one newline has then been told that no blank line follows. So the last tokens are
taken back, and the model writes either those or a longer token that begins with their text.
"""

import sys
from bisect import bisect_left
from itertools import takewhile
from typing import Any

# The start of a token is seldom spelled in more than two.
MOST_TAKEN_BACK = 4


class Vocabulary:
    def __init__(self, tokenizer: Any) -> None:
        controls = tokenizer.added_tokens_decoder
        pieces = {n: piece for piece, n in tokenizer.get_vocab().items() if n not in controls}
        self._pieces: dict[int, str] = pieces
        self._sorted = sorted((piece, number) for number, piece in pieces.items())

    def choices(self, ids: list[int]) -> list[list[int]]:
        """What may be written in place of each of the last tokens, that token itself first.

        It covers as many of them as a longer token could replace, and never the first.
        """
        found: list[list[int]] = []
        ending = ""
        for token in takewhile(self._pieces.__contains__, reversed(ids[1:][-MOST_TAKEN_BACK:])):
            ending = self._pieces[token] + ending
            found.append([token, *self._longer_than(ending)])
        while found and len(found[-1]) == 1:
            found.pop()
        return found[::-1]

    def _longer_than(self, start: str) -> list[int]:
        bounds = (start + "\0", start + chr(sys.maxunicode))
        first, last = (bisect_left(self._sorted, (bound,)) for bound in bounds)
        return [number for _, number in self._sorted[first:last]]
