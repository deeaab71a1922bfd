"""Answers that are words, such as `converges`, with their synonyms, rivals and negations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from reams.judge.reading.labels import best_score
from reams.judge.reading.lines import BOX
from reams.judge.reading.vocabulary import SHORT_WORDS

# Each pair of opposites, the one that a bare `True` stands for first.
_OPPOSITES = (
    (("converges", "converge", "convergent"), ("diverges", "diverge", "divergent")),
    (("stable",), ("unstable",)),
    (("periodic",), ("aperiodic", "nonperiodic")),
    (("yes", "true"), ("no", "false")),
)
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_BOOLEAN = re.compile(
    r"(?:^|[:=?(]|->|\bis)\W*(?:np\.)?(true|yes|false|no)_?(?:\W*$|\s*[,.)}])", re.I
)
_NEGATION = re.compile(
    r"(?:\b(?:not|no|non|never|neither|nor|fails? to)|n't)"
    r"(?:[ -]+(?!(?:but|so|and|thus|hence|therefore)\b)\w+){0,8}[ -]*$",
    re.I,
)
_REASON = re.compile(
    r"\b(?:since|because|whether|if|as the|compar\w+ (?:to|with))\b[^,:]*[,]?", re.I
)
# Arithmetic on either side makes the word a part of a formula, as in `CD + 1` or `2*CD`.
_OPERATOR = r"(?:\*\*|[+*/^]| [+*/] )"
_OPERATOR_BEFORE = re.compile(rf"[\w)]{_OPERATOR}$")
_OPERATOR_AFTER = re.compile(rf"{_OPERATOR}[\w(]| - [\d.]+$")
# A power, factorial or binomial that is too large to compute. No sign or bracket may touch it.
_AS_WRITTEN = re.compile(r"\d\)?[!^]|\d\*\*|\(\d+, ?\d+\)")
_TOUCHES = re.compile(r"[-+·*/^(\d] *\0|\0 *[-+·*/^!(]")
_GRAMMAR = SHORT_WORDS - {"and", "or"} | {
    "a",
    "therefore",
    "thus",
    "hence",
    "since",
    "which",
    "had",
}
_PIECES = re.compile(r"\w+|[^\s'\"*]")
_JOINERS = (",", "/", "and")
_TITLE = re.compile(r"\b([A-Z][a-z]{1,2})\.(?= )")
_SENTENCE_END = re.compile(r"[.;!]\s+|(?<![?:])\n")
_CLAUSE_END = re.compile(_SENTENCE_END.pattern + r"|(?<=True|alse),?\s(?![(])")


@dataclass(frozen=True)
class Word:
    accept: tuple[str, ...]
    reject: tuple[str, ...] = ()
    truth: bool | None = None
    """The bare `True` or `False` that says the same."""
    has_opposite: bool = False
    """Denying a rival asserts the word."""


def word(value: str, accept: Sequence[str], reject: Sequence[str], truth: bool | None) -> Word:
    for sides in _OPPOSITES:
        for index, side in enumerate(sides):
            if value.lower() in side:
                truth = index == 0 if truth is None else truth
                return Word((value, *side, *accept), (*sides[1 - index], *reject), truth, True)
    bare = re.sub(r"^(?:the|an?) (?=\w)", "", value, flags=re.IGNORECASE)
    return Word((value, bare, *accept), tuple(reject), truth)


def said(
    answer: Word, text: str, names: Sequence[str], needs_name: bool
) -> tuple[bool, str] | None:
    """Whether the output's last word on the matter is the answer, and the sentence that has it."""
    for title in _TITLE.findall(answer.accept[0]):
        text = text.replace(f"{title}.", title)  # The dot of `Mrs.` ends no sentence.
    boxes = BOX.findall(text)
    if boxes and not needs_name:
        sentence = next(s for s in reversed(_SENTENCE_END.split(text)) if "⟧" in s)
        content = " ".join(", ".join(dict.fromkeys(BOX.findall(sentence) or boxes[-1:])).split())
        if found := _in_box(answer, content):
            return found
    pieces = (_CLAUSE_END if needs_name else _SENTENCE_END).split(text)
    sentences = [piece.strip() for piece in pieces if piece.strip()]
    named = [s for s in sentences if best_score(names, s)]
    are_bare = len(sentences) > 1 and all(s.lower() in _BOOLEANS for s in sentences)
    sentences = named if named or (needs_name and not are_bare) else sentences
    if not answer.reject and answer.truth is None:
        sentences = [s for s in sentences if "answer" in s.lower()][-1:] or sentences[-1:]
    decided = [(list(_opinions(answer, s)), s) for s in reversed(sentences)]
    decided = [(opinions, sentence) for opinions, sentence in decided if opinions]
    if decided:
        # Of several rivals, each needs its own denial. Of two opposites, the last word counts.
        heard = decided[:1] if answer.has_opposite else decided
        against = next((s for opinions, s in heard if not all(opinions)), None)
        return against is None, against or decided[0][1]
    booleans = [(_BOOLEANS[m[1].lower()], s) for s in sentences if (m := _BOOLEAN.search(s))]
    if answer.truth is None or not booleans:
        return None
    is_bare = booleans[-1][1].lower() in _BOOLEANS
    values = (
        [value for value, s in booleans if s.lower() in _BOOLEANS] if is_bare else [booleans[-1][0]]
    )
    return all(value == answer.truth for value in values), booleans[-1][1]


