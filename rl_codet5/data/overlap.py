"""Whether a training question is one that is scored, in other numbers or in another notation."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable

# The share of their terms that two typings of one question have in common.
ALIKE = 0.75
# Enough letters for `det` to meet `determinant`.
STEM = 3

# LaTeX that has no word in plain notation.
_LAYOUT = re.compile(
    r"\\(?:[dt]?frac|left|right|math[a-z]+|text[a-z]*|overline|[cl]?dots[a-z]?|cdot|times|div"
    r"|(?:begin|end)\{\w+\})(?![a-z])"
)


def wording(question: str) -> str:
    """Its words, numbers and operators, whatever the case, spacing and punctuation."""
    text = unicodedata.normalize("NFKC", question).casefold()
    return " ".join(re.findall(r"\d+(?:[.,]\d+)*|[^\W\d]+|[-+*/^=<>%!']", text))


def skeleton(question: str) -> str:
    return re.sub(r"\d+(?:[.,]\d+)*", "#", wording(question))


def retyped_check(questions: Iterable[str]) -> Callable[[str], bool]:
    """A test for a question with the numbers of one of these, in order, and most of its words."""
    by_numbers = defaultdict(list)
    for numbers, terms in map(_fingerprint, questions):
        by_numbers[numbers].append(terms)

    def is_retyped(question: str) -> bool:
        numbers, own = _fingerprint(question)
        others = by_numbers.get(numbers, ())
        return any(2 * len(own & terms) >= ALIKE * (len(own) + len(terms)) for terms in others)

    return is_retyped


def _fingerprint(question: str) -> tuple[tuple[str, ...], set[str]]:
    text = unicodedata.normalize("NFKC", question).casefold().replace(r"\circ", " degrees ")
    # `\frac56` holds two numbers.
    text = _LAYOUT.sub(" ", re.sub(r"(frac) ?(\d)", r"\1 \2 ", text))
    terms = [t if t.isdecimal() else t[:STEM] for t in re.findall(r"\d+|[^\W\d_]+", text)]
    # Notation alone adds the smallest numbers, as `x^(1/2)` does for a root.
    numbers = (term for term in terms if term.isdecimal() and term not in ("0", "1", "2"))
    return tuple(dict.fromkeys(numbers)), set(terms)
