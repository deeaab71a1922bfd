"""CSV and TSV, with whichever separator the header uses."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from statistics import median_low

from reams.base.errors import InputError
from reams.problems.readers.names import USUAL_NAMES, Names
from reams.problems.readers.row import MAX_CELLS, Dialect, Row
from reams.problems.readers.table import HEADER_WITHIN, column_names, no_header, table_rows

_SEPARATORS: dict[str, Dialect] = {"\t": "tab", ";": "semicolon", ",": "plain", "|": "tab"}
_LONGEST_HEADER = 20_000
_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2}\0\d{3}(?!\d)")
_NUMBER = re.compile(r"\s*-?[\d.]+\s*")
# A number is out of place under these headings.
_WORD_COLUMNS = ("category", "type", "kind", "difficulty", "note", "notes", "comment", "comments")


def delimited_rows(source: str, text: str, names: Names = USUAL_NAMES) -> Iterator[Row]:
    for line in islice(re.finditer(r"[^\n]+", text), HEADER_WITHIN):
        for separator in _SEPARATORS:
            _, header = next(_split(line[0][:_LONGEST_HEADER], separator, 0))
            if names.form_a_problem(column_names(header)):
                first = text.count("\n", 0, line.end()) + 2
                return _body_rows(source, header, text[line.end() + 1 :], separator, first, names)
    raise no_header(source, names)


def _body_rows(
    source: str, header: list[str], body: str, separator: str, first: int, names: Names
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
    if separator != ",":
        return table_rows(source, header, chain(front, rows), names, _SEPARATORS[separator], width)
    numbered = [*front, *rows]
    split = _split_numbers(column_names(header), numbered, names)
    return (
        replace(row, fault=row.fault or split[row.place]) if row.place in split else row
        for row in table_rows(source, header, numbered, names, "plain", width)
    )


def _split_numbers(
    columns: list[str], rows: list[tuple[int, list[str]]], names: Names
) -> dict[str, str]:
    """The faults of rows in which an unquoted `1,250` has filled a column that was left off.

    Such a row has no more cells than the header. It shows by a number in the column after the
    question and the answer, where the other rows have words or no cell.
    """
    used = (names.find("question", columns), names.find("answer", columns) or names.choice(columns))
    after = max(columns.index(name) for name in used if name) + 1
    if after >= len(columns):
        return {}
    suspects, others = {}, []
    for number, cells in rows:
        cell = cells[after] if after < len(cells) else None
        joined = "\0".join(cells[max(after - 2, 0) : after + 1])
        if cell and _NUMBER.fullmatch(cell) and (found := _THOUSANDS.search(joined)):
            suspects[f"row {number}"] = found[0].replace("\0", ",")
        elif any(cells) and not names.form_a_problem(column_names(cells[: after + 1])):
            others.append(cell)
    if others:
        holds_numbers = any(cell and _NUMBER.fullmatch(cell) for cell in others)
        is_expected = holds_numbers or all(cell == "" for cell in others)
    else:
        is_expected = columns[after] not in _WORD_COLUMNS
    return {
        place: f"`{text}` may be one number that its comma has split. Put double quotes round the "
        "cell that holds it or, if these are two cells, a space after the comma."
        for place, text in suspects.items()
        if not is_expected
    }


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
