"""Excel workbooks. Cells are read as the sheet shows them, but never rounded."""

import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby
from typing import Any

import openpyxl
from openpyxl.cell.rich_text import CellRichText
from openpyxl.worksheet.cell_range import CellRange

from reams.base.errors import InputError
from reams.problems.readers.names import Names
from reams.problems.readers.row import MAX_BYTES, MAX_CELLS, Row, Uncomputed
from reams.problems.readers.table import (
    HEADER_WITHIN,
    MAX_COLUMNS,
    column_names,
    filled_rows,
    no_header,
    table_rows,
)

# A workbook is a zip file of XML, which a small file can blow up without bound.
MAX_UNPACKED_BYTES = 2 * MAX_BYTES
# All that a spreadsheet keeps of a number.
DIGITS = 15

_SPAN = re.compile(rb'(?:mergeCell|hyperlink) [^<>]*?\bref="([A-Z]+\d+:[A-Z]+\d+)"')
_SIGNS = {"superscript": "^", "subscript": "_"}
_ORDINALS = ("", "st", "nd", "rd", "th")


def workbook_rows(source: str, content: bytes, names: Names) -> Iterator[Row]:
    try:
        _check_size(source, content)
        with warnings.catch_warnings():
            # It warns of styles and extensions that it would drop on saving.
            warnings.filterwarnings("ignore", module="openpyxl")
            book = openpyxl.load_workbook(io.BytesIO(content), data_only=True, rich_text=True)
            title, number, header = _only_header(source, book, names)
            typed = openpyxl.load_workbook(io.BytesIO(content), read_only=True)[title]
            body = filled_rows(source, _grid(book[title], typed, number + 1, len(header)))
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise InputError(
            f"{source} is damaged, or is not an xlsx workbook ({error}). Save it as xlsx or CSV."
        ) from error
    return table_rows(source, header, body, names, "plain")


def _check_size(source: str, content: bytes) -> None:
    """openpyxl has no limits, and makes an object of each cell that a merge or a link covers."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{source} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MiB. "
                "Split it, or save it as CSV."
            )
        spans = (span for name in archive.namelist() for span in _SPAN.findall(archive.read(name)))
        if sum(math.prod(CellRange(span.decode()).size.values()) for span in spans) > MAX_CELLS:
            raise InputError(
                f"{source} merges more than the limit of {MAX_CELLS:,} cells. Unmerge them."
            )


def _only_header(source: str, book: Any, names: Names) -> tuple[str, int, list[str]]:
    """The sheet that holds the problems, its header's row, and the names of its columns."""
    found = []
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        top = sheet.iter_rows(max_row=HEADER_WITHIN, max_col=min(sheet.max_column, MAX_COLUMNS))
        for number, cells in enumerate(top, start=1):
            if names.form_a_problem(header := column_names(list(map(_shown, cells)))):
                last = max(index for index, name in enumerate(header) if name)
                found.append((sheet.title, number, header[: last + 1]))
                break
    # A sheet of `Input` and `Target` does not rival one of `Question` and `Answer`.
    found = [each for each in found if names.form_a_problem(each[2], loose=False)] or found
    if len(found) > 1:
        raise InputError(
            f"{source}: several sheets hold problems ({', '.join(repr(f[0]) for f in found)}). "
            "Put them on one sheet, or hide all but one."
        )
    if not found:
        raise no_header(source, names)
    return found[0]


def _grid(sheet: Any, typed: Any, first: int, width: int) -> Iterator[tuple[int, list[object]]]:
    """`typed` is the same sheet as a stream, which has its formulas and passes blank rows fast."""
    # A category merged down a column belongs to each row.
    tops = {
        (number, merged.min_col): merged.start_cell
        for merged in sheet.merged_cells.ranges
        for number in range(merged.min_row, merged.max_row + 1)
    }
    # Some programs write a wrong size, and openpyxl would cut the sheet to it.
    typed.reset_dimensions()
    for number, row in enumerate(typed.iter_rows(first, max_col=width, values_only=True), first):
        if row.count(None) < width:
            cells: list[object] = []
            for column, entered in enumerate(row, start=1):
                cell = tops.get((number, column)) or sheet.cell(number, column)
                is_lost = entered is not None and cell.value is None and cell.data_type == "n"
                cells.append(Uncomputed() if is_lost else _shown(cell))
            yield number, cells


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
