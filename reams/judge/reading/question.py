"""What a question shows about an output: its givens, its options, and what merely repeats it."""

import re
from functools import lru_cache

from reams.judge.reading.lines import read_statements
from reams.judge.reading.notation import plain
from reams.judge.values.tree import Node, TooLarge, walk

# A prompt ends with its question, whatever examples come first.
MAX_QUESTION = 2000

_SENTENCE = re.compile(r"(?<=[.?])(?=\s)|(?=\n)")
_IS_PROSE = re.compile(r"[A-Za-z]{2}.* .*[.?]$|(?:\S+ ){5}")
_IS_ANSWER = re.compile(r"\\boxed|nswer is|^\(?[A-E][).]")


def without_echoes(output: str, question: str) -> str:
    """Without the sentences that it copied. An option or an example's answer may be meant."""

    def is_copied(text: str) -> bool:
        return bool(text in question and _IS_PROSE.search(text) and not _IS_ANSWER.search(text))

    if not question:
        return output
    question = question[-MAX_QUESTION:]
    if output.strip().endswith(question.strip()) and " " in question:
        return output.rstrip().removesuffix(question.strip())
    return "".join(s for s in _SENTENCE.split(output) if not is_copied(s.strip()))


@lru_cache(maxsize=256)
def givens(question: str) -> frozenset[Node]:
    """Every value that it mentions, and every piece of one."""
    try:
        statements = read_statements(plain(question[-MAX_QUESTION:]))
    except TooLarge:
        return frozenset()
    sides = (side for s in statements for side in (s.value, s.left) if side is not None)
    return frozenset(part for side in sides for part in walk(side))


def options(question: str) -> dict[str, str]:
    """The text of each option, by its letter."""
    _, *pieces = re.split(r"(?:^|\s)\(?([A-E])[).:]", plain(question[-MAX_QUESTION:]))
    texts = (text.strip().partition("\n")[0].strip(" ,;·") for text in pieces[1::2])
    return dict(zip(pieces[::2], texts, strict=True))
