r"""LaTeX that JSON has garbled: it reads the `\f` of `\frac` as a form feed, and so on."""

import re
from dataclasses import replace

from reams.problems.readers.row import Fault, Row

LATEX_ROLES = ("question", "context", "options", "answer")
_LETTERS = {"\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t"}
_SURE = re.compile(
    r"[\b]|\f(?=[a-z])|\r(?:ight|ho|angle|floor|ceil|brace|[vV]ert)"
    r"|\t(?:imes|heta|frac|riangle|ilde|herefore|(?:anh?|ext(?:bf|it|rm|tt|style)?)(?![a-z]))"
    r"|\n(?:abla|otin|[lg]eq|subseteq|exists)(?![a-z])"
    # A line may well begin with `eq 1:`, `eq. 2` or `eq = ...`.
    r"|\neq(?![a-z]|\d* ?[.:=]| ?\(?\d+\)? ?:)"
)
# A line or a column may begin with `e`, `u` or `o` too.
_DOUBTFUL = re.compile(r"(?:\n(?:e|eg|u|i|ot|mid)|\t(?:o|op|au|ag)|\rm)(?![a-z])")
_INLINE_MATH = re.compile(r"(?<!\$)\$(?!\$)[^$]{1,300}\$(?![$\d])")


def check_backslashes(value: object, field: str) -> None:
    # In lists, a NaN equals itself.
    if [restore_backslashes(value)] != [value]:
        raise Fault(
            f"the {field} {'hold' if field == 'options' else 'holds'} a control character "
            r"where LaTeX has a backslash. In JSON, write each backslash twice: \\frac."
        )


def with_backslashes(row: Row) -> Row:
    """This comes before tidying, which strips a form feed."""
    names = filter(None, map(row.name_of, LATEX_ROLES))
    found = {name: restore_backslashes(row.fields[name]) for name in names}
    return replace(row, fields={**row.fields, **found})


def restore_backslashes(value: object, depth: int = 4) -> object:
    """In text, or in the lists and objects of options and messages."""
    if isinstance(value, list) and depth:
        return [restore_backslashes(item, depth - 1) for item in value]
    if isinstance(value, dict) and depth:
        return {name: restore_backslashes(item, depth - 1) for name, item in value.items()}
    if not isinstance(value, str):
        return value
    # One backslash that survived shows a writer who knows to double them.
    if "\\" not in value:
        value = _INLINE_MATH.sub(lambda math: _DOUBTFUL.sub(_restored, math[0]), value)
    return _SURE.sub(_restored, value)


def _restored(command: re.Match[str]) -> str:
    return "\\" + _LETTERS[command[0][0]] + command[0][1:]
