"""Rewrites SymPy's two-dimensional printing (`pprint`) on one line."""

import re
from itertools import groupby, pairwise, zip_longest

from reams.judge.reading.vocabulary import SPELLINGS, is_prose

# A drawing past these sizes is left as it is.
MAX_ROWS, MAX_WIDTH, MAX_DEPTH = 60, 400, 20

_BAR = "─"
_TOPS = {"⎛": "⎞", "⎡": "⎤", "⎧": "⎫"}
_BOTTOMS = "⎝⎣⎩"
_CONTINUED = "⎛⎜⎡⎢⎧⎪⎨"
_BRACKETS = {"⎛": ("(", ")"), "⎡": ("[", "]"), "⎧": ("{", "}")}

Grid = list[str]


class _NotADrawing(Exception):
    pass


def flatten(text: str) -> str:
    lines = _unwrap(text).split("\n")
    if len(lines) == 1:
        return text
    blocks = [[lines[0]]]
    for upper, lower in pairwise(lines):
        if _linked(upper, lower):
            blocks[-1].append(lower)
        else:
            blocks.append([lower])
    return "\n".join(_flatten_block(block) for block in blocks)


def _unwrap(text: str) -> str:
    """Puts side by side the strips into which a wide drawing was cut."""
    if "↪" not in text:
        return text
    out: list[str] = []
    cut = 0
    for continued, group in groupby(filter(None, text.split("\n")), lambda line: line[0] == "↪"):
        lines = list(group)
        if continued and cut:
            for index, line in enumerate(lines):
                row = index % cut - cut
                out[row] = out[row].removesuffix(" ↪") + line[2:]
        else:
            out += lines
            cut = sum(line.endswith("↪") for line in lines)
    return "\n".join(out)


def _linked(upper: str, lower: str) -> bool:
    """Whether two lines belong to one drawing."""
    if max(len(upper), len(lower)) > MAX_WIDTH or not upper.strip() or not lower.strip():
        return False
    has_dashes = "--" in upper + lower or "-" in (upper, lower)
    if upper.isascii() and lower.isascii() and upper[0] != " " and not has_dashes:
        return False
    pairs = list(zip_longest(_with_bars(upper), _with_bars(lower), fillvalue=" "))
    for above, below in pairs:
        if above in _CONTINUED or (_BAR in (above, below) and " " not in (above, below)):
            return True
    if any(left[1] == "╱" and right[0] in "_╱" for left, right in pairwise(pairs)):
        return True
    # Exponents stand over gaps, each just to the right of its base.
    raised = any(left[1] not in " =:," and right[0] != " " for left, right in pairwise(pairs))
    return raised and all(" " in pair for pair in pairs) and not re.search(r"[\[\]:=]", upper)


def _with_bars(line: str) -> str:
    """With the signs of ASCII printing, as far as they can be told from minus signs."""
    line = re.sub(r"--+|^-$", lambda dashes: _BAR * len(dashes[0]), line)
    return line.replace("\\/", "╲╱")


def _flatten_block(block: list[str]) -> str:
    if 1 < len(block) <= MAX_ROWS:
        width = max(map(len, block))
        try:
            line = _read([re.sub(r"\s", " ", _with_bars(row)).ljust(width) for row in block], 0)
        except _NotADrawing:
            pass
        else:
            return line
    return "\n".join(block)


def _cut(grid: Grid, left: int, right: int) -> Grid:
    return [row[left:right] for row in grid]


def _column(grid: Grid, index: int) -> str:
    return "".join(row[index : index + 1] or " " for row in grid)


def _read(grid: Grid, depth: int) -> str:
    grid = [row for row in grid if row.strip()]
    if not grid or depth > MAX_DEPTH:
        raise _NotADrawing
    if len(grid) == 1:
        if depth and _has_prose(grid[0]):
            raise _NotADrawing  # A ruled table or a heading, rather than a fraction.
        return grid[0].strip()
    base, width = _baseline(grid), len(grid[0])
    out, at = [], 0
    while at < width:
        column = _column(grid, at)
        if column[base] == _BAR:
            end = width - len(grid[base][at:].lstrip(_BAR))
            strip = _cut(grid, at, end)
            over, under = _read(strip[:base], depth + 1), _read(strip[base + 1 :], depth + 1)
            piece = f"(({over})/({under}))"
        elif column[base] != " " and column.strip()[0] in _TOPS:
            piece, end = _bracketed(grid, at, depth)
        elif "╲" in column[base:]:
            piece, end = _root(grid, at, depth)
        elif column[base] == " " and column[:base].strip():
            end = at
            while end < width and grid[base][end] == " " and not _starts_tall(grid, end, base):
                end += 1
            piece = f"^({_read(_cut(grid[:base], at, end), depth + 1)})"
        elif column.strip() != column[base].strip():
            raise _NotADrawing
        else:
            piece, end = column[base], at + 1
        out.append(piece)
        at = end
    return "".join(out).strip()


