"""The report as a PDF. Typst gets the document as data, so no text is ever read as markup."""

import functools
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from importlib import resources
from pathlib import Path
from typing import Any

import matplotlib
import typst

from reproduce.report.render.document import Block, Chart, Document, Heading, Table, anchor

_FIGURE = b"""
#set document(date: none)
#set page(width: auto, height: auto, margin: 0pt)
#image(bytes(sys.inputs.svg), format: "svg")
"""


def typeset(document: Document, drawings: Mapping[str, bytes]) -> bytes:
    """`drawings` has each figure's SVG under its name."""
    data = {
        "title": document.title,
        "subtitle": document.subtitle,
        "blocks": [_as_data(block, drawings) for block in document.blocks],
    }
    template = resources.files(__package__) / "templates" / "report.typ"
    return _compile(template.read_bytes(), document=json.dumps(data))


def figure_pdf(svg: bytes) -> bytes:
    return _compile(_FIGURE, svg=svg.decode())


def _compile(source: bytes, **inputs: str) -> bytes:
    pdf = typst.compile(source, font_paths=_fonts(), sys_inputs=inputs)
    assert isinstance(pdf, bytes)
    return pdf


@functools.cache
def _fonts() -> typst.Fonts:
    """Typst's own for the text, matplotlib's for figures, and the system's for other scripts."""
    return typst.Fonts(font_paths=[Path(matplotlib.get_data_path()) / "fonts" / "ttf"])


def _as_data(block: Block, drawings: Mapping[str, bytes]) -> dict[str, Any]:
    if isinstance(block, Table):
        data = asdict(replace(block, rows=block.cells)) | {"groups": block.groups}
    elif isinstance(block, Chart):
        svg = drawings[block.name].decode()
        data = {"kind": block.kind, "number": block.number, "caption": block.caption, "svg": svg}
    else:
        data = asdict(block)
    return data | {"anchor": anchor(block)} if isinstance(block, Heading | Table | Chart) else data
