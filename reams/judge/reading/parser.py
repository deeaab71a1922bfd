"""Reads mathematics into a tree, by recursive descent. Nothing is evaluated.

The grammar is Python's and the blackboard's together: `2x` and `sin x` are read, and so is
NumPy's `[1 -2]`. It stops where prose begins, and the caller goes on from there.
"""

import re
from fractions import Fraction

from reams.judge.reading.folding import add, divide, multiply, spread
from reams.judge.reading.notation import plain
from reams.judge.reading.reprs import construct
from reams.judge.reading.tokens import CLOSERS, MAX_BRACKETS, OPENERS, Token, numeral, tokenize
from reams.judge.reading.vocabulary import (
    ELEMENTARY,
    SHORT_WORDS,
    UNIT_LETTERS,
    UNITS,
    is_product,
    is_prose,
    is_symbol,
)
from reams.judge.values.tree import (
    RELATIONS,
    Apply,
    Dict,
    Node,
    Num,
    Seq,
    Sym,
    TooLarge,
    Unreadable,
    Verbatim,
    call,
    is_call,
    negative,
    size,
    symbols,
)

MAX_DEPTH = 2 * MAX_BRACKETS
# A failed reading is tried again from the next token, so the work is counted, per token.
STEPS_PER_TOKEN = 30
MAX_REPEATED_NODES = 50

_COMPARISONS = ("<", "<=", ">", ">=", "!=")
_JOINERS = {"&": "And", "|": "Or", "or": "Or", "∪": "Union", "∖": "Complement"}
_SIGNS = ("-", "+", "±", "∓")
_ANGULAR = ("sin", "cos", "tan", "cot", "sec", "csc")
_DIFFERENTIALS = ("dx", "dy", "dz", "dt")
_OPERATORS = ("+", "-", "/", "·", "*", *_COMPARISONS)
_BASE = re.compile(r"_\d+")
_NUMERIC_STRING = re.compile(r"-?\d[\d./]*(?:e[-+]?\d+)?%?")


def parse(text: str) -> Node:
    """All of `text` as one value or equation."""
    return parse_plain(plain(text))


def parse_plain(text: str) -> Node:
    parser = Parser(tokenize(text), alone=True)
    node = spread(parser.equation())
    if parser.token.kind != "end":
        raise Unreadable(f"{parser.token.text!r} is not expected")
    return node


