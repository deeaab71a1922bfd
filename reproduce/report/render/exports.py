"""A table as CSV and as LaTeX. Text stays text: never a spreadsheet's formula or a TeX command."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from reproduce.report.render.document import Cell, Table

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?%?")
_TEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After a row's end, TeX would read a bracket or a star as that end's option.
    | {character: f"{{{character}}}" for character in "[]*"}
    | dict.fromkeys(map(chr, range(32)), " ")
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "†": r"\dag{}",
        "…": r"\dots{}",
        "−": "$-$",
        "–": "--",
    }
)


def csv_of(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_inert(value) for value in row] for row in rows)
    return text.getvalue()


def _inert(value: object) -> object:
    if not isinstance(value, str):
        return value
    if _NUMBER.fullmatch(number := value.replace("−", "-")):
        return number
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def as_csv(table: Table) -> str:
    """A heading row becomes a first column, and a cell's second line a column of its own."""
    rows, heading = [], []
    for row in table.cells:
        if len(row) < len(table.columns):
            heading = [row[0].text]
        else:
            rows.append((heading, row))
    detailed = [any(row[i].detail for _, row in rows) for i in range(len(table.columns))]

    def flat(cells: Iterable[Cell]) -> list[str]:
        pairs = zip(cells, detailed, strict=True)
        return [part for c, both in pairs for part in ((c.text, c.detail) if both else (c.text,))]

    titles = [": ".join(filter(None, (column.group, column.title))) for column in table.columns]
    header = ["Part"] * len(heading) + flat(Cell(title, f"{title} (detail)") for title in titles)
    return csv_of([header, *(part + flat(row) for part, row in rows)])


def as_latex(table: Table) -> str:
    count = len(table.columns)
    spare = (0.95 - 0.1 * sum(not column.width for column in table.columns)) / (
        sum(column.width for column in table.columns) or 1
    )
    layout = "".join(
        f"p{{{spare * column.width:.2f}\\linewidth}}" if column.width else column.align[0]
        for column in table.columns
    )
    lines = [r"\begin{table}", r"\centering\small", rf"\caption{{{_tex(table.caption)}}}"]
    lines += [rf"\begin{{tabular}}{{{layout}}}", r"\toprule"]
    if table.groups:
        lines.append(_row(rf"\multicolumn{{{n}}}{{c}}{{{_tex(t)}}}" for t, n in table.groups))
    lines += [_row(_tex(column.title) for column in table.columns), r"\midrule"]
    for row in table.cells:
        if len(row) < count:
            lines.append(_row([rf"\multicolumn{{{count}}}{{l}}{{\emph{{{_tex(row[0].text)}}}}}"]))
            continue
        lines.append(_row(_tex(cell.text) for cell in row))
        if any(cell.detail for cell in row):
            lines.append(_row(c.detail and rf"{{\footnotesize {_tex(c.detail)}}}" for c in row))
    lines += [r"\bottomrule", r"\end{tabular}"]
    if table.note:
        lines.append(rf"\par\smallskip{{\footnotesize {_tex(table.note)}}}")
    return "\n".join([r"% It needs \usepackage{booktabs}.", *lines, r"\end{table}"]) + "\n"


def _tex(text: str) -> str:
    return text.translate(_TEX)


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
