"""Read a user's problems, and report every faulty row at once, before any model loads."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from reams.base.errors import InputError
from reams.base.progress import say
from reams.base.text import decode, read_bytes
from reams.problem import Entry
from reams.problems.readers import parquet
from reams.problems.readers.backslashes import with_backslashes
from reams.problems.readers.benchmarks import benchmark_of
from reams.problems.readers.choices import pointing_of
from reams.problems.readers.delimited import delimited_rows
from reams.problems.readers.documents import document_rows, folder_rows
from reams.problems.readers.entries import is_keyed, make_entry
from reams.problems.readers.names import Names, check_roles, field_name, inner_fields
from reams.problems.readers.numbers import decimal_mark
from reams.problems.readers.questions import parts_unread, unread_context
from reams.problems.readers.row import MAX_BYTES, MAX_PROBLEMS, Fault, Row, tidy

# More would scroll off the screen, and they are usually one fault repeated.
FAULTS_SHOWN = 20

_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class LoadedSet:
    """The problems of a file, and all that its user has to be told about them."""

    source: str
    entries: list[Entry]
    rows: list[Row] = field(default_factory=list)
    """The row of each entry."""
    left_out: list[str] = field(default_factory=list)
    """Each row that gave no entry, as `line 7: the answer is missing...`."""
    notices: list[str] = field(default_factory=list)
    doubt: str | None = None
    """Why no new run should start on it."""

    def tell(self) -> None:
        if count := len(self.left_out):
            heading = f"{self.source}: left out {count:,} of {count + len(self.entries):,} rows:"
            more = [f"And {count - FAULTS_SHOWN:,} more."] if count > FAULTS_SHOWN else []
            say("\n  ".join([heading, *self.left_out[:FAULTS_SHOWN], *more]))
        for notice in self.notices:
            say(f"{self.source}: {notice}")


def read_problems(path: Path, fields: Mapping[str, str], skip_unreadable: bool) -> LoadedSet:
    """`fields` gives the name of the field that has a role, where it is not a usual one."""
    return read_entries(path, read_rows(path, fields, MAX_BYTES, MAX_PROBLEMS), skip_unreadable)


def read_rows(path: Path, fields: Mapping[str, str], max_bytes: int, max_rows: int) -> list[Row]:
    check_roles(fields)
    names = Names({role: field_name(name) for role, name in fields.items()})
    rows = list(islice(_rows(path, names, max_bytes), max_rows + 1))
    if len(rows) > max_rows:
        raise InputError(f"{path} has more than the limit of {max_rows:,} problems. Split it.")
    if whole := [row for row in rows if row.fields]:
        for role in dict.fromkeys(["question", "answer", *filter(fields.get, fields)]):
            if not any(row.name_of(role) for row in whole):
                raise _no_field(path, whole[0], role, fields.get(role, role))
    return rows


def read_entries(path: Path, rows: Sequence[Row], skip_unreadable: bool) -> LoadedSet:
    notes = [f"{row.place}: it has neither question nor answer." for row in rows if _is_note(row)]
    rows = [row for row in rows if not _is_note(row)]
    if not rows:
        raise InputError(f"{path} holds no problems. Each needs a `question` and an `answer`.")
    # Only the whole file shows how its answers are written.
    mark, pointing = decimal_mark(rows), pointing_of(rows)
    entries, kept, faults = [], [], []
    places: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for number, row in enumerate(rows, start=1):
        try:
            entry = make_entry(row, number, mark, pointing, keep_odd=not skip_unreadable)
            if entry.problem.id in places:
                raise Fault(
                    f"duplicate id {entry.problem.id!r}, first used in {places[entry.problem.id]}. "
                    "Give each problem its own id, or have them numbered with `--field id=`."
                )
        except Fault as fault:
            faults.append(f"{row.place}: {fault}")
        except RecursionError:
            faults.append(f"{row.place}: the answer is nested too deeply. Simplify it.")
        else:
            problem = entry.problem
            places[problem.id] = row.place
            category = spellings.setdefault(problem.category.casefold(), problem.category)
            entries.append(replace(entry, problem=replace(problem, category=category)))
            kept.append(row)
        if len(faults) > FAULTS_SHOWN and not skip_unreadable:
            break
    if faults and not (skip_unreadable and entries):
        raise _refusal(path, faults, skip_unreadable)
    notices = _notices(kept, entries)
    if pointing.startswith("from"):
        notices.append(f"its answers are read as the numbers of options, {pointing}.")
    doubts = (
        f"{path}, {row.place}: its `{name}` may be part of the problem. Give --field "
        f"context={name} to put it before the question, or --field context= to drop it."
        for row in kept
        for name in unread_context(row)
    )
    return LoadedSet(str(path), entries, kept, faults + notes, notices, next(doubts, None))


def _rows(path: Path, names: Names, max_bytes: int) -> Iterator[Row]:
    """The content says what a file is, since extensions are often wrong."""
    if path.is_dir():
        return folder_rows(path, names)
    source, content = str(path), read_bytes(path, max_bytes)
    if content.startswith(_ZIP):
        from reams.problems.readers.workbook import workbook_rows

        return workbook_rows(source, content, names)
    # The mark is plain letters, with which a title could begin too.
    if content.startswith(parquet.MAGIC) and b"\0" in content:
        return parquet.parquet_rows(source, content, names, max_bytes)
    if content.startswith(_OLD_OFFICE):
        raise InputError(
            f"{path} is an old .xls workbook, or has a password. Save it as plain xlsx or as CSV."
        )
    if content.startswith(_GZIP):
        raise InputError(f"{path} is compressed with gzip. Unpack it first.")
    text = decode(content, source)
    if not text.strip():
        return iter(())
    if text.startswith("version https://git-lfs"):
        raise InputError(f"{path} is only Git LFS's pointer to the file. Run `git lfs pull`.")
    looks_like_json = re.match(r'\s*(\[\s*[\[{\]]|\{\s*["}])', text)
    if not looks_like_json and path.suffix.lower() not in (".json", ".jsonl", ".ndjson"):
        return delimited_rows(source, text, names)
    rows = document_rows(source, text, names)
    # One of mathQ's files, given alone, still takes its id from its name.
    return (replace(row, name=path.stem) for row in rows) if "_Question_" in path.stem else rows


def _no_field(path: Path, row: Row, role: str, name: str) -> InputError:
    record = row.record or row.fields
    present = [*filter(None, record), *(path for path, _ in inner_fields(record))]
    found = ", ".join(map(repr, present[:20]))
    return InputError(
        f"{path}, {row.place}: no field is named `{name}`. Its fields: {found:.400}. "
        f"Say which holds the {role} with --field {role}=NAME."
    )


def _is_note(row: Row) -> bool:
    """A table's section title or footnote, or a row that was numbered and never filled in."""
    if row.fault or row.record is not None:
        return False
    values = (row.get("question"), row.get("answer"), row.get("context"))
    return all(value is None or not tidy(str(value)) for value in values)


