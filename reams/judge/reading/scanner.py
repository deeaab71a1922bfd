"""Finds the statements on one line, between its words."""

import re
from dataclasses import replace

from reams.judge.reading.folding import divide, multiply
from reams.judge.reading.latex import WORD_GAP
from reams.judge.reading.parser import Parser
from reams.judge.reading.sentence import STATED, Sentence
from reams.judge.reading.statement import Statement
from reams.judge.reading.tokens import CLOSERS, OPENERS, Token, numeral, tokenize
from reams.judge.reading.vocabulary import NUMBER_WORDS, SCALES, SHORT_WORDS
from reams.judge.values.tree import (
    RELATIONS,
    Dict,
    Node,
    Num,
    Seq,
    Sym,
    Unreadable,
    Verbatim,
    call,
    is_call,
    symbols,
    walk,
)

MAX_REMARK_DEPTH = 3

_UNIT = re.compile(
    r"\s{0,3}(°[CF]?|_\d+|[ap]\.m\b|[A-Za-z]+(?:(?:\^|\*\*)\(?-?\d\)?|[-/·*][A-Za-z]+)*)"
    r"(?![\w(']| ?[=:])"
)
# A value that opens its clause is labelled by what follows: `3 days at mine A`.
_PREDICATE = re.compile(r"(?> (?!and\b|or\b)[A-Za-z'-]+\b){2,8}+(?! ?[-=:(\d])")
_ABOUT_ODDS = re.compile(r"odds|ratio|^[\d.]+ to [\d.]+$", re.IGNORECASE)
ORDINAL = re.compile(r"(\d+)(?:st|nd|rd|th)")
_CALLED_ANSWER = re.compile(r"(?: +[a-z]+){0,2} +is (?:the|our) (?:[a-z]+ )?answer\b(?! to)")
# In an answer that stands alone, one of these between the values shows that they are mere pieces.
_OPERATORS = frozenset([*"\\^+*·<>|{}[]_∪∖±∓", "<=", ">=", "!="])
_LETTER_CONSTANTS = tuple(map(Sym, "eEiIj"))
_BETWEEN_ITEMS = (",", "and", "or", "|", ";")


