"""Rewrites LaTeX in the plain notation that the parser reads."""

import re

from reams.judge.values.tree import TooLarge

# What stood in \boxed{} is left between these two marks.
BOX_OPEN, BOX_CLOSE = "⟦", "⟧"
MAX_NESTING = 40

_TEMPLATES = {
    **dict.fromkeys(("frac", "dfrac", "tfrac", "cfrac"), "(({})/({}))"),
    **dict.fromkeys(("binom", "dbinom", "tbinom"), "binomial({}, {})"),
    **dict.fromkeys(("boxed", "fbox"), BOX_OPEN + "{}" + BOX_CLOSE),
    **dict.fromkeys(("text", "textbf", "textit", "textrm", "mbox"), " {} "),
    **dict.fromkeys(("mathrm", "mathbf", "mathit", "mathbb", "boldsymbol", "bm"), "{}"),
    **dict.fromkeys(("operatorname", "vec", "hat", "bar"), "{}"),
    **dict.fromkeys(("begin", "end", "label", "tag"), "{:.0}"),
    "sqrt": " sqrt({})",
    "pmod": " (mod {})",
}
_SIGNS = {
    **dict.fromkeys(("left", "right", "big", "Big", "bigg", "Bigg", "!", "displaystyle"), ""),
    **dict.fromkeys((",", ";", ":", " ", "quad", "qquad", "(", ")", "[", "]"), " "),
    **dict.fromkeys(("cdot", "times"), "·"),
    **dict.fromkeys(("approx", "equiv", "simeq"), "="),
    **dict.fromkeys(("to", "rightarrow", "Rightarrow", "implies", "mapsto"), "->"),
    **dict.fromkeys(("dots", "ldots", "cdots"), "..."),
    **dict.fromkeys(("le", "leq"), "<="),
    **dict.fromkeys(("ge", "geq"), ">="),
    **dict.fromkeys(("ne", "neq"), "!="),
    **dict.fromkeys(("lvert", "rvert", "vert"), "|"),
    **{"div": "/", "pm": "±", "langle": "(", "rangle": ")", "cup": "∪", "wedge": "&"},
    **{"\\": "\n", "$": "", "circ": "°", "degree": "°", "lt": "<", "gt": ">", "in": "∈"},
}
_PIECE = re.compile(r"\\([A-Za-z]+|.)|[\^_]\{|\{|[^\\^_{]+|.", re.DOTALL)
_MATRIX = re.compile(
    r"(?:\\left[\[(]\s*)?\\begin\{([bp]?matrix|smallmatrix|array)\}(?:\{[lcr| ]*\})?"
    r"((?:(?!\\begin).)*?)\\end\{\1\}(?:\s*\\right[\])])?",
    re.DOTALL,
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d)(?:\{,\}|,\\!|\\,)(?=\d{3})", ","),
        (r"\^\{?\\circ\}?", "°"),
        (r"(?<![\w.^}])(\d{1,9}) ?\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"mixed(\1, \2, \3)"),
        (r"\\sqrt\[(\w+)\]", r"\\root{\1}"),
        (r"(?<=\S) +(?=\\left\()", ""),
        (r"&\s*(?==|\\approx)", ""),
        (
            r"\\sum(?:\\limits)?_\{(\w) ?= ?(\d+)\}\^\{?\\infty\}?([^=$\n]{1,300}?)"
            r"(?=\s*(?:[=$\n]|\\[\])]|\.?\Z))",
            r"Sum(\3, (\1, \2, oo))",
        ),
    )
]


def from_latex(text: str) -> str:
    if not any(mark in text for mark in ("\\", "^{", "_{", "{,}")):
        return text
    text = _MATRIX.sub(_matrix, text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _convert(text, 0)


def _matrix(found: re.Match[str]) -> str:
    rows = [row.split("&") for row in found[2].split("\\\\") if row.strip()]
    inner = ", ".join("[" + ", ".join(f"({cell.strip()})" for cell in row) + "]" for row in rows)
    return f"[{inner}]"


def _convert(text: str, depth: int) -> str:
    if depth > MAX_NESTING:
        raise TooLarge(f"braces are nested more than {MAX_NESTING} deep")
    out: list[str] = []
    at = 0

    def argument() -> str:
        nonlocal at
        raw, at = _argument(text, at)
        return _convert(raw, depth + 1).strip()

    while found := _PIECE.match(text, at):
        piece, command, at = found[0], found[1], found.end()
        if command in _TEMPLATES:
            template = _TEMPLATES[command]
            out.append(template.format(*(argument() for _ in range(template.count("{")))))
        elif command == "root":
            index = argument()
            out.append(f"(({argument()})^(1/({index})))")
        elif command in _SIGNS:
            out.append(_SIGNS[command])
        elif command:
            glued = command.isalpha() and out and out[-1][-1:].isalpha()
            out.append(" " + command if glued else command)
        elif piece.endswith("{") and (piece != "{" or (out and re.search(r"[\w)]$", out[-1][-1:]))):
            at -= 1
            inner = argument()
            out.append(
                "_" + re.sub(r"\W", "", inner) if piece == "_{" else f"{piece[:-1]}({inner})"
            )
        else:
            out.append(piece)
    return "".join(out)


def _argument(text: str, at: int) -> tuple[str, int]:
    """The group, command or single character at `at`, and where it ends."""
    while text[at : at + 1] == " ":
        at += 1
    if text[at : at + 1] != "{":
        found = re.compile(r"\\[A-Za-z]+|.?").match(text, at)
        assert found is not None
        return found[0], found.end()
    depth = 0
    for brace in re.compile(r"\\.|[{}]").finditer(text, at):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return text[at + 1 : brace.start()], brace.end()
    return text[at + 1 :], len(text)
