"""Whether reasoning that was meant to plan a program gives the answer away."""

import re

from reams.judge.decision import Output, decide
from reams.judge.key.answer import Answer
from reams.judge.reading.statement import Statement
from reams.judge.selection.conclusions import is_marked
from reams.judge.values.tree import symbols, walk

_SENTENCE = re.compile(r"(?<=[.!?])\s+")
_SUPPOSES = re.compile(r"\b(?:if|whether|unless|suppose)\b", re.IGNORECASE)
_ASSERTS = re.compile(r"(?:[=:]|\b(?:is|are|be|equals?|to|of|gives?|gets?|approximately|about))$")
_CONCLUDES = re.compile(r"\W*(?:therefore|thus|hence|so)\b", re.IGNORECASE)


def gives_away(key: Answer, reasoning: Output, question: Output) -> bool:
    """A condition asserts nothing, and a given is no result."""
    statements = [s for s in reasoning.statements if not s.aside]
    givens = {part for s in question.statements for part in walk(s.value)}
    if any(_is_key(key, Statement(given, "")) for given in givens):
        # A given may equal the answer by chance. Then only the conclusion or the last sum counts.
        sums = [s for s in statements if s.left is not None and not symbols(s.left)][-1:]
        results = [s for s in statements if _is_concluded(s) or s in sums]
    else:
        results = list(filter(_is_asserted, statements))
    lines = (_SENTENCE.split(line) for line in reasoning.text.split("\n"))
    asserted = "\n".join(" ".join(s for s in line if not _SUPPOSES.search(s)) for line in lines)
    if decide(key, Output(asserted, results)).verdict == "correct":
        return True
    return any(_is_key(key, s) for s in results if s.left is not None)


def _is_key(key: Answer, statement: Statement) -> bool:
    return decide(key, Output("", [statement], figures=None)).verdict == "correct"


def _is_asserted(statement: Statement) -> bool:
    return (
        statement.left is not None
        or bool(_ASSERTS.search(statement.label))
        or _is_concluded(statement)
    )


def _is_concluded(statement: Statement) -> bool:
    sentence = _SENTENCE.split(statement.context.rpartition("\n")[2])[-1]
    return statement.boxed or is_marked(statement) or bool(_CONCLUDES.match(sentence))
