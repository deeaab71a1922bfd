"""From a run's folder to the report's files."""

import re
from collections.abc import Iterator
from pathlib import Path

from reams.base.files import write_atomically
from reams.base.progress import say
from reproduce.analysis.grades.graded_run import GradedRun, grade_run
from reproduce.analysis.results import RESULTS, Results
from reproduce.report import explorer, terminal
from reproduce.report.frame.compose import compose
from reproduce.report.render import charts, exports
from reproduce.report.render.document import Chart, Document, Table
from reproduce.report.render.page import render_page
from reproduce.report.render.pdf import figure_pdf, typeset
from reproduce.store.folder import load_run

PAGE = "report.html"


def write_report(folder: Path) -> Path:
    """Write the files, show a summary on the terminal, and give the HTML's path."""
    graded = grade_run(load_run(folder))
    results = Results(graded)
    files = dict(_files(graded, results, compose(graded, results)))
    for name in _exported_before(folder / PAGE) - files.keys():
        (folder / name).unlink(missing_ok=True)
    for name, content in files.items():
        path, data = folder / name, content.encode() if isinstance(content, str) else content
        if not path.is_file() or path.read_bytes() != data:
            write_atomically(path, data)
    say(f"\n{terminal.summary(graded, results)}\n")
    return folder / PAGE


def _exported_before(page: Path) -> set[str]:
    """The tables and figures of the last report, which some of the user's own may stand beside."""
    text = page.read_text("utf-8", "replace") if page.is_file() else ""
    shown = re.findall(r'<figure id="(table|figure)-([\w-]+)"', text)
    forms = {"table": ("csv", "tex"), "figure": ("svg", "pdf")}
    return {f"{kind}s/{name}.{form}" for kind, name in shown for form in forms[kind]}


def _files(
    graded: GradedRun, results: Results, document: Document
) -> Iterator[tuple[str, str | bytes]]:
    yield RESULTS, results.as_json()
    yield "tables/all-scores.csv", exports.csv_of(_every_cell(results))
    drawings = {}
    for block in document.blocks:
        if isinstance(block, Table):
            yield f"tables/{block.name}.csv", exports.as_csv(block)
            yield f"tables/{block.name}.tex", exports.as_latex(block)
        elif isinstance(block, Chart):
            drawings[block.name] = charts.as_svg(block)
            yield f"figures/{block.name}.svg", drawings[block.name]
            yield f"figures/{block.name}.pdf", figure_pdf(drawings[block.name])
    yield PAGE, render_page(document, drawings, explorer.pack(graded))
    yield "report.pdf", typeset(document, drawings)


def _every_cell(results: Results) -> Iterator[tuple[object, ...]]:
    """Plain numbers, for a reader's own analysis."""
    titles = ("set", "method", "seed", "answer_gated", "models")
    yield *titles, "category", "solved", "n", "low", "high"
    for score in results.scores:
        about = score.set, score.method, score.seed, score.answer_gated, " + ".join(score.models)
        yield *about, "(all)", score.solved, score.n, *(round(x, 4) for x in score.interval)
        for category, count in score.by_category.items():
            yield *about, category, count.solved, count.n, *(round(x, 4) for x in count.interval)
