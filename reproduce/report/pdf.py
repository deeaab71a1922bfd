"""The report as a PDF. Typst gets the document as data, so no text is ever read as markup."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from importlib import resources
from pathlib import Path
from typing import Any

import matplotlib
import typst

from reproduce.report.document import Block, Document, Figure, Table


def typeset(document: Document, drawings: Mapping[str, bytes]) -> bytes:
    """`drawings` has each figure's SVG under its name."""
    data = {
        "title": document.title,
        "subtitle": document.subtitle,
        "blocks": [_as_data(block, drawings) for block in document.blocks],
    }
    template = resources.files(__package__) / "templates" / "report.typ"
    # Typst's own fonts, and matplotlib's for the symbols that those lack.
    fonts = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
    pdf = typst.compile(
        template.read_bytes(), font_paths=[fonts], sys_inputs={"document": json.dumps(data)}
    )
    assert isinstance(pdf, bytes)
    return pdf


def _as_data(block: Block, drawings: Mapping[str, bytes]) -> dict[str, Any]:
    if isinstance(block, Table):
        return asdict(replace(block, rows=block.cells)) | {"groups": block.groups}
    if isinstance(block, Figure):
        svg = drawings[block.name].decode()
        return {"kind": block.kind, "number": block.number, "caption": block.caption, "svg": svg}
    return asdict(block)