class Parser:
    def __init__(self, tokens: list[Token], alone: bool = False) -> None:
        """`alone` says that the text is an answer and nothing else, so spaces part no values."""
        self.tokens, self.alone = tokens, alone
        self.at = 0
        self._start = 0
        self._depth = 0
        self._steps = STEPS_PER_TOKEN * len(tokens)
        self._open: list[str] = []
        # Whoever writes `*` for one product does not write a space for another.
        self._starred = not alone and any(token.text == "*" for token in tokens)
        self._has_signs = any(token.text in "±∓" for token in tokens if token.text)

    @property
    def token(self) -> Token:
        return self.tokens[self.at]

    def value_at(self, index: int) -> Node:
        """The longest value that starts at a token. `at` is left just after it."""
        self.at = self._start = index
        self._depth, self._open = 0, []
        node = self._logic()
        return spread(node) if self._has_signs else node

    def starts_value(self, index: int) -> bool:
        token, after = self.tokens[index : index + 2]
        if token.kind == "name":
            if token.text in ELEMENTARY:
                return after.text in ("(", "^") or self._is_operand(index + 1)
            return self._is_symbol(index) or self._is_used_as_symbol(index)
        if token.text in _SIGNS:
            return after.text not in _SIGNS and self.starts_value(index + 1)
        return token.kind == "numeral" or token.text in OPENERS

    def equation(self) -> Node:
        left = self._logic()
        return call("=", left, self._logic()) if self._accept("=") else left

    def _accept(self, *signs: str) -> bool:
        found = self.token.text in signs
        self.at += found
        return found

    def _is_operand(self, index: int) -> bool:
        token = self.tokens[index]
        is_value = not is_prose(token.text) or self._is_used_as_symbol(index)
        return token.kind == "numeral" or (token.kind == "name" and is_value)

    def _is_symbol(self, index: int) -> bool:
        """In an answer that stands alone, `xy` and `v_max` are no words."""
        token, after = self.tokens[index : index + 2]
        name = token.text
        if is_symbol(name) or name == "Reals" or name.startswith("log_"):
            return True
        if not self.alone or token.worded or name in UNITS or name in SHORT_WORDS:
            return False
        is_operand = len(name) <= 3 and after.text in ("+", "-", "^", ")", "·")
        is_side = name.isupper() and "=" in (after.text, self.tokens[index - 1].text)
        return is_product(name) or is_operand or is_side or is_symbol(name.partition("_")[0])

    def _is_used_as_symbol(self, index: int) -> bool:
        after = self.tokens[index + 1]
        return not after.spaced and after.text in ("(", "*", "·", "^")

    def _prose_follows(self) -> bool:
        """Whether the operator here is punctuation, as in `5+ is` or `55/day`."""
        word = self.tokens[self.at + 1]
        if self._open or word.kind != "name" or not is_prose(word.text):
            return False
        if self._is_used_as_symbol(self.at + 1) or self._is_symbol(self.at + 1):
            return False
        return self.token.text == "/" or self.tokens[self.at + 2].kind == "name"

    def _logic(self) -> Node:
        parts, name = [self._comparison()], ""
        while (joiner := _JOINERS.get(self.token.text)) and name in ("", joiner):
            joins_conditions = is_call(parts[0], *RELATIONS) and self.starts_value(self.at + 1)
            if joiner not in ("Union", "Complement") and not joins_conditions:
                break
            name = joiner
            self.at += 1
            part = self._comparison()
            is_point = isinstance(part, Sym) and self._accept("=")  # `x < 1 or x = 2`
            parts.append(call("=", part, self._sum()) if is_point else part)
        return Apply(name, tuple(parts)) if name else parts[0]

    def _comparison(self) -> Node:
        left = self._sum()
        links: list[Node] = []
        while (sign := self.token.text) in _COMPARISONS:
            self.at += 1
            left, right = _repeatable(left) if links else left, self._sum()
            links.append(call(sign, left, right))
            left = right
        return Apply("And", tuple(links)) if len(links) > 1 else links[0] if links else left

    def _sum(self) -> Node:
        terms = [self._product()]
        while (sign := self.token.text) in _SIGNS:
            if self._sign_starts_item() or self._prose_follows():
                break
            self.at += 1
            terms.append(_with_sign(sign, self._product()))
        return add(terms)

    def _sign_starts_item(self) -> bool:
        """`[1 -2]` has two entries. NumPy pads complex numbers, so `[1. +2.j]` has one."""
        before, sign, after, unit = self.tokens[self.at - 1 : self.at + 3]
        if not sign.spaced or after.spaced or unit.text == "j":
            return False
        if self._open:
            return self._open[-1] == "row"
        return (
            sign.text == "-" and _is_numeric(before) and _is_numeric(after) and self._all_numeric()
        )

    def _all_numeric(self) -> bool:
        recent = self.tokens[max(self._start, self.at - 20) : self.at]
        return all(token.kind != "name" or _is_numeric(token) for token in recent)

    def _product(self) -> Node:
        factors = [self._signed()]
        while True:
            if self._accept("*", "·"):
                factors.append(self._signed())
            elif self.token.text == "/" and not self._prose_follows():
                self.at += 1
                factors[-1:] = divide(factors[-1], self._signed())
            elif self.token.text == "%":
                self.at += 1
                factors = [call("Mod", multiply(factors), self._signed())]
                self._depth += 1  # It is not given back: each remainder nests in the next.
            elif (factor := self._juxtaposed(factors[-1])) is not None:
                factors.append(factor)
            else:
                return multiply(factors)

    def _juxtaposed(self, left: Node) -> Node | None:
        """The next factor, if it is multiplied with no sign."""
        token, before = self.token, self.tokens[self.at - 1]
        is_tight = not token.spaced or (self.alone and self._open[-1:] != ["row"])
        if token.worded or _BASE.fullmatch(token.text):
            return None  # A unit, or the base in `63_7`.
        if token.kind == "numeral":
            is_factor = before.text in ("!", ")") and is_tight and not isinstance(left, Seq)
            return self._power() if is_factor else None
        if token.kind == "name" and is_prose(token.text):
            if is_tight and self._is_symbol(self.at):
                return self._power()
            glued = not token.spaced and token.text not in UNITS and not self._is_word(token.text)
            applied = self._is_used_as_symbol(self.at) and token.text[:2] not in UNITS
            short = len(token.text) <= 3
            return self._power() if (glued and (short or applied)) or (applied and short) else None
        if token.text not in ("(", "[") and not (
            token.kind == "name" and self.starts_value(self.at)
        ):
            return None
        if not token.spaced:
            return None if before.text == "]" == self.tokens[self.at - 2].text else self._power()
        is_next_value = self._starred and not self._open and token.text not in _DIFFERENTIALS
        if isinstance(left, Seq) or self._open[-1:] == ["row"] or is_next_value:
            return None
        return self._bracketed_sum() if token.kind == "sign" else self._spaced_name()

    def _spaced_name(self) -> Node | None:
        name, after = self.tokens[self.at : self.at + 2]
        if name.text in ("True", "False", "oo", "nan"):
            return None
        if not self._open:
            if self.alone and after.text in ("+", "-", "^", "(", "·") and name.text != "m":
                return self._power()
            if name.text in ("a", "A", "I") and after.kind == "name" and is_prose(after.text):
                return None
            labels_next = after.text in ("=", ":") and self._start > 0
            if self._all_numeric() and (name.text in UNIT_LETTERS or labels_next):
                return None
        return self._power()

    def _bracketed_sum(self) -> Node | None:
        """`2 (x + 1)` is a product, and `2 (exactly)` or `1/2 (0.5)` a remark."""
        state = self.at, self._depth, list(self._open)
        try:
            node = self._power()
            is_remark = isinstance(node, Num | Sym | Seq) or is_call(node, "letters", "%", "=")
            if (self.alone and not is_remark) or (symbols(node) and is_call(node, "+", "^")):
                return node
        except Unreadable:
            pass
        self.at, self._depth, self._open = state
        return None

    def _spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0 or self._depth > MAX_DEPTH:
            raise TooLarge("it is nested too deeply")

    def _signed(self) -> Node:
        self._depth += 1
        self._spend(1)
        if self._accept("-"):
            node = negative(self._signed())
        elif self._accept("+"):
            node = self._signed()
        elif self._accept("±", "∓"):
            node = call(self.tokens[self.at - 1].text, self._product())
        else:
            node = self._power()
        self._depth -= 1
        return node

    def _power(self) -> Node:
        node = self._atom()
        if self.token.text == "!" and (self.alone or not self._exclaims(node)):
            self.at += 1
            node = _on_last_factor("factorial", node)
        if self.token.text == "%" and not self._is_modulo():
            self.at += 1
            node = call("%", node)
        if "angle" in self._open and self._accept("°"):
            node = call("*", node, Num(Fraction(1, 180)), Sym("pi"))
        elif self.token.text == "°" and (self._open or self.tokens[self.at + 1].text in _OPERATORS):
            self.at += 1
        if not self._accept("^"):
            return node
        return _on_last_factor("^", node, self._signed())

    def _exclaims(self, node: Node) -> bool:
        """`The answer is 42!` ends with no factorial."""
        alone = self._start == self.at - 1 and self._start > 0
        after_word = alone and self.tokens[self._start - 1].kind == "name"
        return self.token.spaced or (after_word and self._ends_sentence(node))

    def _ends_sentence(self, node: Node) -> bool:
        after = self.tokens[self.at + 1]
        return isinstance(node, Num) and (after.kind == "end" or after.text[0].isupper())

    def _is_modulo(self) -> bool:
        after = self.tokens[self.at + 1]
        return after.kind == "numeral" and after.spaced == self.token.spaced

    def _atom(self) -> Node:
        token = self.token
        if token.kind == "end":
            raise Unreadable("it ends too early")
        self.at += 1
        self._spend(1)
        if token.kind == "numeral":
            return numeral(token.text)
        if token.kind == "string":
            inner = token.text[1:-1]
            return parse(inner) if _NUMERIC_STRING.fullmatch(inner) else Verbatim(inner)
        if token.kind == "name":
            return self._named(token.text)
        if token.text in OPENERS:
            return self._group(token.text)
        if token.text == "...":
            return Sym("...")
        raise Unreadable(f"{token.text!r} is not expected")

    def _named(self, name: str) -> Node:
        if name in ELEMENTARY:
            return self._elementary(name)
        if name == "log_" or (name.startswith("log_") and name[4:].isdecimal()):
            self._depth += 1
            node = self._elementary("log", numeral(name[4:]) if name[4:] else self._atom())
            self._depth -= 1
            return node
        if self.token.text in ("(", "[") and not self.token.spaced:
            arguments = self._arguments()
            if len(arguments) == 1 and _multiplies(name, arguments[0]):
                return call("letters", self._letters(name), arguments[0])
            return construct(name, arguments)
        return self._letters(name)

    def _is_word(self, name: str) -> bool:
        """In an answer's brackets, as in `e^(-at)`, even `at` is a product."""
        return name in SHORT_WORDS and not (self.alone and self._open)

    def _letters(self, name: str) -> Node:
        if is_prose(name) and not self._is_word(name):
            letters = re.findall(r"[A-Za-z](?:_?\d)?", name)
            if 1 < len(letters) <= 3 and "".join(letters) == name and self.token.text != "=":
                return Apply("letters", tuple(Sym(letter.replace("_", "")) for letter in letters))
        return Sym(name.replace("_", ""))

    def _elementary(self, name: str, *base: Node) -> Node:
        exponent = self._atom() if self._accept("^") else None
        self._open += ["angle"] * (name in _ANGULAR)
        if self.token.text == "(":
            node = Apply(name, self._arguments() + base)
        else:
            self._depth += 1
            factors = [self._atom() if name in ("sqrt", "cbrt") else self._signed()]
            self._depth -= 1
            while name not in ("sqrt", "cbrt") and is_symbol(self.token.text):
                factors.append(self._power())
            node = call(name, multiply(factors), *base)
        if name in _ANGULAR:
            self._open.pop()
        if exponent == Num(Fraction(-1)) and "a" + name in ELEMENTARY:
            return Apply("a" + name, node.args)
        return node if exponent is None else call("^", node, exponent)

    def _arguments(self) -> tuple[Node, ...]:
        self.at += 1
        rows, _, _ = self._items("call")
        return tuple(rows[0])

    def _group(self, opener: str) -> Node:
        rows, keys, closer = self._items("row" if opener == "[" and self._is_row() else opener)
        brackets = opener + closer
        if keys:
            if len(keys) != len(rows[0]):
                raise Unreadable("a dict lacks a key")
            return Dict(tuple(keys), tuple(rows[0]))
        if len(rows) > 1:
            return Seq("[]", tuple(Seq("[]", tuple(row)) for row in rows))
        if brackets not in ("()", "[]", "{}") and len(rows[0]) != 2:
            raise Unreadable("its brackets do not match")
        lone = len(rows[0]) == 1 and self.tokens[self.at - 2].text != ","
        if lone and (brackets == "()" or is_call(rows[0][0], "+")):
            return rows[0][0]
        return Seq(brackets, tuple(rows[0]))

    def _is_row(self) -> bool:
        """Whether spaces part the entries of this square bracket, as no comma does."""
        depth, previous, blackboard = 0, "", True
        for index in range(self.at, len(self.tokens)):
            token = self.tokens[index]
            if depth == 0 and (token.text == "," or token.text in CLOSERS):
                return token.text != "," and not (blackboard and previous == "sum")
            depth += (token.text in OPENERS) - (token.text in CLOSERS)
            blackboard &= token.text != "*"
            if depth == 0 and token.text in ("+", "-") and self.tokens[index + 1].spaced:
                previous = "sum"
        raise Unreadable("a bracket is not closed")

    def _items(self, context: str) -> tuple[list[list[Node]], list[Node], str]:
        """The rows of entries up to the closing bracket, a dict's keys, and that bracket."""
        self._open.append(context)
        self._depth += 1
        rows: list[list[Node]] = [[]]
        keys: list[Node] = []
        while self.token.text not in CLOSERS:
            item = self.equation()
            if context == "{" and self._accept(":"):
                keys.append(item)
                item = self.equation()
            rows[-1].append(item)
            if self._accept(";"):
                rows.append([])
            elif not self._accept(",") and self.token.text not in CLOSERS:
                is_word = self.token.kind == "name" and not self.starts_value(self.at)
                if context != "row" or is_word:
                    raise Unreadable(f"{self.token.text!r} is not expected")
        self.at += 1
        self._open.pop()
        self._depth -= 1
        return rows, keys, self.tokens[self.at - 1].text


