"""Whether two problems ask the same thing, so that one may not help with the other."""

import re
import unicodedata
from functools import lru_cache

from reams.problem import Problem


def duplicates(one: Problem, other: Problem) -> bool:
    """One question holds the other, spacing, punctuation and notation apart.

    It errs towards yes, which costs a method one example at worst.
    """
    first, second = _skeleton(one.question), _skeleton(other.question)
    return first in second or second in first


@lru_cache(maxsize=2**16)
def _skeleton(question: str) -> str:
    text = unicodedata.normalize("NFKC", question).casefold().replace("−", "-")
    return re.sub(r"[^\w+\-/]", "", text)
