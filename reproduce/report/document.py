"""The report as a list of blocks. Every string in it is plain text, in every form."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from matplotlib.figure import Figure as Canvas

Tone = Literal["", "good", "bad", "unsure", "muted", "strong"]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    number: str = ""
    kind: str = field(default="heading", init=False)


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    """Opening words, in bold."""
    style: Literal["plain", "point", "absent", "notice"] = "plain"
    kind: str = field(default="paragraph", init=False)


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """A second, smaller line, such as an interval."""
    tone: Tone = ""
    explore: Mapping[str, str] | None = None
    """In the HTML, it links to the explorer with these filters."""


@dataclass(frozen=True)
class Column:
    title: str
    align: Literal["left", "center"] = "center"
    group: str = ""
    """A title over this column and its neighbours of the same group."""
    width: float = 0
    """Its share of the spare width, for a column of sentences."""


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its files in tables/."""
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell | str]]
    """A row of one cell is a heading across the table."""
    note: str = ""
    number: str = ""
    kind: str = field(default="table", init=False)

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(c) if isinstance(c, str) else c for c in row] for row in self.rows]

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The upper header row, as titles with their widths in columns."""
        spans: list[tuple[str, int]] = []
        for column in self.columns:
            if column.group and spans and spans[-1][0] == column.group:
                spans[-1] = (column.group, spans[-1][1] + 1)
            else:
                spans.append((column.group, 1))
        return spans if any(title for title, _ in spans) else []


@dataclass(frozen=True)
class Chart:
    name: str
    """The stem of its files in figures/."""
    caption: str
    draw: Callable[[Canvas], None]
    height: float
    """In inches."""
    number: str = ""
    kind: str = field(default="figure", init=False)


Block = Heading | Paragraph | Table | Chart


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    blocks: tuple[Block, ...]


def absent(text: str) -> Paragraph:
    """The line that stands in for a part that was not run."""
    return Paragraph(text, style="absent")


def numbered(blocks: Iterable[Block]) -> Iterator[Block]:
    """Number tables and figures by section, as in 3.1, so that none is taken for the paper's."""
    section = tables = figures = 0
    names: set[str] = set()
    for block in blocks:
        if isinstance(block, Heading) and block.level == 1:
            section, tables, figures = section + 1, 0, 0
            block = replace(block, number=str(section))
        elif isinstance(block, Table | Chart):
            tables += isinstance(block, Table)
            figures += isinstance(block, Chart)
            number = f"{section}.{tables if isinstance(block, Table) else figures}"
            name = _file_stem(block.name)
            if f"{block.kind} {name}" in names:
                name = f"{name}-{number.replace('.', '-')}"
            names.add(f"{block.kind} {name}")
            block = replace(block, name=name, number=number)
        yield block


def _file_stem(name: str) -> str:
    """A name may hold a user's name for a set, which could be any text."""
    kept = "".join(c if c.isascii() and c.isalnum() else " " for c in name.lower())
    return "-".join(kept.split())[:60]