def _on_last_factor(operator: str, node: Node, *others: Node) -> Node:
    """The power in `xy^2` is y's, and the factorial in `n(n - 1)!` the bracket's."""
    if isinstance(node, Apply) and node.name == "letters":
        return call("*", *node.args[:-1], call(operator, node.args[-1], *others))
    return call(operator, node, *others)


def _with_sign(sign: str, term: Node) -> Node:
    return term if sign == "+" else negative(term) if sign == "-" else call(sign, term)


def _multiplies(name: str, argument: Node) -> bool:
    """Whether `name(argument)` is a product, as `x(x + 1)` is, and no function's value."""
    if name in ("pi", "i") or (is_symbol(name) and name in symbols(argument)):
        return True
    is_function = name in ("u", "H", "theta", "O", "f", "g", "delta", "Gamma", "im")
    is_factor = is_symbol(name) or (len(name) == 2 and is_product(name))
    return is_call(argument, "+") and is_factor and not is_function


def _repeatable(node: Node) -> Node:
    """A node that will stand twice in the tree. Nested, such nodes would double it each time."""
    if size(node) > MAX_REPEATED_NODES:
        raise Unreadable("a repeated term is too long")
    return node


def _is_numeric(token: Token) -> bool:
    return token.kind == "numeral" or token.text == "oo"
