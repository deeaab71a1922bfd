"""Which value a sentence asserts, and which only qualify it.

In `after 100 years the mass is 9.9 mg, if we start with 100`, the grammar alone singles out 9.9.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from reams.judge.reading.vocabulary import NUMBER_WORDS, words
from reams.judge.values.tree import Node, Sym, is_call, symbols

STATED = 5.0
"""After a colon, an equals sign or a verb such as `is`."""
_OUTCOME = 4.0
"""`arranged in 24 ways`, `leaves a remainder of 6`."""
_PLAIN = 3.0
_SETTING = 2.0
"""`at x = 3`."""
_OBJECT = 1.0
"""After a preposition."""
_SUBORDINATE = 0.5

_VERBS = words(
    "is are was were be equals equal gives give yields has have get gets obtain becomes approaches"
    " equivalent = ->"
)
_FILLERS = words(
    "approximately approx about around roughly exactly nearly just only also still a us"
)
_PREPOSITIONS = words(
    "of at for after before with in on by from than as between among per over under within to up"
    " near using into out the first last all each base mod modulo step case figure iteration"
)
_SETTERS = words("at for with when if where as using given after near on between")
_CONDITIONS = words("when if while because since where assuming given whenever")
_RELATIVES = words("that which whose who such")
_CONCLUSIONS = words("so therefore thus hence then but answer ;")


@dataclass
class Sentence:
    """Is shown a sentence's words in order, and ranks each value where it comes."""

    previous: str = ""
    earlier: str = ""
    first: str = ""
    best: float = -1.0
    """The highest rank so far."""
    condition: bool = False
    """A clause such as `when x is 3` is open, after a value that it qualifies."""
    setting: bool = False
    """A phrase such as `at x = 1, y = 2` is open."""
    purpose: bool = False
    """A phrase such as `to last 45 days` is open, after a value that it qualifies."""
    indefinite: bool = False
    """A phrase such as `a remainder of` or `its maximum of` is open."""

    @property
    def expects_value(self) -> bool:
        return self.previous == ":" or self.previous in _VERBS

    @property
    def opens_with_condition(self) -> bool:
        return self.first in _SETTERS and self.best < 0 and not self.expects_value

    def see(self, word: str) -> None:
        word = word.lower()
        self.first = self.first or word
        if word in ("a", "an", "its"):
            self.indefinite = self.previous not in _PREPOSITIONS
        self.indefinite |= (self.previous, word) == ("for", "total")
        if word in _FILLERS or (word in _CONCLUSIONS and self.expects_value):
            return
        if word == "to" and (self.previous in _VERBS or self.previous.endswith(("es", "ds"))):
            word = "is"  # `equal to`, `converges to`, `tends to`
        if word == ":" or word in _CONCLUSIONS or (word == "," and self.best < _PLAIN):
            self.condition = self.setting = False
            self.best = min(self.best, 0) if word in _CONCLUSIONS else self.best
        elif word in ("since", "because") or (self.previous, word) == (",", "or"):
            self.condition = True
        elif word in _CONDITIONS or (word in _RELATIVES | _SETTERS and self.best == STATED):
            self.condition = self.best > _OBJECT or (self.best > 0 and word in _CONDITIONS)
        elif self.previous in _CONDITIONS and word.endswith("ed") and self.best < STATED:
            self.condition = False  # `17 when divided by 7 is 3`: the verb is the main one.
        elif self.previous == "which" and word in _VERBS:
            self.condition = False
        is_infinitive = self.previous == "to" and word.isalpha() and word != "the"
        self.purpose |= is_infinitive and self.best >= _PLAIN
        self.purpose &= word not in _VERBS and word not in _CONCLUSIONS and word not in ",:"
        self.previous, self.earlier = word, self.previous

    def rank(self, left: Node | None) -> float:
        """`left` is the first side of the equation that ends with the value, if there is one."""
        if isinstance(left, Sym) and (self.previous in _SETTERS or self.setting):
            self.setting, rank = True, _SETTING
        elif (self.earlier, self.previous) == ("total", "of") and self.indefinite:
            rank = STATED
        elif self.condition or (self.purpose and left is None):
            rank = _SUBORDINATE
        elif self.previous in ("of", "to") and left and is_call(left, "+") and symbols(left):
            rank = _PLAIN  # `The slope of 3x - y = 6` has not come to its verb.
        elif left is not None or self.expects_value:
            rank = STATED
        elif (self.previous == "of" and self.indefinite) or self._follows_verb():
            rank = _OUTCOME
        else:
            is_object = self.previous in _PREPOSITIONS or self.previous in NUMBER_WORDS
            rank = _OBJECT if is_object else _PLAIN
        self.best, self.indefinite = max(self.best, rank), False
        self.first = self.first or "a value"
        self.previous, self.earlier = "", self.previous
        return rank

    def _follows_verb(self) -> bool:
        """`arranged in 24 ways`. In `17 divided by 5` the word is an operator."""
        is_verb = self.previous in ("in", "to", "at", "by") and self.earlier.endswith("ed")
        return is_verb and not (self.previous == "by" and self.best >= _PLAIN)

    @staticmethod
    def main(ranks: Sequence[float]) -> int:
        """The index of the value that the sentence is about. Qualifiers follow their subject."""
        top = max(ranks)
        indices = [index for index, rank in enumerate(ranks) if rank == top]
        return indices[-1] if top >= _PLAIN or top <= _SUBORDINATE else indices[0]
