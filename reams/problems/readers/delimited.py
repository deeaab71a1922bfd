"""CSV and TSV, with whichever separator the header uses."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from statistics import median_low

from reams.errors import InputError
from reams.problems.readers.row import MAX_CELLS, Dialect, Row, names_a_problem
from reams.problems.readers.table import HEADER_WITHIN, column_names, no_header, table_rows

_SEPARATORS: dict[str, Dialect] = {"\t": "tab", ";": "semicolon", ",": "plain", "|": "tab"}
_LONGEST_HEADER = 20_000


def delimited_rows(source: str, text: str) -> Iterator[Row]:
    for line in islice(re.finditer(r"[^\n]+", text), HEADER_WITHIN):
        for separator in _SEPARATORS:
            _, header = next(_split(line[0][:_LONGEST_HEADER], separator, 0))
            if names_a_problem(column_names(header)):
                first = text.count("\n", 0, line.end()) + 2
                return _body_rows(source, header, text[line.end() + 1 :], separator, first)
    raise no_header(source)


def _body_rows(
    source: str, header: list[str], body: str, separator: str, first: int
) -> Iterator[Row]:
    # A spreadsheet may export a million empty rows after the last real one.
    end = body.find("\n", len(body.rstrip(f"\n {separator}")))
    body = body if end < 0 else body[:end]
    if body.count("\n") + body.count(separator) > MAX_CELLS:
        raise InputError(f"{source} has more than the limit of {MAX_CELLS:,} cells. Split it.")
    rows = _split(body, separator, first)
    # Some writers end every row but the header with a separator.
    front = list(islice(rows, HEADER_WITHIN))
    widths = [max(len(cells), len(header)) for _, cells in front if any(cells)]
    width = median_low(widths or [len(header)])
    return table_rows(source, header, chain(front, rows), _SEPARATORS[separator], width)


def _split(text: str, separator: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the number that a spreadsheet shows beside it.

    The `csv` module will not do. When strict, it refuses a space after a closing quote, and a TSV
    cell that opens with a quotation; when not, a stray quote silently swallows the next rows.
    Here a cell is quoted only if its closing quote ends it.
    """
    ends = re.escape(separator) + r"\n"
    pad = rf"[^\S{ends}]*+"
    cell = re.compile(rf'(?:{pad}"((?:[^"]++|"")*+)"{pad}|([^{ends}]*+))([{ends}]|\Z)')
    number, cells = first, []
    for match in cell.finditer(text):
        quoted, bare, end = match.groups()
        cells.append(bare if quoted is None else quoted.replace('""', '"'))
        if end != separator:
            yield number, cells
            if not end:
                return
            number, cells = number + 1, []