class Scanner:
    """Walks along one line, and lets the parser try each place where a value may start."""

    def __init__(self, line: str, number: int, depth: int = 0, alone: bool = False) -> None:
        """`alone` says that the line is an answer and nothing else: a key, or what a box holds."""
        self.line, self.number, self.depth, self.alone = line, number, depth, alone
        self.tokens = tokenize(line)
        self.parser = Parser(self.tokens, alone)
        self.stray = ""
        """An operator that belongs to no value and no label."""
        self.sentence = Sentence()
        self.sentences, self.is_last = 0, False
        self.done: list[Statement] = []
        self.found: list[tuple[float, Statement]] = []
        self.last_end = self.stated_end = 0

    def scan(self, is_last: bool = False) -> list[Statement]:
        self.is_last = is_last
        at = 0
        while (token := self.tokens[at]).kind != "end":
            after = self._statement(at) if self._may_start(at) else None
            if after is None and token.text == "(":
                after = self._remark(at)
            if after is None:
                after = at + 1
                self.sentence.see(token.text)
                if token.text in _OPERATORS:
                    self.stray = token.text
                elif token.text in (":", "=") and not self.found:
                    self.stray = ""
                if token.text in ".!?" and self.tokens[after].spaced:
                    self._end_sentence(token.end)
            at = after
        self._end_sentence(len(self.line))
        return self.done

    def _may_start(self, at: int) -> bool:
        token, after = self.tokens[at : at + 2]
        if token.text.lower() == "no":  # `There are no such numbers` counts them.
            is_counted = self.sentence.previous in ("are", "has", "is") and after.kind == "name"
            return is_counted and after.text not in ("other", "more", "further", "longer", "need")
        if token.text.lower() in NUMBER_WORDS:
            follows_sign = self.tokens[at - 1].text == "="
            is_expected = (self.sentence.expects_value or follows_sign) and after.text != "of"
            return is_expected if at else not after.text or (token.text != "One" and not self.alone)
        if ORDINAL.fullmatch(token.text):
            # Mostly it only names a thing, as in `the 5th term is 12`.
            is_last = self.tokens[at + 1 + (after.kind == "name")].text in ("", ".")
            is_stated = self.sentence.previous == "the" and self.sentence.earlier in ("", "is", ":")
            is_expected = self.alone or at == 0 or self.sentence.expects_value or is_stated
            return (is_last and is_expected) or bool(_CALLED_ANSWER.match(self.line, token.end))
        return self.parser.starts_value(at)

    def _end_sentence(self, position: int) -> None:
        ranks = [rank for rank, _ in self.found]
        if ranks:
            top = max(ranks)
            main = Sentence.main(ranks)
            self.done += [
                s
                if index == main or (rank == top and (top == STATED or self.alone))
                else replace(s, aside=True)
                for index, (rank, s) in enumerate(self.found)
            ]
        self.found, self.sentence = [], Sentence()
        self.sentences += 1
        self.last_end = self.stated_end = position

    def _value(self, at: int) -> tuple[Node, int] | None:
        word = self.tokens[at].text.lower()
        if word in NUMBER_WORDS and self._may_start(at):
            return Num(NUMBER_WORDS[word]), at + 1
        if (ordinal := ORDINAL.fullmatch(word)) and self._may_start(at):
            return numeral(ordinal[1]), at + 1
        if not self.parser.starts_value(at):
            return None
        try:
            node = self.parser.value_at(at)
        except Unreadable:
            return None
        return self._ratio(node, self.parser.at)

    def _ratio(self, node: Node, at: int) -> tuple[Node, int]:
        """`3:2` is a ratio, and so is `3 to 2` on a line about odds."""
        sign, second = self.tokens[at : at + 2]
        if self.alone and sign.text == ":" and not symbols(node):
            return self._proportion(node, at)
        if isinstance(node, Num) and sign.text in (":", "to") and second.kind == "numeral":
            about_odds = _ABOUT_ODDS.search(self.line, 0, 200)
            is_pair = sign.text == ":" and sign.spaced == second.spaced
            is_whole = node.place is None and second.text.isdecimal()
            is_ratio = (is_pair and is_whole) or (about_odds and (is_pair or sign.text == "to"))
            if is_ratio and (bottom := numeral(second.text).value):
                return Num(node.value / bottom), at + 2
        return node, at

    def _proportion(self, first: Node, at: int) -> tuple[Node, int]:
        """`sqrt(2):1` is a number, and `2:3:4` a tuple."""
        terms = [first]
        while self.tokens[at].text == ":" and self.parser.starts_value(at + 1):
            try:
                terms.append(self.parser.value_at(at + 1))
            except Unreadable:
                break
            at = self.parser.at
        if len(terms) == 2:
            return multiply(divide(*terms)), at
        return (Seq("()", tuple(terms)) if terms[1:] else first), at

    def _statement(self, at: int) -> int | None:
        """Records the statement that starts here, and returns where it ends."""
        read = self._value(at)
        if read is None:
            return self._broken(at)
        if self._is_remark(at, *read):
            return None
        sides, start, end = [read[0]], at, read[1]
        while self.tokens[end].text in ("=", "->") and (read := self._value(end + 1)):
            sides.append(read[0])
            start, end = end + 1, read[1]
        if self._leads_on(sides, end) or self._is_words(sides, at, end):
            self.sentence.see(self.tokens[end - 1].text)
            return end  # All of it belongs to a label.
        if (
            at == start
            and not self.tokens[at].spaced
            and self.tokens[at - 1].text in ("*", "^", "/", "·")
        ):
            return self._record(Verbatim("a fragment"), sides, at, start, end)
        value, end = self._list(sides[-1], end)
        return self._record(value, sides, at, start, end)

    def _leads_on(self, sides: list[Node], end: int) -> bool:
        """`It comes to 58:` has stated its value, and `For n = 5:` has not."""
        sign, after = self.tokens[end : end + 2]
        is_stated = len(sides) == 1 and self.sentence.expects_value and isinstance(sides[0], Num)
        is_stop = sign.text == ":" and after.kind == "end" and self.is_last and is_stated
        return sign.text in (":", "=", "->") and not is_stop

    def _is_words(self, sides: list[Node], at: int, end: int) -> bool:
        """Letters with no numeral are a value only where one is expected, and alone there."""
        if len(sides) > 1 or any(isinstance(part, Num) for part in walk(sides[0])):
            return False
        if isinstance(sides[0], Seq | Dict) or not symbols(sides[0]):
            is_letter = sides[0] in _LETTER_CONSTANTS and not self.sentence.expects_value
            return is_letter and not self._stands_alone(at, end)
        return not self._stands_alone(at, end)

    def _stands_alone(self, at: int, end: int) -> bool:
        ends = self.tokens[end].text in ("", ".", ",", ";", "(")
        if self.alone:
            return ends or self.tokens[end].text in _BETWEEN_ITEMS
        return ends and (self.sentence.expects_value or (at == 0 and not self.tokens[end].text))

    def _list(self, first: Node, end: int) -> tuple[Node, int]:
        """Joins values that stand side by side, or with only commas, `and` or `or` between."""
        items = [first]
        while not is_call(first, *RELATIONS):
            at = end
            at += self.tokens[at].text == "°" and self.tokens[at + 1].text in _BETWEEN_ITEMS
            while self.tokens[at].text in _BETWEEN_ITEMS and at < end + 3:
                at += 1
            is_unit = self.tokens[at].kind == "name" and self.tokens[at + 1].text != "("
            is_unit &= at == end and (self.tokens[at].worded or not symbols(first))
            read = self._value(at) if self.parser.starts_value(at) and not is_unit else None
            if read is None or (at == end and self.tokens[at].text == "(" and _is_scalar(read[0])):
                break
            node, after = read
            is_word = isinstance(node, Sym) and self.tokens[after].kind == "name"
            is_word &= not self.alone or self.tokens[after].text not in _BETWEEN_ITEMS
            leads_on = self.tokens[after].text in ("=", ":", "->") or is_word
            restarts = self.tokens[after].text in ("is", "has") and self.sentence.expects_value
            if leads_on or restarts or is_call(node, *RELATIONS) or self._ends_condition(end):
                break
            items.append(node)
            end = after
        if len(items) == 1:
            return first, end
        if "±" in self.line:
            sets = (i.items if isinstance(i, Seq) and i.brackets == "{}" else (i,) for i in items)
            items = [member for members in sets for member in members]
        return Seq("", tuple(items)), end

    def _ends_condition(self, end: int) -> bool:
        """In `after 100 years, 9.9 mg` or `for x = 3, 40`, the comma ends a condition."""
        return self.tokens[end].text == "," and self.sentence.opens_with_condition

    def _record(self, value: Node, sides: list[Node], at: int, start: int, end: int) -> int:
        first, last = self.tokens[start], self.tokens[end - 1]
        unit = _UNIT.match(self.line, last.end)
        word = unit[1] if unit and unit[1] not in SHORT_WORDS - {"in", "sec", "day"} else ""
        value = scaled(value, self.line[last.end : last.end + 12].lstrip()) or value
        if self.sentence.previous in ("not", "than") and len(sides) == 1:
            value = Verbatim("a denial or a bound")
        left = sides[-2] if len(sides) > 1 else None
        rank = self.sentence.rank(sides[0] if left else None)
        is_called = _CALLED_ANSWER.match(self.line, last.end) is not None
        if is_called:
            rank = STATED
        elif _is_relation(value) and self.found:
            rank = 0  # A condition on what came before, such as `s > 0`.
        label_start = self.stated_end if rank == STATED else self.last_end
        label = self.line[label_start : first.start].strip(" ,;|" + WORD_GAP)[-200:]
        predicate = _PREDICATE.match(self.line, last.end) if label in ("", "and") else None
        statement = Statement(
            value,
            text=self.line[first.start : last.end],
            label="answer" if is_called else predicate[0].strip() if predicate else label,
            context=self.line[max(0, first.start - 200) : first.start],
            unit=word,
            left=left,
            line=self.number,
            sentence=self.sentences,
        )
        self.found.append((rank, statement))
        self.last_end = last.end
        if unit and word and word != "in":
            while self.tokens[end].kind != "end" and self.tokens[end].start < unit.end():
                self.sentence.see(self.tokens[end].text)
                end += 1
            self.last_end = unit.end() if self.tokens[end].text in ",;" else last.end
        if predicate:
            self.last_end = max(self.last_end, predicate.end())
        if rank == STATED:
            self.stated_end = self.last_end
        return end

    def _broken(self, at: int) -> int | None:
        """Mathematics that cannot be read stays in the output, so no piece of it is taken."""
        token = self.tokens[at]
        is_call_like = token.kind == "name" and self.tokens[at + 1].text == "("
        if token.kind == "name" and not is_call_like:
            return None
        if token.text in ("-", "+", "±", "(") or (is_call_like and not self.sentence.expects_value):
            return None
        end = _skip(self.tokens, at)
        if self.tokens[end].text in (":", "=") or self.tokens[end - 1].text in (":", "="):
            return None
        if token.text in OPENERS and self.tokens[end].kind != "end":
            self.stray = token.text
            return end  # A tag, such as `[step 2]`.
        return self._record(Verbatim("unreadable"), [], at, at, end)

    def _is_remark(self, at: int, node: Node, end: int) -> bool:
        """Whether a bracket holds a remark, as in `4.1 (L = 1065)` or `1/2 (50%)`."""
        if self.tokens[at].text != "(" or self.sentence.expects_value or not _is_scalar(node):
            return False
        if self.line.startswith("((", self.tokens[at].start):
            return False  # A fraction, as LaTeX's are rewritten.
        is_whole = _closing(self.tokens, at) == end - 1
        return is_whole and (bool(self.found) or at > 0 or self.tokens[end].kind == "name")

    def _remark(self, at: int) -> int | None:
        close = _closing(self.tokens, at)
        if close is None:
            return None
        inner = self.line[self.tokens[at].end : self.tokens[close].start]
        if self.depth < MAX_REMARK_DEPTH and self.tokens[close + 1].text not in (":", "="):
            remarks = Scanner(inner, self.number, self.depth + 1).scan()
            is_hedge = self.alone and inner.lstrip().startswith("or ")
            rank = self.sentence.best if is_hedge else 0
            self.found += [(rank, replace(s, sentence=self.sentences)) for s in remarks]
        return close + 1


