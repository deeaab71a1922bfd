"""Rewrites LaTeX in the plain notation that the parser reads."""

import re
from fractions import Fraction

from reams.judge.reading.vocabulary import ELEMENTARY, SPELLINGS, UNIT_LETTERS, UNITS, is_symbol
from reams.judge.values.tree import TooLarge

# What stood in \boxed{} is left between these two marks.
BOX_OPEN, BOX_CLOSE = "⟦", "⟧"
# This space stands before what was set as text, which is a word or a unit and never a factor.
WORD_GAP = "\u2003"
MAX_NESTING = 40

_BOXES = ("boxed", "fbox", "framebox")
_TEXTS = ("text", "textbf", "textit", "textrm", "textnormal", "texttt", "textsf", "mbox", "hbox")
_FONTS = ("mathbf", "mathit", "mathbb", "mathcal", "mathsf", "mathscr", "boldsymbol", "bm", "bold")
_ACCENTS = ("vec", "hat", "bar", "tilde", "overline", "underline", "overrightarrow", "widehat")
_TEMPLATES = {
    **dict.fromkeys(("frac", "dfrac", "tfrac", "cfrac"), "(({})/({}))"),
    **dict.fromkeys(("binom", "dbinom", "tbinom"), "binomial({}, {})"),
    **dict.fromkeys((*_FONTS, *_ACCENTS, "operatorname", "emph"), "{}"),
    **dict.fromkeys(("begin", "end", "label", "tag", "phantom", "hspace", "color"), "{:.0}"),
    "sqrt": " sqrt({})",
    "root": "(({1})^(1/({0})))",
    "logbase": " log_({})",
    "dot": "{}_dot",
    "ddot": "{}_ddot",
    "pmod": " (mod {})",
}
_SIGNS = {
    **dict.fromkeys(("left", "right", "middle", "big", "Big", "bigg", "Bigg", "bigl", "bigr"), ""),
    **dict.fromkeys(("Bigl", "Bigr", "!", "displaystyle", "textstyle", "limits", "rm", "bf"), ""),
    **dict.fromkeys(("$", "euro", "pounds", "angle", "triangle", "therefore", "noindent"), ""),
    **dict.fromkeys((",", ";", ":", " ", "\n", "quad", "qquad", "(", ")", "[", "]"), " "),
    **dict.fromkeys(("cdot", "times", "ast"), "·"),
    **dict.fromkeys(("approx", "equiv", "simeq"), "="),
    **dict.fromkeys(("to", "rightarrow", "Rightarrow", "Longrightarrow"), "->"),
    **dict.fromkeys(("implies", "mapsto"), "->"),
    **dict.fromkeys(("dots", "ldots", "cdots"), "..."),
    **dict.fromkeys(("le", "leq", "leqslant", "leqq"), "<="),
    **dict.fromkeys(("ge", "geq", "geqslant", "geqq"), ">="),
    **dict.fromkeys(("ne", "neq"), " != "),
    **dict.fromkeys(("lvert", "rvert", "vert", "mid"), "|"),
    **dict.fromkeys(("emptyset", "varnothing"), "{}"),
    **dict.fromkeys(("setminus", "backslash"), "∖"),
    **dict.fromkeys(("rfloor", "rceil", "rangle"), ")"),
    **{"lfloor": " floor(", "lceil": " ceiling(", "langle": "(", "lbrace": "{", "rbrace": "}"},
    **{"div": "/", "pm": "±", "mp": "∓", "cup": "∪", "wedge": "&", "vee": " or ", "prime": "'"},
    **{"\\": "\n", "circ": "°", "degree": "°", "lt": "<", "gt": ">", "in": "∈", "lg": " log10"},
}
_NAMES = ELEMENTARY | {*SPELLINGS, "max", "min"}
# These are factors, however many spaces stand before them.
_FACTORS = re.compile(r".?frac|.?binom|sqrt|root|logbase|lfloor|lceil")
_OPERAND_END = re.compile(r"(?:[\d)!]|(?<![A-Za-z'])[A-Za-z]|pi) *$")
_PIECE = re.compile(r"\\([A-Za-z]+|.)|[\^_]\{|\{|[^\\^_{]+|.", re.DOTALL)
_ONE_PIECE = re.compile(r"\\[A-Za-z]+|.?")
_BARE_BOX = re.compile(r"(?![A-Za-z]{2})[^\s$]*(?<![.,])")
_BRACE = re.compile(r"\\.|[{}]")
_MATRIX = re.compile(
    r"(?:\\left[\[(]\s*)?\\begin\{([bp]?matrix|smallmatrix|array)\}(?:\{[lcrLCR| ]*\})?"
    r"((?:(?!\\begin).)*?)\\end\{\1\}(?:\s*\\right[\])])?",
    re.DOTALL,
)
_REPEATING = re.compile(r"(?<![\d.])(\d{0,9})\.(\d{0,20}) ?\\(?:overline|bar) ?\{(\d{1,40})\}")
_UNIT = "|".join(sorted(UNITS | UNIT_LETTERS))
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # Spaces mean nothing in LaTeX, and much in a program's output.
        (r"(?<=\S) {1,9}(?=[\^_] ?[{\\])|(?<=[\^_{]) +(?=\S)|(?<=[^\s\\]) {1,9}(?=\})", ""),
        (r"(?<=\})\s{1,9}(?=\{)|(?<=frac) +|(?<=\d) (?=![})])", ""),
        (r"(?<=\d)(?:\{,\}|, ?\\! *|\\,)(?=\d{3}(?!\d))", ""),
        (r"\^(?:\\circ|\{\\circ\})", "°"),
        (r"\^\{((?:\\prime ?)+)\}|\^(\\prime)", r"\1\2"),
        (r"(?<=\d)\^?\\(?:text|mathrm|textrm)\{(st|nd|rd|th)\}", r"\1"),
        (r"(\\[dt]?frac)(\d) ?(\d)", r"\1{\2}{\3}"),
        (r"(?<![\w.^}])(\d{1,9}) ?\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"mixed(\1, \2, \3)"),
        (r"(?<=frac\{d) ?((?:\w|\\[a-z]+)\}\{d) ?(?=(?:\w|\\[a-z]+)\})", r"\1"),
        (r"\\sqrt ?\[ ?([3579]) ?\] ?\{- ?(\d+)\}", r"(-\\root{\1}{\2})"),
        (r"\\sqrt ?\[([^\[\]]{1,20})\]", r"\\root{\1}"),
        (r"\\log ?_", r"\\logbase "),
        (r"\{([^{}]{1,40})\\choose([^{}]{1,40})\}", r"\\binom{\1}{\2}"),
        (r"\\mathbb ?(?:\{R\}|R)(?!\^)", " Reals"),
        (r"\\(?:left|right)\.", ""),
        (r"\\left\[([^\[\],&]{1,300}?)\\right\]", r"\\left(\1\\right)"),
        (r"(?<=\S) +(?=\\left\()", ""),
        (r"&\s*(?==|\\approx)", ""),
        (rf"(?:\\[,;: ]|~) ?(?=(?:{_UNIT})(?![A-Za-z_(]| ?[-+]))", WORD_GAP),
        (r"(?<=\S)~|~(?=[\\A-Za-z])", " "),
        (
            r"\\sum(?:\\limits)?_\{(\w) ?= ?(\d+)\}\^\{?\\infty\}?([^=$\n]{1,300}?)"
            r"(?=\s*(?:[=$\n]|\\[\])]|\.?\Z))",
            r"Sum(\3, (\1, \2, oo))",
        ),
    )
]


