"""Whether a label calls a value by one of an answer's names."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from reams.judge.reading.notation import plain
from reams.judge.reading.vocabulary import words

_IGNORED = words("the of is are an at for to")
_TERM = re.compile(r"-?\d+(?:\.\d+)?|-?oo|[A-Z]+(?![a-z])|[A-Za-z][a-z]*|[+'^]")
_INFINITY = re.compile(
    r"(neg(?:ative)?[ _]?|minus[ _]?|(?<=[>=] )- )?(?<![a-z])(?:inf(?:inity|ty)?|oo)(?![a-z])", re.I
)
_ARTICLE = re.compile(r"(?<!^)\ba (?=[a-z\d]{2})(?!is\b|and\b)|^A (?=[a-z]{3})(?!has\b|inv|eig)")
# Where a letter is no name: `x` in `f(x)` and `x-axis`, `A` in `A^2`, `A + B` and `A2`.
_OPERAND = re.compile(
    r"(?<=\b[A-Za-z])\([xts]\)|[A-Za-z]\w* ?[*@^·/.'] ?[\w(-]+|\b[A-Za-z]-[a-z]{3,}"
    r"|\b[A-Za-z] ?[-+] ?[A-Za-z]\b|\b[A-Za-z]_?\d+"
)
_PRODUCT = re.compile(r"@|\b[A-Z]\w* ?[*·] ?[A-Za-z]")
_PREPOSITION = re.compile(r"\b(?:of|to|for|at|with|after|than|by|in|from|as|on)\b")

Score = tuple[int, bool, int]


@lru_cache(maxsize=4096)
def terms(label: str) -> tuple[str, ...]:
    """Words in lower case and the singular, numerals and signs. A lone letter keeps its case."""
    label = _INFINITY.sub(lambda found: " -oo " if found[1] else "oo ", label.replace("**", "^"))
    found = [_term(term) for term in _TERM.findall(_ARTICLE.sub("", label))]
    return tuple(term for term in found if term not in _IGNORED)


def _term(term: str) -> str:
    if "." in term:
        return term.rstrip("0").rstrip(".")
    word = term if len(term) == 1 else term.lower()
    return word.removesuffix("s") if len(word) > 3 else word


@lru_cache(maxsize=4096)
def _name_terms(name: str) -> tuple[str, ...]:
    return terms(plain(name))


@lru_cache(maxsize=16384)
def score(name: str, label: str) -> Score | None:
    """How well a name fits a label, if it does.

    First by the terms that it explains; then by being the label's subject, as `time` is in `time
    to reach the height`; then by standing near the value.
    """
    wanted = _name_terms(name)
    if len(wanted) == 1 and len(wanted[0]) == 1 and wanted[0].isalpha():
        given = terms(_OPERAND.sub(" ", label.replace("**", "^")))
        given = wanted if given == (wanted[0].swapcase(),) else given
    elif _PRODUCT.search(label) and not _PRODUCT.search(name):
        return None  # `A @ A_inv` is a check on the inverse.
    else:
        wanted = tuple(term.lower() for term in wanted)
        given = tuple(_spelled_out(term.lower(), wanted) for term in terms(label))
    if not wanted or Counter(wanted) - Counter(given):
        return None
    last = max(index for index, term in enumerate(given) if term in wanted)
    is_subject = last < len(terms(subject(label)))
    return len(wanted), is_subject, last - len(given)


def _spelled_out(term: str, wanted: Sequence[str]) -> str:
    """`dim` is short for `dimension`."""
    is_short = 3 <= len(term) <= 5 and term.isalpha() and term not in wanted
    return next((word for word in wanted if is_short and word.startswith(term)), term)


def best_score(names: Sequence[str], label: str) -> Score | None:
    return max(filter(None, (score(name, label) for name in names)), default=None)


def ends_with_name(names: Sequence[str], label: str) -> bool:
    return any(found[2] == -1 for name in names if (found := score(name, label)))


def explained(names: Sequence[str], label: str) -> set[str]:
    """The terms of the label that the names account for."""
    return {term.lower() for name in names if score(name, label) for term in _name_terms(name)}


@lru_cache(maxsize=4096)
def stem(label: str) -> tuple[str, ...]:
    """A label without its numbering: `Root 1` and `Root 2` have one stem."""
    return tuple(term for term in terms(label) if term[-1].isalpha())


def subject(label: str) -> str:
    """What a label is about: `time` in `time to reach the height`."""
    return _PREPOSITION.split(label)[0]


def ends_with_preposition(label: str) -> bool:
    return bool(_PREPOSITION.fullmatch(label.rpartition(" ")[2]))
