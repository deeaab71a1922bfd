"""Find the header of a grid of cells, and read the rows below it."""

from collections.abc import Iterable, Iterator, Sequence

from reams.base.errors import InputError
from reams.problems.readers.names import Names, field_name
from reams.problems.readers.row import MAX_CELLS, Dialect, Row, tidy

# Titles and notes may stand above the header, but not without end.
HEADER_WITHIN = 100
# Further right than this, nothing is read.
MAX_COLUMNS = 500


def column_names(cells: Sequence[object]) -> list[str]:
    return [field_name(cell) if isinstance(cell, str) else "" for cell in cells[:MAX_COLUMNS]]


def no_header(source: str, names: Names) -> InputError:
    question, answer = (names.chosen.get(role, role) for role in ("question", "answer"))
    return InputError(
        f"{source}: none of the first {HEADER_WITHIN} rows is a header with both the columns "
        f"`{question}` and `{answer}`. Add one such as `id,category,question,answer`, or name "
        "your columns with --field question=NAME --field answer=NAME."
    )


def table_rows(
    source: str,
    header: Sequence[object],
    body: Iterable[tuple[int, Sequence[object]]],
    names: Names,
    dialect: Dialect,
    width: int | None = None,
) -> Iterator[Row]:
    """`width` is the usual number of cells, where a separator with no quotes can split one."""
    columns = column_names(header)
    if repeated := names.repeated(columns):
        raise InputError(f"{source}: two columns are headed `{repeated}`. Rename or delete one.")
    last_named = max(index for index, name in enumerate(columns) if name)
    cells_read = 0
    for number, cells in body:
        cells_read += len(cells)
        if cells_read > MAX_CELLS:
            raise InputError(f"{source} has more than the limit of {MAX_CELLS:,} cells. Split it.")
        # Files that were joined end to end repeat their header.
        if not _filled(cells) or _repeats(cells, columns, names):
            continue
        fields = {name: cells[i] if i < len(cells) else None for i, name in enumerate(columns)}
        fault = ""
        if width and len(cells) > (len(header) if _filled(cells[last_named + 1 :]) else width):
            fault = (
                f"it has {len(cells)} cells and the header has {len(header)}. Put double quotes "
                "round any cell that holds the separator."
            )
        yield Row(f"row {number}", fields, names, dialect=dialect, fault=fault)


def _filled(cells: Sequence[object]) -> bool:
    return any(tidy(cell) if isinstance(cell, str) else cell is not None for cell in cells)


def _repeats(cells: Sequence[object], columns: list[str], names: Names) -> bool:
    pairs = zip(cells, columns, strict=False)
    same = all(field_name(str(cell or "")) == name for cell, name in pairs)
    return same and names.form_a_problem(column_names(cells))
