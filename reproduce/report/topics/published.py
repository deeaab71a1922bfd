"""The paper's Tables 1 and 2 and its Figure 1, with this run's values."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from baselines.codex_replay import AS_SCRIPT
from reams.problem import COURSES, MATH_TOPICS
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.inference.estimates import in_categories, rate
from reproduce.analysis.measures.programs import libraries
from reproduce.analysis.paper import Published, load_paper
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Cell, Table
from reproduce.report.writing import cells
from reproduce.report.writing.topic import Topic

_SYSTEMS = {
    "codex-zero-shot": "Codex zero-shot",
    "codex-few-shot": "Codex few-shot†",
    "zero-shot": "REAMS zero-shot",
    "reams": "REAMS with reasoning†",
}
_LIBRARIES = ("numpy", "sympy", "matplotlib", "math", "random", "scipy")

# What fits across the page in the table of libraries, and down it.
MOST_LIBRARIES, MOST_CATEGORIES = 8, 20


def _appendix(graded: GradedRun, results: Results) -> Iterator[Block]:
    yield from _tables_1_and_2(graded)
    for method in ("zero-shot", AS_SCRIPT.name):
        yield from _figure_1(graded, method)


def _tables_1_and_2(graded: GradedRun) -> Iterator[Block]:
    """On the first set with the paper's categories: mathQ, or else the bundled problems."""
    for set_name in graded.sets:
        methods = [method for method in _SYSTEMS if (set_name, method) in graded.grades]
        if methods and in_categories(graded, set_name, COURSES + MATH_TOPICS):
            break
    else:
        return
    paper, note = load_paper(), cells.ran(graded, methods, dagger=True)
    if set_name != MATHQ:
        note += " These are not the paper's problems, so the two sides cannot be compared."
    if "codex-few-shot" in methods:
        note += " Measured few-shot scores are for the procedure on the code model, not Codex."

    def row(label: str, categories: Sequence[str], published: Mapping[str, Published]) -> cells.Row:
        among, shown = in_categories(graded, set_name, categories), [Cell(label)]
        for system in _SYSTEMS:
            value = published[system]
            interval = " ({}–{})".format(*value.interval) if value.interval else ""
            shown.append(Cell(f"{value.percent:g}%{interval}"))
            if system in methods:
                shown.append(cells.rate_cell(rate(graded, set_name, system, among)))
        return shown

    columns = cells.left("Problems")
    for system, title in _SYSTEMS.items():
        sides = ("Published", "Measured") if system in methods else ("Published",)
        columns += cells.centred(*sides, under=title)
    means = {
        system: Published(
            percent=round(fmean(own[system].percent for own in paper.table1.values()))
        )
        for system in _SYSTEMS
    }
    others = (
        f"{name} {own.percent:g}%" for name, own in paper.table2.items() if name not in _SYSTEMS
    )
    yield Table(
        "paper-tables-1-and-2",
        "The paper's Table 1, by course, and its Table 2, on the six MATH topics, as published and "
        f"as measured on {set_name}. For all courses, the published values are the rows' means. "
        f"Table 2 also quotes {digits.listed(others)}.",
        columns,
        [
            *(row(course, [course], own) for course, own in paper.table1.items()),
            row("All courses", COURSES, means),
            row("MATH", MATH_TOPICS, paper.table2),
        ],
        note,
    )


def _figure_1(graded: GradedRun, method: str) -> Iterator[Block]:
    set_name = next((name for name in graded.sets if (name, method) in graded.grades), "")
    used = dict(list(libraries(graded, set_name, method).items())[:MOST_CATEGORIES])
    if not (totals := sum(map(Counter, used.values()), Counter[str]())):
        return
    sizes = Counter(grade.problem.category for grade in graded.each(set_name, method))
    columns = [*dict.fromkeys([*_LIBRARIES, *dict(totals.most_common())])][:MOST_LIBRARIES]
    yield Table(
        "paper-figure-1",
        f"The paper's Figure 1: how many {method} programs on {set_name} use each library, by "
        "category. An import that we wrote counts only if the program needs it. The first six "
        "libraries are those that the paper names.",
        cells.left("Category") + cells.centred("Problems", *columns),
        [
            [name or "(none)", str(sizes[name]), *(str(own.get(c, 0)) for c in columns)]
            for name, own in used.items()
        ],
        cells.ran(graded, [method]),
    )


TOPIC = Topic("published", "The paper's tables and figures", appendix=_appendix)
