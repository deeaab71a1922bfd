"""The report as a list of blocks. Every string in it is plain text, in every form."""

import string
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # The review page draws nothing, and matplotlib is slow to import.
    from matplotlib.figure import Figure as Canvas

Tone = Literal["", "good", "bad", "unsure", "muted", "strong"]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    name: str = ""
    """Its topic's."""
    part: Literal["unnumbered", "main", "appendix"] = "main"
    number: str = ""
    kind: str = field(default="heading", init=False)


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    """Opening words, in bold."""
    style: Literal["plain", "point", "notice", "box", "abstract", "reference"] = "plain"
    see: Sequence[str] = ()
    """The names of the topics that hold its evidence."""
    explore: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """In the HTML, further links to the explorer: the words of each, and its filters."""
    links: Sequence[tuple[str, str]] = ()
    """The label and the anchor of each heading in `see`, once the document is numbered."""
    kind: str = field(default="paragraph", init=False)


@dataclass(frozen=True)
class Listing:
    title: str
    text: str


@dataclass(frozen=True)
class Listings:
    """Texts shown as they were written, in columns."""

    columns: Sequence[Sequence[Listing]]
    kind: str = field(default="listings", init=False)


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
        runs = groupby(column.group for column in self.columns)
        spans = [(title, len(list(run))) for title, run in runs]
        return spans if any(title for title, _ in spans) else []


@dataclass(frozen=True)
class Chart:
    name: str
    """The stem of its files in figures/."""
    caption: str
    draw: Callable[["Canvas"], None]
    height: float
    """In inches."""
    number: str = ""
    kind: str = field(default="figure", init=False)


Block = Heading | Paragraph | Listings | Table | Chart


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    blocks: tuple[Block, ...]


def anchor(block: Heading | Table | Chart) -> str:
    if isinstance(block, Heading):
        kind = "appendix" if block.part == "appendix" else "section"
        return f"{kind}-{block.name or _file_stem(block.text)}"
    return f"{block.kind}-{block.name}"


def numbered(blocks: Iterable[Block]) -> Iterator[Block]:
    """Tables and figures go by section, as in 3.1, so that none is taken for the paper's."""
    labels = {"main": map(str, count(1)), "appendix": iter(string.ascii_uppercase)}
    section, within = "", Counter[str]()
    names: set[str] = set()
    for block in blocks:
        if isinstance(block, Heading) and block.level == 1 and block.part != "unnumbered":
            section, within = next(labels[block.part]), Counter()
            block = replace(block, number=section)
        elif isinstance(block, Table | Chart) or (isinstance(block, Heading) and block.level > 1):
            within[block.kind] += 1
            block = replace(block, number=f"{section}.{within[block.kind]}".lstrip("."))
        if isinstance(block, Table | Chart):
            name = _file_stem(block.name)
            if f"{block.kind} {name}" in names:
                name = f"{name}-{_file_stem(block.number)}"
            names.add(f"{block.kind} {name}")
            block = replace(block, name=name)
        yield block


def _file_stem(name: str) -> str:
    """A name may hold a user's name for a set, which could be any text."""
    kept = "".join(c if c.isascii() and c.isalnum() else " " for c in name.lower())
    return "-".join(kept.split())[:60]