def _in_box(answer: Word, content: str) -> tuple[bool, str] | None:
    """A box decides, unless it holds a value and the word is one of several that are known."""
    found = said(answer, content, (), needs_name=False)
    if answer.reject or answer.truth is not None:
        return found
    others = _pattern(answer.accept).sub("", content)
    is_list = re.search(r"[,/&]|\band\b", others) or len(set(others.lower().split()) - _GRAMMAR) > 1
    return bool(found and found[0] and not is_list), content


def _opinions(answer: Word, sentence: str) -> Iterator[bool]:
    """For each mention of the word or a rival, whether it speaks for the answer."""
    main = _REASON.sub("", sentence.replace("_", " ").replace("\n", " "))
    phrases = [
        phrase for phrase in (*answer.accept, *answer.reject) if phrase.lower() not in _BOOLEANS
    ]
    accepted = {_spelling(phrase) for phrase in answer.accept}
    for found in _pattern(tuple(phrases)).finditer(main) if phrases else ():
        before, after = main[: found.start()][-80:], main[found.end() :][:200]
        if len(found[0]) == 1 and (found[0] not in phrases or after.strip(" .")):
            continue  # A letter, such as I, is an answer only at the end.
        if _OPERATOR_BEFORE.search(before) or _OPERATOR_AFTER.match(after):
            continue
        if _AS_WRITTEN.search(found[0]) and _TOUCHES.search(f"{before}\0{after}"):
            continue
        boolean = _BOOLEAN.search(after)
        if "?" in after and not boolean:
            continue
        asserted = not _NEGATION.search(before) or found[0].lower().startswith(("no", "neither"))
        asserted ^= boolean is not None and not _BOOLEANS[boolean[1].lower()]
        if _spelling(found[0]) in accepted:
            is_listed = not answer.reject and _is_listed(before, after)
            yield asserted and (not is_listed or bool(_NEGATION.search(before)))
        elif asserted or answer.has_opposite:
            yield not asserted


def _is_listed(before: str, after: str) -> bool:
    """Whether other words stand in a row with this one, with no grammar between."""
    sides = (reversed(_PIECES.findall(before)), _PIECES.findall(after))
    return any(re.match(r"\||,+w(?!w)|w{4}", "".join(map(_shape, side))) for side in sides)


def _shape(piece: str) -> str:
    """`|` for `or`, a comma for what else joins a list, and `w` for a word that may be an item."""
    is_item = piece.isalpha() and len(piece) > 1 and piece.lower() not in _GRAMMAR
    return "|" if piece == "or" else "," if piece in _JOINERS else "w" if is_item else " "


def _spelling(phrase: str) -> str:
    """Without its case, its spacing, and the ending of an ordinal."""
    return re.sub(r"[\s_-]+|\. ", " ", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", phrase.lower()))


@lru_cache(maxsize=256)
def _pattern(phrases: tuple[str, ...]) -> re.Pattern[str]:
    spelled = sorted({_spelling(phrase) for phrase in phrases}, key=len, reverse=True)
    either = "|".join(r"[\s-]+".join(map(re.escape, phrase.split())) for phrase in spelled)
    return re.compile(rf"(?<!\w)(?:{either})(?:(?<=\d)(?:st|nd|rd|th))?(?!\w)", re.IGNORECASE)
