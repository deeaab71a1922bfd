"""Parquet, as the Hugging Face hub and verl keep their data."""

import io
from collections.abc import Iterator

from reams.base.errors import InputError
from reams.problems.readers.documents import record_row
from reams.problems.readers.names import Names
from reams.problems.readers.row import Row

MAGIC = b"PAR1"
# Parquet is compressed, and stores a repeated value once, so a small file can hold without bound.
UNPACKED_PER_BYTE = 4
_ROWS_AT_ONCE = 64


def parquet_rows(source: str, content: bytes, names: Names, max_bytes: int) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    limit = UNPACKED_PER_BYTE * max_bytes
    too_large = InputError(
        f"{source} unpacks to more than the limit of {limit / 2**20:,.0f} MiB. "
        "Split it, or keep only the columns that the problems need."
    )
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > limit:
            raise too_large
        number = size = 0
        for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
            if (size := size + batch.nbytes) > limit:
                raise too_large
            for record in batch.to_pylist(maps_as_pydicts="strict"):
                number += 1
                fields = {name: _plain(value) for name, value in record.items()}
                yield record_row(fields, f"item {number}", names)
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(
            f"{source} is damaged, or is not a whole Parquet file ({error}). "
            "Download or write it again."
        ) from error


def _plain(value: object) -> object:
    """As JSON would have it. Parquet gives each object every field that any of them has."""
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return list(map(_plain, value))
    # Bytes that are not UTF-8 become half surrogates, which are refused in a field that is read.
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value
