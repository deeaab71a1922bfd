"""Read a user's problems, and report every faulty row at once, before any model loads."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

from reams.errors import InputError
from reams.problems.problem import Entry
from reams.problems.readers.delimited import delimited_rows
from reams.problems.readers.documents import document_rows, folder_rows
from reams.problems.readers.entries import is_keyed, make_entry
from reams.problems.readers.numbers import decimal_mark
from reams.problems.readers.row import MAX_ANSWER, MAX_BYTES, MAX_PROBLEMS, Fault, Row, tidy
from reams.progress import say
from reams.text import decode, read_bytes

# More would scroll off the screen, and they are usually one fault repeated.
FAULTS_SHOWN = 20

_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read_problems(path: Path) -> list[Entry]:
    rows = list(islice(_rows(path), MAX_PROBLEMS + 1))
    if len(rows) > MAX_PROBLEMS:
        raise InputError(f"{path} has more than the limit of {MAX_PROBLEMS:,} problems. Split it.")
    notes = [row for row in rows if _is_note(row)]
    rows = [row for row in rows if not _is_note(row)]
    if not rows:
        raise InputError(f"{path} holds no problems. Each needs a `question` and an `answer`.")
    entries = _entries(path, rows)

    unjudgeable = [
        row
        for row, entry in zip(rows, entries, strict=True)
        if isinstance(entry.answer, Mapping) and "unjudgeable" in entry.answer
    ]
    _mention(path, notes, "skipped, with neither question nor answer")
    _mention(path, unjudgeable, "unjudgeable, and so never counted as solved")
    _mention(path, list(filter(is_keyed, rows)), "from mathQ, and answered by the kit's own key")
    return entries


def _rows(path: Path) -> Iterator[Row]:
    """The content says what a file is, since extensions are often wrong."""
    if path.is_dir():
        return folder_rows(path)
    source, content = str(path), read_bytes(path, MAX_BYTES)
    if content.startswith(_ZIP):
        from reams.problems.readers.workbook import workbook_rows

        return workbook_rows(source, content)
    if content.startswith(_OLD_OFFICE):
        raise InputError(
            f"{path} is an old .xls workbook, or has a password. Save it as plain xlsx or as CSV."
        )
    text = decode(content, source)
    if not text.strip():
        return iter(())
    looks_like_json = re.match(r'\s*(\[\s*[\[{\]]|\{\s*["}])', text)
    if not looks_like_json and path.suffix.lower() not in (".json", ".jsonl", ".ndjson"):
        return delimited_rows(source, text)
    rows = document_rows(source, text)
    # One of mathQ's files, given alone, still takes its id from its name.
    return (replace(row, name=path.stem) for row in rows) if "_Question_" in path.stem else rows


def _is_note(row: Row) -> bool:
    """A table's section title or footnote, or a row that was numbered and never filled in."""
    if row.fault or not row.place.startswith("row"):
        return False
    values = (row.get("question"), row.get("answer"), row.fields.get("body"))
    return all(value is None or not tidy(str(value)) for value in values)


def _entries(path: Path, rows: list[Row]) -> list[Entry]:
    answers = (row.get("answer") for row in rows)
    texts = (tidy(text) for text in answers if isinstance(text, str) and len(text) <= MAX_ANSWER)
    mark = decimal_mark(texts, rows[0].dialect)
    entries, faults = [], []
    places: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for number, row in enumerate(rows, start=1):
        try:
            entry = make_entry(row, number, mark)
        except Fault as fault:
            faults.append(f"{row.place}: {fault}")
        except RecursionError:
            faults.append(f"{row.place}: the answer is nested too deeply. Simplify it.")
        else:
            problem = entry.problem
            if problem.id in places:
                faults.append(
                    f"{row.place}: duplicate id {problem.id!r}, first used in "
                    f"{places[problem.id]}. Give each problem its own id."
                )
            places.setdefault(problem.id, row.place)
            category = spellings.setdefault(problem.category.casefold(), problem.category)
            entries.append(replace(entry, problem=replace(problem, category=category)))
        if len(faults) > FAULTS_SHOWN:
            faults[-1] = f"More follow, from {row.place} on."
            break
    if len(faults) == 1:
        raise InputError(f"{path}, {faults[0]}")
    if faults:
        raise InputError("\n  ".join([f"{path} cannot be used as it is:", *faults]))
    return entries


def _mention(path: Path, rows: list[Row], what: str) -> None:
    if rows:
        more = f" and {len(rows) - 3:,} more" if len(rows) > 3 else ""
        say(f"{path}: {what}: {', '.join(row.place for row in rows[:3])}{more}.")
