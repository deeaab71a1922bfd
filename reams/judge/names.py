"""Whether a label calls a value by one of an answer's names."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from reams.judge.notation import plain
from reams.judge.vocabulary import SPELLINGS, words

_IGNORED = words("the of is are an at for to")
_TERM = re.compile(r"-?\d+(?:\.\d+)?|-?(?:oo|inf(?:inity|ty)?)\b|[A-Z]+(?![a-z])|[A-Za-z][a-z]*|[+'^]")
_ARGUMENT = re.compile(r"(?<=\b[A-Za-z])\([xts]\)")
_ARTICLE = re.compile(r"(?<!^)\ba (?=[a-z\d]{2})(?!is\b|and\b)|^A (?=[a-z]{3})(?!has\b|inv)")
_OPERAND = re.compile(r"[A-Za-z]\w* ?[*@^·/.'] ?[\w(-]+|\b[A-Za-z]-[a-z]{3,}")

Score = tuple[int, int]


@lru_cache(maxsize=4096)
def terms(label: str) -> tuple[str, ...]:
    """Words in lower case and the singular, numerals and signs. A lone letter keeps its case."""
    found = _TERM.findall(_ARTICLE.sub("", label.replace("**", "^")))
    kept = [_term(term) for term in found]
    return tuple(term for term in kept if term not in _IGNORED)


def _term(term: str) -> str:
    if term.lstrip("-") in ("inf", "infinity", "infty"):
        return "-oo" if term[0] == "-" else "oo"
    word = SPELLINGS.get(term, term) if len(term) == 1 else term.lower()
    return word.removesuffix("s") if len(word) > 3 else word


@lru_cache(maxsize=4096)
def _name_terms(name: str) -> tuple[str, ...]:
    return terms(plain(name))


@lru_cache(maxsize=16384)
def score(name: str, label: str) -> Score | None:
    """How well a name fits: the terms that it explains, and how near the value they stand."""
    wanted = _name_terms(name)
    if len(wanted) == 1 and len(wanted[0]) == 1 and wanted[0].isalpha():
        # `A` is not named by `A^2`, nor `x` by `f(x)`.
        given = terms(_OPERAND.sub(" ", _ARGUMENT.sub("", label.replace("**", "^"))))
        given = tuple(term.swapcase() for term in given) if given == (name.swapcase(),) else given
    else:
        wanted = tuple(term.lower() for term in wanted)
        given = tuple(term.lower() for term in terms(label))
    if not wanted or Counter(wanted) - Counter(given):
        return None
    last = max(index for index, term in enumerate(given) if term in wanted)
    return len(wanted), last - len(given)


def best_score(names: Sequence[str], label: str) -> Score | None:
    return max(filter(None, (score(name, label) for name in names)), default=None)


def explained(names: Sequence[str], label: str) -> set[str]:
    """The terms of the label that the names account for."""
    return {term.lower() for name in names if score(name, label) for term in _name_terms(name)}


def stem(label: str) -> tuple[str, ...]:
    """A label without its numbering: `Root 1` and `Root 2` have one stem."""
    return tuple(term for term in terms(label) if term[-1].isalpha())