def _has_prose(text: str) -> bool:
    return any(is_prose(SPELLINGS.get(word, word)) for word in re.findall(r"[A-Za-z]{3,}", text))


def _starts_tall(grid: Grid, at: int, base: int) -> bool:
    return "╲" in _column(grid, at)[base:]


def _baseline(grid: Grid, depth: int = 0) -> int:
    """The row of the leftmost thing: its fraction bar, or else its lowest character."""
    if depth > MAX_DEPTH or not any(row.strip() for row in grid):
        raise _NotADrawing
    at = min(len(row) - len(row.lstrip()) for row in grid)
    column = _column(grid, at)
    if _BAR in column:
        bars = [len(row[at:]) - len(row[at:].lstrip(_BAR)) for row in grid]
        return bars.index(max(bars))
    if column.strip()[0] in _TOPS:
        top, bottom, close = _bracket(grid, at)
        inner = _cut(grid[top : bottom + 1], at + 1, close)
        if _is_matrix(column, inner):
            return (top + bottom + 1) // 2
        return top + _baseline(inner, depth + 1)
    if "╲" in column:
        top, bottom, left, right = _radicand(grid, at)
        return top + _baseline(_cut(grid[top : bottom + 1], left, right), depth + 1)
    return len(column.rstrip()) - 1


def _bracket(grid: Grid, at: int) -> tuple[int, int, int]:
    """The top row, bottom row and closing column of the tall bracket that opens at `at`."""
    column = _column(grid, at)
    top, bottom = len(column) - len(column.lstrip()), len(column.rstrip()) - 1
    opener, level = column[top], 0
    for index in range(at, len(grid[top])):
        level += (grid[top][index] == opener) - (grid[top][index] == _TOPS[opener])
        if level == 0 and column[bottom] in _BOTTOMS:
            return top, bottom, index
    raise _NotADrawing


def _is_matrix(column: str, inner: Grid) -> bool:
    """A matrix has empty lines between its rows, and a list has none."""
    return "⎡" in column and any(not row.strip() for row in inner)


def _bracketed(grid: Grid, at: int, depth: int) -> tuple[str, int]:
    top, bottom, close = _bracket(grid, at)
    inner = _cut(grid[top : bottom + 1], at + 1, close)
    if _is_matrix(grid[top][at], inner):
        gaps = "".join("x" if _column(inner, i).strip() else " " for i in range(close - at - 1))
        cells = [found.span() for found in re.finditer(r"x(?: ?x)*", gaps)]
        rows = [list(band) for full, band in groupby(inner, lambda row: bool(row.strip())) if full]
        read = [[_read(_cut(row, *cell), depth + 1) for cell in cells] for row in rows]
        return "[" + ", ".join("[" + ", ".join(row) + "]" for row in read) + "]", close + 1
    opener, closer = _BRACKETS[grid[top][at]]
    return opener + _read(inner, depth + 1) + closer, close + 1


def _radicand(grid: Grid, at: int) -> tuple[int, int, int, int]:
    """The rows and columns under the root sign whose foot is in column `at`."""
    bottom = row = _column(grid, at).rindex("╲")
    left = at + 1
    while row >= 0 and grid[row][left : left + 1] == "╱":
        row, left = row - 1, left + 1
    if row < 0 or grid[row][left : left + 1] != "_":
        raise _NotADrawing
    return row + 1, bottom, left, len(grid[row]) - len(grid[row][left:].lstrip("_"))


def _root(grid: Grid, at: int, depth: int) -> tuple[str, int]:
    top, bottom, left, right = _radicand(grid, at)
    index = grid[bottom - 1][at].strip() or "2"
    return f"(({_read(_cut(grid[top : bottom + 1], left, right), depth + 1)})^(1/{index}))", right
