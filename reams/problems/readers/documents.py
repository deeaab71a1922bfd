"""JSON, JSON Lines, and folders with a JSON file for each problem, as mathQ and MATH have."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from reams.base.errors import InputError
from reams.base.text import read_text
from reams.problems.readers.json_values import json_values
from reams.problems.readers.names import Names, field_name, inner_fields
from reams.problems.readers.row import MAX_BYTES, MAX_PROBLEMS, Row


def document_rows(source: str, text: str, names: Names) -> Iterator[Row]:
    """JSON is read as JSON Lines with one value, so either may have the other's extension."""
    for found in json_values(source, text):
        place = f"line {found.line}"
        if found.fault:
            yield Row(place, {}, fault=found.fault)
        else:
            yield from _rows(source, found.value, place, names)


def folder_rows(folder: Path, names: Names) -> Iterator[Row]:
    files = _json_files(folder)
    # MATH numbers its files afresh in each subject's folder.
    stems_differ = len({file.stem for file in files}) == len(files)
    for file in files:
        relative = file.relative_to(folder)
        rows = list(document_rows(str(file), read_text(file, MAX_BYTES), names))
        if len(rows) == 1:
            name = file.stem if stems_differ else relative.with_suffix("").as_posix()
            yield replace(rows[0], place=relative.as_posix(), name=name)
        elif rows:
            yield from (replace(row, place=f"{relative.as_posix()}, {row.place}") for row in rows)
        else:
            yield Row(relative.as_posix(), {}, fault="the file is empty. Delete it.")


def _json_files(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error

    files, seen, size = [], 0, 0
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        seen += len(folders) + len(names)
        for file in (Path(parent, name) for name in names if not name.startswith(".")):
            if file.suffix.lower() in (".json", ".jsonl") and file.is_file():
                files.append(file)
                size += file.stat().st_size
        if seen > 2 * MAX_PROBLEMS or size > MAX_BYTES:
            raise InputError(
                f"{folder} holds more than the limit of {2 * MAX_PROBLEMS:,} files or "
                f"{MAX_BYTES // 2**20} MiB of JSON. Name a folder that holds only the problems."
            )
    if not files:
        raise InputError(f"{folder} holds no .json files. Name a file, or a folder that has some.")
    return sorted(files, key=Path.as_posix)


def _rows(source: str, value: object, place: str, names: Names) -> Iterator[Row]:
    if isinstance(value, list):
        for number, item in enumerate(value, start=1):
            yield record_row(item, f"item {number}", names)
        return
    row = record_row(value, place, names)
    if not isinstance(value, dict) or names.find("answer", row.fields, loose=False):
        yield row
        return
    lists = [
        key
        for key, items in value.items()
        if isinstance(items, list) and any(_is_problem(item, names) for item in items)
    ]
    if len(lists) > 1:
        raise InputError(
            f"{source} holds several lists of problems ({', '.join(map(repr, lists[:5]))}). "
            "Save the one that you mean in a file of its own."
        )
    if lists:
        yield from _rows(source, value[lists[0]], place, names)
    elif not names.form_a_problem(row.fields) and any(
        _is_problem(item, names) for item in value.values()
    ):
        yield from (
            replace(record_row(item, f"item {key!r:.60}", names), name=key)
            for key, item in value.items()
        )
    else:
        yield row


def _is_problem(value: object, names: Names) -> bool:
    if not isinstance(value, dict):
        return False
    fields = record_row(value, "", names).fields
    return bool(names.find("question", fields, loose=False)) or names.form_a_problem(fields)


def record_row(item: object, place: str, names: Names) -> Row:
    """The row of one object, from JSON or from Parquet."""
    if not isinstance(item, dict):
        example = '{"question": "What is 2 + 3?", "answer": "5"}'
        return Row(place, {}, fault=f"this is not a problem. Write an object such as {example}.")
    present = list(map(field_name, item))
    # Any other path is left out, or a `task.id` would pass for the problem's `task id`.
    paths = {"reward model ground truth", *names.chosen.values()}
    fields = {name: v for path, v in inner_fields(item) if (name := field_name(path)) in paths}
    fields |= zip(present, item.values(), strict=True)
    repeated = names.repeated(present)
    fault = f"two fields are named `{repeated}`. Delete one." if repeated else ""
    return Row(place, fields, names, fault=fault, record=item)