def scaled(value: Node, after: str) -> Node | None:
    """The value as the word after it makes it, if that is `percent` or the likes of `million`."""
    if re.match(r"%|per ?cent\b", after):
        return call("%", value)
    power = next((n for word, n in SCALES.items() if re.match(rf"{word}\b", after)), None)
    if power is None or not isinstance(value, Num):
        return None
    return Num(value.value * 10**power, None if value.place is None else value.place + power)


def _is_scalar(node: Node) -> bool:
    return not isinstance(node, Seq | Dict) or all(is_call(item, "=") for item in node.items)


def _is_relation(node: Node) -> bool:
    return is_call(node, *RELATIONS) and not is_call(node, "=")


def _closing(tokens: list[Token], at: int) -> int | None:
    depth = 0
    for index in range(at, len(tokens)):
        depth += (tokens[index].text in OPENERS) - (tokens[index].text in CLOSERS)
        if depth == 0:
            return index
    return None


def _skip(tokens: list[Token], at: int) -> int:
    """The end of a run of tokens with no space outside brackets."""
    depth = 0
    while tokens[at].kind != "end":
        depth += (tokens[at].text in OPENERS) - (tokens[at].text in CLOSERS)
        at += 1
        if depth <= 0 and tokens[at].spaced:
            break
    return at
