"""Excel workbooks. Cells are read as the sheet shows them, but never rounded."""

import io
import math
import re
import warnings
import zipfile
from bisect import bisect
from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from reams.base.errors import InputError
from reams.problems.readers import table
from reams.problems.readers.names import Names
from reams.problems.readers.row import MAX_BYTES, Row, Uncomputed

# A workbook is a zip file of XML, which a small file can blow up without bound.
MAX_UNPACKED_BYTES = 2 * MAX_BYTES
# All that a spreadsheet keeps of a number.
DIGITS = 15

_SIGNS = {"superscript": "^", "subscript": "_"}
_ORDINALS = ("", "st", "nd", "rd", "th")

# The filled cells, by row and column.
Cells = dict[int, dict[int, object]]


def workbook_rows(source: str, content: bytes, names: Names) -> Iterator[Row]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{source} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MiB. "
                "Split it, or save it as CSV."
            )
        # It warns of styles and extensions that it would drop on saving.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, rich_text=True)
            sheets = {s.title: _cells(s) for s in book.worksheets if s.sheet_state == "visible"}
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise InputError(
            f"{source} is damaged, or is not an xlsx workbook ({error}). Save it as xlsx or CSV."
        ) from error
    title, first, header = _only_header(source, sheets, names)
    body = ((n, _row(own, len(header))) for n, own in sheets[title].items() if n > first)
    return table.table_rows(source, header, table.filled_rows(source, body), names, "plain")


class _Parser(WorkSheetParser):  # type: ignore[misc]
    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        is_blank = cell["value"] is None and cell["data_type"] == "n"
        is_lost = is_blank and element.find(FORMULA_TAG) is not None
        return cell | {"value": Uncomputed()} if is_lost else cell


def _cells(sheet: Any) -> Cells:
    """Through the parser behind openpyxl's sheets, since neither kind of sheet will do.

    The streaming one drops merges and raised text. The other makes an object of each cell that a
    merge covers, which is a million for a whole column.
    """
    book = sheet.parent
    dates = book.epoch, book._date_formats, book._timedelta_formats
    with sheet._get_source() as xml:
        parser = _Parser(xml, sheet._shared_strings, True, *dates, rich_text=True)
        rows = {
            number: {cell["column"]: _shown(ReadOnlyCell(sheet, **cell)) for cell in filled}
            for number, cells in parser.parse()
            if (filled := [cell for cell in cells if cell["value"] is not None])
        }
    numbers = sorted(rows)
    for merge in parser.merged_cells.mergeCell if parser.merged_cells else ():
        # A category merged down a column belongs to each row. What a merge hides is not read.
        top = rows.get(merge.min_row, {}).get(merge.min_col)
        for n in numbers[bisect(numbers, merge.min_row - 1) : bisect(numbers, merge.max_row)]:
            beside = {c: v for c, v in rows[n].items() if not merge.min_col <= c <= merge.max_col}
            rows[n] = beside | {merge.min_col: top}
    return rows


def _row(cells: dict[int, object], width: int) -> list[object]:
    return [cells.get(column) for column in range(1, width + 1)]


def _only_header(source: str, sheets: dict[str, Cells], names: Names) -> tuple[str, int, list[str]]:
    """The sheet that holds the problems, its header's row, and the names of its columns."""
    found = []
    for title, rows in sheets.items():
        for number in range(1, table.HEADER_WITHIN + 1):
            header = table.column_names(_row(rows.get(number, {}), table.MAX_COLUMNS))
            if names.form_a_problem(header):
                last = max(index for index, name in enumerate(header) if name)
                found.append((title, number, header[: last + 1]))
                break
    # A sheet of `Input` and `Target` does not rival one of `Question` and `Answer`.
    found = [each for each in found if names.form_a_problem(each[2], loose=False)] or found
    if len(found) > 1:
        raise InputError(
            f"{source}: several sheets hold problems ({', '.join(repr(f[0]) for f in found)}). "
            "Put them on one sheet, or hide all but one."
        )
    if not found:
        raise table.no_header(source, names)
    return found[0]


def _typed(runs: CellRichText) -> str:
    """With `^` and `_` for what is raised and lowered, and without what is struck out."""
    kept = (run for run in runs if isinstance(run, str) or not run.font.strike)
    pieces = []
    for place, own in groupby(kept, lambda run: not isinstance(run, str) and run.font.vertAlign):
        text = "".join(map(str, own))
        if place in _SIGNS and (script := text.strip()) not in _ORDINALS:
            bare = script.isdecimal() or (place == "subscript" and script.isalnum())
            marked = _SIGNS[place] + (script if bare else f"({script})")
            text = text.replace(script, "°" if marked in ("^(o)", "^(°)") else marked)
        pieces.append(text)
    return "".join(pieces).replace("_x000D_", "")


def _shown(cell: Any) -> object:
    value = cell.value
    if isinstance(value, str | CellRichText):
        return value.replace("_x000D_", "") if isinstance(value, str) else _typed(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    # Quoted and escaped characters of a format are mere decoration.
    style = re.sub(r'"[^"]*"|[\\_*].', "", cell.number_format or "")
    if "%" in style:
        return f"{value * 100:.{DIGITS}g}%"
    if "?/" in style:
        fraction = Fraction(value).limit_denominator(10_000)
        if math.isclose(fraction, value, rel_tol=1e-12):
            return str(fraction)
    if abs(value) >= 10**DIGITS:
        # In this form the answer's reader sees that the spreadsheet may have dropped digits.
        return f"{value:.{DIGITS - 1}E}"
    # A number that is not text is exempt from all doubt about its separators.
    return float(f"{value:.{DIGITS}g}")
