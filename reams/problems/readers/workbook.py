"""Excel workbooks. Cells are read as the sheet shows them, but never rounded."""

import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby, islice
from typing import Any

import openpyxl
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils import coordinate_to_tuple, range_boundaries
from openpyxl.worksheet._reader import WorkSheetParser

from reams.base.errors import InputError
from reams.problems.readers.names import Names
from reams.problems.readers.row import MAX_BYTES, Row, Uncomputed
from reams.problems.readers.table import HEADER_WITHIN, column_names, no_header, table_rows

# A workbook is a zip file of XML, which a small file can blow up without bound.
MAX_UNPACKED_BYTES = 2 * MAX_BYTES
# All that a spreadsheet keeps of a number.
DIGITS = 15

_SIGNS = {"superscript": "^", "subscript": "_"}
_ORDINALS = ("", "st", "nd", "rd", "th")

Grid = Iterator[tuple[int, list[object]]]


def workbook_rows(source: str, content: bytes, names: Names) -> Iterator[Row]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{source} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} "
                    "MiB. Split it, or save it as CSV."
                )
        with warnings.catch_warnings():
            # It warns of styles and extensions that it would drop on saving.
            warnings.filterwarnings("ignore", module="openpyxl")
            file = io.BytesIO(content)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, rich_text=True)
            header, body = _only_table(source, book, names)
            yield from table_rows(source, header, body, names, "plain")
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise InputError(
            f"{source} is damaged, or is not an xlsx workbook ({error}). Save it as xlsx or CSV."
        ) from error


def _only_table(source: str, book: Any, names: Names) -> tuple[list[object], Grid]:
    tables = {}
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            grid = _grid(sheet)
            for _, cells in islice(grid, HEADER_WITHIN):
                if names.form_a_problem(column_names(cells)):
                    tables[sheet.title] = cells, grid
                    break
    # A sheet of `Input` and `Target` does not rival one of `Question` and `Answer`.
    tables = {
        title: table
        for title, table in tables.items()
        if names.form_a_problem(column_names(table[0]), loose=False)
    } or tables
    if len(tables) > 1:
        raise InputError(
            f"{source}: several sheets hold problems ({', '.join(map(repr, tables))}). "
            "Put them on one sheet, or hide all but one."
        )
    if not tables:
        raise no_header(source, names)
    return tables.popitem()[1]


def _grid(sheet: Any) -> Grid:
    # Some programs write a wrong size, and openpyxl would cut the sheet to it.
    sheet.reset_dimensions()
    # The streaming mode reports neither merges nor, beside values, formulas. The other mode
    # cannot be stopped at a limit.
    with sheet._get_source() as file:
        xml = file.read()
    merges, uncomputed, inline = _merges(xml), _uncomputed(xml), _inline_rich_text(xml, sheet)
    carried: dict[int, tuple[int, object]] = {}
    for number, row in enumerate(sheet.iter_rows(), start=1):
        cells = [None if cell.value is None else _shown(cell) for cell in row]
        for column, text in inline.get(number, {}).items():
            cells[column] = text
        for column in uncomputed.get(number, ()):
            cells[column] = Uncomputed()
        for column, last in merges.get(number, {}).items():
            carried[column] = last, cells[column] if column < len(cells) else None
        if any(cell is not None for cell in cells):
            for column, (last, value) in carried.items():
                if number <= last:
                    cells += [None] * (column + 1 - len(cells))
                    cells[column] = value
            yield number, cells


def _uncomputed(xml: bytes) -> dict[int, list[int]]:
    """The columns of each row's formulas that have no value, as libraries write them."""
    pattern = rb'<c r="([A-Z]+\d+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
    columns: dict[int, list[int]] = {}
    for cell in re.findall(pattern, xml):
        row, column = coordinate_to_tuple(cell.decode())
        columns.setdefault(row, []).append(column - 1)
    return columns


def _inline_rich_text(xml: bytes, sheet: Any) -> dict[int, dict[int, str]]:
    """By row and column. The streaming mode keeps the formatting only of shared strings."""
    if b"rPr>" not in xml:
        return {}
    parser = WorkSheetParser(io.BytesIO(xml), sheet._shared_strings, data_only=True, rich_text=True)
    return {
        number: {
            cell["column"] - 1: _typed(cell["value"])
            for cell in cells
            if isinstance(cell["value"], CellRichText)
        }
        for number, cells in parser.parse()
    }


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


def _merges(xml: bytes) -> dict[int, dict[int, int]]:
    """A category merged down a column belongs to each row. This is the last, by the first."""
    ranges = re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml)
    merges: dict[int, dict[int, int]] = {}
    for cells in ranges:
        column, first, _, last = range_boundaries(cells.decode())
        merges.setdefault(first, {})[column - 1] = last
    return merges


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
