"""Find the header of a grid of cells, and read the rows below it."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median_low
from typing import TypeVar

from reams.base.errors import InputError
from reams.problems.readers.names import Names, field_name
from reams.problems.readers.row import MAX_CELLS, Dialect, Row, tidy

# Titles and notes may stand above the header, but not without end.
HEADER_WITHIN = 100
# Further right than this, nothing is read.
MAX_COLUMNS = 500

Cell = TypeVar("Cell")
# Each row's cells, with the number that a spreadsheet shows beside it.
Grid = list[tuple[int, Sequence[Cell]]]


def column_names(cells: Sequence[object]) -> list[str]:
    return [field_name(cell) if isinstance(cell, str) else "" for cell in cells[:MAX_COLUMNS]]


def no_header(source: str, names: Names) -> InputError:
    question, answer = (names.chosen.get(role, role) for role in ("question", "answer"))
    return InputError(
        f"{source}: none of the first {HEADER_WITHIN} rows is a header with both the columns "
        f"`{question}` and `{answer}`. Add one such as `id,category,question,answer`, or name "
        "your columns with --field question=NAME --field answer=NAME."
    )


def filled_rows(source: str, grid: Iterable[tuple[int, Sequence[Cell]]]) -> Grid[Cell]:
    """Without the blank rows, of which a spreadsheet may export a million."""
    rows, size = [], 0
    for number, cells in grid:
        if _filled(cells):
            if (size := size + len(cells)) > MAX_CELLS:
                raise InputError(
                    f"{source} has more than the limit of {MAX_CELLS:,} cells. Split it."
                )
            rows.append((number, cells))
    return rows


def table_rows(
    source: str, header: Sequence[object], body: Grid[Cell], names: Names, dialect: Dialect
) -> Iterator[Row]:
    columns = column_names(header)
    if repeated := names.repeated(columns):
        raise InputError(f"{source}: two columns are headed `{repeated}`. Rename or delete one.")
    last_named = max(index for index, name in enumerate(columns) if name)
    # Some writers end every row but the header with a separator.
    width = median_low([max(len(cells), len(header)) for _, cells in body] or [0])
    for number, cells in body:
        # Files that were joined end to end repeat their header.
        if _repeats(cells, columns, names):
            continue
        fields = {name: cells[i] if i < len(cells) else None for i, name in enumerate(columns)}
        fault = ""
        if len(cells) > (len(header) if _filled(cells[last_named + 1 :]) else width):
            fault = (
                f"it has {len(cells)} cells and the header has {len(header)}. Put double quotes "
                "round any cell that holds the separator."
            )
        yield Row(f"row {number}", fields, names, dialect=dialect, fault=fault)


def _filled(cells: Sequence[object]) -> bool:
    return any(cell and tidy(cell) if isinstance(cell, str) else cell is not None for cell in cells)


def _repeats(cells: Sequence[object], columns: list[str], names: Names) -> bool:
    pairs = zip(cells, columns, strict=False)
    same = all(field_name(str(cell or "")) == name for cell, name in pairs)
    return same and names.form_a_problem(column_names(cells))
