"""Collects answers that spread over many statements: factors, eigenpairs and tables."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from reams.judge.reading.labels import stem
from reams.judge.reading.statement import Statement
from reams.judge.selection.final import Choice
from reams.judge.values import shapes
from reams.judge.values.tree import Dict, Node, Num, Seq

# No decomposition has more than three factors; one more allows for an inverse or a check.
MAX_FACTORS = 4


def _pieces(value: Node) -> Iterator[Node]:
    """The numbers, vectors and matrices in a value, outside in."""
    entries = shapes.items(value)
    is_grouping = isinstance(value, Seq) and value.brackets in ("", "()")
    is_array = not is_grouping and (shapes.matrix(value) or shapes.vector(value))
    if not entries or is_array or all(map(shapes.scalar, entries)):
        yield value
    else:
        for entry in entries:
            yield from _pieces(entry)


def _arrays(statements: Sequence[Statement], given: Node) -> list[tuple[Node, Statement]]:
    """Without the question's own matrix, which programs echo, and print again as a check."""
    wanted = [shapes.numbers(row) for row in shapes.matrix(given) or ()]
    found = []
    for statement in statements:
        for piece in _pieces(statement.value):
            rows = [shapes.numbers(row) for row in shapes.matrix(piece) or ()]
            if not _same_rows(rows, wanted) and not shapes.is_boolean(piece):
                found.append((piece, statement))
    return found


def _same_rows(a: list[list[complex] | None], b: list[list[complex] | None]) -> bool:
    flat = [[entry for row in rows for entry in row or ()] for rows in (a, b)]
    return len(flat[0]) == len(flat[1]) and all(
        abs(x - y) < 1e-3 for x, y in zip(*flat, strict=True)
    )


def _choice(values: Sequence[Node], used: Sequence[Statement]) -> Choice | None:
    return Choice(Seq("", tuple(values)), tuple(dict.fromkeys(used))) if values else None


def factors(statements: Sequence[Statement], given: Node) -> Choice | None:
    found = [(v, s) for v, s in _arrays(statements, given) if shapes.matrix(v) or shapes.vector(v)]
    found = list(dict(found).items())[-MAX_FACTORS:]
    return _choice([value for value, _ in found], [statement for _, statement in found])


def eigenpairs(statements: Sequence[Statement], given: Node) -> Choice | None:
    """The last full set of eigenvalues and vectors, as (value, vector) pairs."""
    size = len(shapes.matrix(given) or ())
    values: list[Node] = []
    vectors: list[Node] = []
    used: list[Statement] = []
    for statement in reversed(statements):
        if triples := _sympy_pairs(statement.value):
            return _choice(triples, [statement])
        for piece, _ in reversed(_arrays([statement], given)):
            label = statement.label.lower()
            rows, entries = shapes.matrix(piece), shapes.vector(piece)
            if rows and len(rows[0]) > 1:
                # A list of column matrices holds the vectors; a matrix has them as its columns.
                is_list = all(map(shapes.matrix, shapes.items(piece) or ()))
                columns = rows if is_list else zip(*rows, strict=True)
                vectors = vectors or [Seq("[]", tuple(column)) for column in columns]
            elif entries and len(entries) == size:
                lists_values = "vector" not in label.rpartition("value")[2] and "value" in label
                if not values and (
                    len(vectors) >= size or (lists_values and piece is statement.value)
                ):
                    values = list(entries)
                else:
                    vectors.insert(0, piece)
            elif shapes.constant(piece) and "multiplicity" not in label:
                values.insert(0, piece)
        used.insert(0, statement)
        if min(len(values), len(vectors)) >= size:
            break
    pairs = zip(values[-size:], vectors[-size:], strict=False)
    return _choice([Seq("()", pair) for pair in pairs], used)


def _sympy_pairs(value: Node) -> list[Node]:
    """`eigenvects` lists each eigenvalue, its multiplicity and its vectors."""
    pairs: list[Node] = []
    for entry in value.items if isinstance(value, Seq) else ():
        match entry:
            case Seq("()", (eigenvalue, Num(_, None), Seq("[]", vectors))):
                pairs += [Seq("()", (eigenvalue, vector)) for vector in vectors]
            case _:
                return []
    return pairs


def columns(statements: Sequence[Statement]) -> list[Choice]:
    """Every printed list, every column of a printed table, and the values of each label."""
    by_label = defaultdict(list)
    for statement in statements:
        if statement.label and shapes.scalar(statement.value):
            by_label[stem(statement.label)].append([(statement.value, statement)])
    found = [column for rows in by_label.values() for column in _columns(rows)]
    table: list[list[tuple[Node, Statement]]] = []
    for _, on_line in groupby(statements, lambda statement: statement.line):
        row = []
        for statement in on_line:
            value = statement.value
            entries = (value,) if shapes.scalar(value) else shapes.vector(value) or ()
            row += [(entry, statement) for entry in entries]
            lists = [entries] if len(entries) > 1 else []
            if rows := shapes.matrix(value):
                lists += [*rows, *zip(*rows, strict=True)]
            elif isinstance(value, Seq | Dict) and not entries:
                lists += [shapes.vector(item) or () for item in value.items]
            found += [Choice(Seq("", tuple(entries)), (statement,)) for entries in lists]
        if table and len(row) != len(table[-1]):
            found += _columns(table)
            table = []
        table.append(row)
    return found + _columns(table)


def _headings(row: Statement, count: int) -> list[str]:
    """The titles of a table's columns, if the heading above a row has so many."""
    heading = row.context.partition("\n")[0].strip(" |")
    splits = (re.split(r"\s*\|\s*|\s{2,}|\t", heading), heading.split())
    return next((cells for cells in splits if len(cells) == count), [])


def _columns(table: list[list[tuple[Node, Statement]]]) -> list[Choice]:
    found = []
    for index, column in enumerate(zip(*table, strict=True)):
        values, statements = zip(*column, strict=True)
        cells = _headings(statements[0], len(table[0]))
        if cells and not statements[0].label:
            statements = tuple(replace(s, label=cells[index]) for s in statements)
        found.append(Choice(Seq("", values), statements))
    return found