def _refusal(path: Path, faults: list[str], skip_unreadable: bool) -> InputError:
    if len(faults) > FAULTS_SHOWN:
        place = faults[FAULTS_SHOWN].partition(": ")[0]
        faults = [*faults[:FAULTS_SHOWN], f"More follow, from {place} on."]
    if skip_unreadable:
        return InputError("\n  ".join([f"No row of {path} can be read:", *faults]))
    way_out = "--skip-unreadable leaves out such rows, and counts them."
    if len(faults) == 1:
        return InputError(f"{path}, {faults[0]} {way_out}")
    return InputError("\n  ".join([f"{path} cannot be used as it is:", *faults]) + f"\n{way_out}")


def _notices(rows: Sequence[Row], entries: Sequence[Entry]) -> list[str]:
    places = defaultdict(list)
    for row, entry in zip(rows, entries, strict=True):
        for what in (*_oddities(row, entry), *parts_unread(row)):
            places[what].append(row.place)
    return [
        f"{len(found):,} {what}: {', '.join(found[:3])}"
        + (f" and {len(found) - 3:,} more." if len(found) > 3 else ".")
        for what, found in places.items()
    ]


def _oddities(row: Row, entry: Entry) -> Iterator[str]:
    if is_unjudgeable(entry):
        yield "unjudgeable, and so never counted as solved"
    if is_keyed(row):
        yield "from mathQ, and answered by the kit's own key"
    if benchmark_of(row) and with_backslashes(row) != row:
        yield "with a backslash put back where JSON had made a control character of it"


def is_unjudgeable(entry: Entry) -> bool:
    return isinstance(entry.answer, Mapping) and "unjudgeable" in entry.answer
