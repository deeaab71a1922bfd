"""The report and the review page, each as one HTML file that asks for nothing from any network."""

import base64
import hashlib
from collections.abc import Mapping
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined

from reproduce.report.render.document import Document, anchor

TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(document: Document, drawings: Mapping[str, bytes], explorer: str) -> str:
    """`drawings` has each figure's SVG under its name; `explorer` is what explorer.pack gave."""
    return render(
        "report.html",
        "explorer.js",
        document=document,
        drawings={name: base64.b64encode(svg).decode() for name, svg in drawings.items()},
        explorer=explorer,
        anchor=anchor,
    )


def render(template: str, script_name: str, **values: object) -> str:
    folder = resources.files(__package__) / "templates"
    script = "\n".join((folder / name).read_text("utf-8") for name in (script_name, "print.js"))
    return TEMPLATES.get_template(template).render(
        values,
        script=script,
        # The page's policy lets this script run and no other, whatever a model may have written.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
