"""Where a worked solution gives its answer: GSM8K's end with `#### 18`, and MATH's hold a box."""

import re

BOXED = re.compile(r"\\(?:boxed|fbox)(?![a-zA-Z])\s*")
# Markdown starts a heading with the same four signs, so only a number or the last line counts.
_MARKED = re.compile(r"(?<!#)####(?!#)\s*+(?:(-?\$?\d[\d,./]*%?)[ \t\r]*$|(.*)\Z)", re.MULTILINE)


def final_answer(solution: str) -> str | None:
    """None if the text is no worked solution, or if its last box is never closed."""
    solution = solution.strip()
    if marks := list(_MARKED.finditer(solution)):
        number, last_line = marks[-1].groups()
        if not BOXED.search(solution, marks[-1].end() if number else 0):
            return re.sub(r"(?<=\d),(?=\d{3}\b)", "", number or last_line)
    *before, rest = BOXED.split(solution)
    if not before:
        return None
    if not rest.startswith("{"):
        return re.split(r"[$\s]", rest)[0]
    depth = 0
    for token in re.finditer(r"\\.|[{}]", rest):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return rest[1 : token.start()].strip()
    return None


def only_box(solution: str) -> str | None:
    """What a solution's box holds, if it has just one. The last of several is only a part."""
    return final_answer(solution) if len(BOXED.findall(solution)) == 1 else None


def boxes(solution: str) -> list[str]:
    """What each closed box holds, in order and once."""
    found = (final_answer("\\boxed" + rest) for rest in BOXED.split(solution)[1:])
    return list(dict.fromkeys(filter(None, found)))
