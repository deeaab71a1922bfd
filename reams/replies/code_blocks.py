"""Takes the program out of a model's reply."""

import re
import textwrap

PYTHON = ("python", "python3", "py")

_AT_LINE_STARTS = re.compile(
    r"^[ \t]*```[ \t]*+(\w*+)[^\n]*\n(.*?)(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE
)
# A fence may also follow prose or code on its line, if it ends that line.
_ANYWHERE = re.compile(
    r"(?:^[ \t]*```[ \t]*+(\w*+)[^\n`]*+|```(\w*+)[ \t]*+)\n(.*?)(?:^[ \t]*```|```[ \t]*$|\Z)",
    re.DOTALL | re.MULTILINE,
)
# CodeLlama's own markup.
_TAGGED = re.compile(r"\[PYTHON\](.*?)(?:\[/PYTHON\]|\Z)", re.DOTALL)

_UNINDENTED = re.compile(r"^(?=[A-Za-z_@])", re.MULTILINE)
_DEFINITION = re.compile(r"(?:def|class)\s+(\w+)")
_CALLED = re.compile(r"\b(\w+)\(")
_OUTPUT = frozenset({"print", "pprint", "display", "show", "plot", "savefig"})


def first_block(reply: str, languages: tuple[str, ...] = PYTHON) -> str:
    """The first fenced block in one of `languages`, else the first block, else the whole reply."""
    blocks = _AT_LINE_STARTS.findall(reply.replace("\r\n", "\n"))
    named = [code for language, code in blocks if language.lower() in languages]
    return _tidied(next(iter(named or [code for _, code in blocks]), reply))


def code_in(reply: str, languages: tuple[str, ...] = PYTHON) -> str:
    """The first block, however it is marked, and later ones until the program shows something."""
    text = reply.replace("\r\n", "\n")
    if text.startswith("```") and "\n```" not in text:
        # It was begun with the opening fence and stopped at the closing one, so it has no prose.
        return first_block(text, languages)
    text = _TAGGED.sub(lambda tag: tag[1] if "```" in tag[1] else _fenced(tag[1]), text)
    blocks = [((a or b).lower(), _tidied(code)) for a, b, code in _ANYWHERE.findall(text)]
    if not blocks:
        return _tidied(text)
    start = next((at for at, (language, _) in enumerate(blocks) if language in languages), 0)
    parts: list[str] = []
    printers = set(_OUTPUT)
    for language, code in blocks[start:]:
        # A block with no language is more often the output that the model expects.
        is_code = language in languages or (not language and _shows(code, printers, set()))
        if not parts or (is_code and not code.startswith(">>>")):
            parts.append(code)
            if _shows(code, printers, printers):
                return "\n\n".join(parts)
    return parts[0]


def _shows(code: str, printers: set[str], own: set[str]) -> bool:
    """Whether running the code calls one of `printers`. Its functions that do go into `own`."""
    for statement in _UNINDENTED.split(re.sub(r"^[ \t]*#.*", "", code, flags=re.MULTILINE)):
        if any(name in printers or name in own for name in _CALLED.findall(statement)):
            if not (defined := _DEFINITION.match(statement)):
                return True
            own.add(defined[1])
    return False


def _fenced(code: str) -> str:
    return f"\n```python\n{code}\n```\n"


def _tidied(code: str) -> str:
    return textwrap.dedent(code).strip("\n").rstrip()