def is_latex(text: str) -> bool:
    return any(mark in text for mark in ("\\", "^{", "_{", "^ {", "_ {", "{,}"))


def from_latex(text: str) -> str:
    if not is_latex(text):
        return text
    text = _REPEATING.sub(_fraction, _MATRIX.sub(_matrix, text))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _convert(text, 0)


def _matrix(found: re.Match[str]) -> str:
    rows = [row.split("&") for row in re.split(r"\\\\(?:\[\d+\w\w\])?", found[2]) if row.strip()]
    inner = ", ".join("[" + ", ".join(f"({cell.strip()})" for cell in row) + "]" for row in rows)
    return f"[{inner}]"


def _fraction(found: re.Match[str]) -> str:
    whole, fixed, period = found.groups()
    repeated = Fraction(int(period), 10 ** len(period) - 1)
    value = (int(whole + fixed or 0) + repeated) / 10 ** len(fixed)
    return f"(({value.numerator})/({value.denominator}))"


def _convert(text: str, depth: int) -> str:
    if depth > MAX_NESTING:
        raise TooLarge(f"braces are nested more than {MAX_NESTING} deep")
    out: list[str] = []
    at = 0

    def argument(bare: re.Pattern[str] = _ONE_PIECE) -> str:
        nonlocal at
        raw, at = _argument(text, at, bare)
        return _convert(raw, depth + 1).strip(" \n")

    while found := _PIECE.match(text, at):
        piece, command, at = found[0], found[1], found.end()
        before = "".join(out[-3:])[-12:]
        if command in _BOXES:
            out.append(boxed(argument(_BARE_BOX)))
        elif command in _TEXTS or command == "mathrm":
            out.append(_as_text(argument(), is_upright=command == "mathrm"))
        elif command in _TEMPLATES:
            template = _TEMPLATES[command]
            filled = template.format(*(argument() for _ in range(template.count("{"))))
            out.append(_joined(before, command, filled))
        elif command in _SIGNS:
            out.append(_joined(before, command, _SIGNS[command]))
        elif command and command.isalpha():
            # A command that is not known keeps its backslash, which no value can hold.
            name = command.removeprefix("var")
            is_known = name in _NAMES or is_symbol(name)
            out.append((" " if before[-1:].isalpha() else "") + (name if is_known else piece))
        elif command:
            out.append(command)
        elif piece.endswith("{"):
            at -= 1
            if piece != "{":
                out[-1:] = [last.rstrip(" ") for last in out[-1:]]
            out.append(_group(piece[:-1], argument()))
        else:
            out.append(piece)
    return "".join(out)


