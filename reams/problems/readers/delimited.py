"""CSV and TSV, with whichever separator the header uses."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace

from reams.base.errors import InputError
from reams.problems.readers.names import USUAL_NAMES, Names
from reams.problems.readers.row import MAX_BYTES, Dialect, Row
from reams.problems.readers.table import (
    HEADER_WITHIN,
    Grid,
    column_names,
    filled_rows,
    no_header,
    table_rows,
)

_SEPARATORS: dict[str, Dialect] = {"\t": "tab", ";": "semicolon", ",": "plain", "|": "tab"}
_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2}\0\d{3}(?!\d)")
_NUMBER = re.compile(r"\s*-?[\d.]+\s*")
# A number is out of place under these headings.
_WORD_COLUMNS = ("category", "type", "kind", "difficulty", "note", "notes", "comment", "comments")


def delimited_rows(source: str, text: str, names: Names = USUAL_NAMES) -> Iterator[Row]:
    csv.field_size_limit(MAX_BYTES)
    lines = text.split("\n", HEADER_WITHIN)
    for number, line in enumerate(lines[:HEADER_WITHIN], start=1):
        for separator, dialect in _SEPARATORS.items():
            [header] = csv.reader([line], delimiter=separator, skipinitialspace=True)
            if names.form_a_problem(columns := column_names(header)):
                cells = _cells(source, "\n".join(lines[number:]), separator, number)
                body = filled_rows(source, cells)
                split = _split_numbers(columns, body, names) if separator == "," else {}
                for row in table_rows(source, header, body, names, dialect):
                    yield replace(row, fault=row.fault or split.get(row.place, ""))
                return
    raise no_header(source, names)


def _cells(source: str, body: str, separator: str, number: int) -> Iterator[tuple[int, list[str]]]:
    """Read strictly, or a stray quote would swallow the next rows. `number` is the header's."""
    # The `csv` module takes no spaces round a quoted cell.
    other = rf"[^{separator}\n]"
    body = re.sub(rf'(?<!{other}) *+("(?:[^"]++|"")*+") *+(?!{other})', r"\1", body)
    rows = csv.reader(io.StringIO(body), delimiter=separator, strict=True)
    try:
        for cells in rows:
            yield (number := number + 1), cells
    except csv.Error:
        raise InputError(
            f"{source}, row {number + 1}: a cell opens with a double quote, and does not end with "
            "one. Put double quotes round the whole cell, and double those inside it."
        ) from None


def _split_numbers(columns: list[str], rows: Grid[str], names: Names) -> dict[str, str]:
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
        elif not names.form_a_problem(column_names(cells[: after + 1])):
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
