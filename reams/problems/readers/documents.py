"""JSON, JSON Lines, and folders with a JSON file for each problem, as mathQ and MATH have."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from reams.errors import InputError
from reams.problems.readers.row import (
    MAX_BYTES,
    MAX_PROBLEMS,
    Fault,
    Row,
    field_name,
    name_for,
    repeated_field,
)
from reams.text import read_text

# Joined files leave byte-order marks between values, and some writers leave commas.
_BETWEEN_VALUES = re.compile(r"[\s\ufeff,]*")


def document_rows(source: str, text: str) -> Iterator[Row]:
    """JSON is read as JSON Lines with one value, so either may have the other's extension."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    line, previous, end = 1, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and (start := gap.end()) < len(text):
        line += text.count("\n", previous, start)
        previous = start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            hint = r" Write each backslash of LaTeX twice: \\frac." if "escape" in error.msg else ""
            raise InputError(
                f"{source}, line {error.lineno}, column {error.colno}: this is not valid JSON "
                f"({error.msg}).{hint}"
            ) from error
        except Fault as error:
            raise InputError(f"{source}, in the JSON from line {line}: {error}") from error
        except (RecursionError, ValueError) as error:
            raise InputError(
                f"{source}, line {line}: the JSON is nested too deeply, or a number is too long."
            ) from error
        yield from _rows(source, value, f"line {line}")


def folder_rows(folder: Path) -> Iterator[Row]:
    files = _json_files(folder)
    # MATH numbers its files afresh in each subject's folder.
    stems_differ = len({file.stem for file in files}) == len(files)
    for file in files:
        relative = file.relative_to(folder)
        rows = list(document_rows(str(file), read_text(file, MAX_BYTES)))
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


def _rows(source: str, value: object, place: str) -> Iterator[Row]:
    if isinstance(value, list):
        for number, item in enumerate(value, start=1):
            yield _row(item, f"item {number}")
    elif isinstance(value, dict) and not name_for("answer", set(map(field_name, value))):
        lists = [key for key, items in value.items() if _is_list_of_problems(items)]
        if len(lists) > 1:
            raise InputError(
                f"{source} holds several lists of problems ({', '.join(map(repr, lists[:5]))}). "
                "Save the one that you mean in a file of its own."
            )
        if lists:
            yield from _rows(source, value[lists[0]], place)
        elif any(map(_is_problem, value.values())):
            yield from (_row(item, f"item {key!r:.60}", key) for key, item in value.items())
        else:
            yield _row(value, place)
    else:
        yield _row(value, place)


def _is_problem(value: object) -> bool:
    return isinstance(value, dict) and bool(name_for("question", set(map(field_name, value))))


def _is_list_of_problems(value: object) -> bool:
    return isinstance(value, list) and any(map(_is_problem, value))


def _row(item: object, place: str, name: str = "") -> Row:
    if not isinstance(item, dict):
        example = '{"question": "What is 2 + 3?", "answer": "5"}'
        return Row(place, {}, fault=f"this is not a problem. Write an object such as {example}.")
    names = list(map(field_name, item))
    if repeated := repeated_field(names):
        return Row(place, {}, fault=f"two fields are named `{repeated}`. Delete one.")
    fields = dict(zip(names, item.values(), strict=True))
    if not name_for("question", names):
        found = ", ".join(map(repr, list(item)[:8])) or "none"
        return Row(place, {}, fault=f"no field is named `question`. Its fields: {found:.200}.")
    return Row(place, fields, name)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` would silently keep the last of two equal keys, and so drop a duplicate id."""
    found = dict(pairs)
    if len(found) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise Fault(f"the key {key!r:.60} stands twice in one object. Rename or delete one.")
    return found