def boxed(content: str) -> str:
    """A box holds no other, and lies on one line."""
    lines = content.replace(BOX_OPEN, "").replace(BOX_CLOSE, "").strip().split("\n")
    return BOX_OPEN + " ".join(lines) + BOX_CLOSE if lines != [""] else ""


def _as_text(words: str, is_upright: bool) -> str:
    """Constants and functions are set upright too, and so are units."""
    if words in ("e", "i") or (is_upright and words in ("d", "j", "pi", "C", "x", "y")):
        return words
    return f" {words}" if words in _NAMES - {"min", "sec"} else f"{WORD_GAP}{words} "


def _joined(before: str, command: str, written: str) -> str:
    is_product = _FACTORS.fullmatch(command) and _OPERAND_END.search(before)
    return "·" + written.lstrip() if is_product and not _ends_with_operator(before) else written


def _ends_with_operator(before: str) -> bool:
    """The `(2)` in `log_(2)` and `sin^(2)` is no factor."""
    return bool(
        re.search(r"(?:log_|(?:sin|cos|tan|cot|sec|csc|log|ln)\^)\(?\w*\)? *$|log10 *$", before)
    )


def _group(sign: str, inner: str) -> str:
    if sign == "_":
        return "_" + re.sub(r"\W", "", inner)
    if sign == "^":
        return inner.strip() if inner.strip() in ("st", "nd", "rd", "th", "°") else f"^({inner})"
    # Bare braces only group, unless a program printed them as a set or a dict.
    is_container = not inner or re.search(r"[,:⟦]", re.sub(r"\([^()]*\)", "", inner))
    return f"{{{inner}}}" if is_container else f"({inner})"


def _argument(text: str, at: int, bare: re.Pattern[str]) -> tuple[str, int]:
    """The group at `at`, or else what `bare` matches there, and where it ends."""
    while text[at : at + 1] == " ":
        at += 1
    if text[at : at + 1] != "{":
        found = bare.match(text, at)
        return (found[0], found.end()) if found else ("", at)
    depth = 0
    for brace in _BRACE.finditer(text, at):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return text[at + 1 : brace.start()], brace.end()
    return text[at + 1 :], len(text)
