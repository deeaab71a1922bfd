"""The paper's Tables 1, 2 and 5 and its Figures 1 and 2, with this run's values."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from reams.problem import COURSES, MATH_TOPICS
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.inference.estimates import in_categories, rate
from reproduce.analysis.measures.programs import libraries
from reproduce.analysis.paper import Published, load_paper
from reproduce.analysis.results import Results
from reproduce.report.render import charts
from reproduce.report.render.document import (
    Block,
    Cell,
    Chart,
    Column,
    Paragraph,
    Table,
)
from reproduce.report.writing import cells

_SYSTEMS = {
    "codex-zero-shot": "Codex zero-shot",
    "codex-few-shot": "Codex few-shot†",
    "zero-shot": "REAMS zero-shot",
    "reams": "REAMS with reasoning†",
}
_MEASURED = ("codex-few-shot", "zero-shot", "reams")
_LIBRARIES = ("numpy", "sympy", "matplotlib", "math", "random", "scipy")

# What fits across the page in Figure 1, and down it.
MOST_LIBRARIES = 8
MOST_CATEGORIES = 20


def published_and_measured(graded: GradedRun, results: Results) -> Iterator[Block]:
    # The first set with the paper's categories: mathQ, or else the bundled problems.
    set_name = next(
        (
            name
            for name in graded.sets
            if {*_MEASURED} & {*graded.methods(name)}
            and in_categories(graded, name, COURSES + MATH_TOPICS)
        ),
        None,
    )
    if set_name is not None:
        if set_name != MATHQ:
            yield Paragraph(
                f"The measured values are on {set_name}, which has the paper's categories and "
                "other problems. They cannot be compared with the published ones."
            )
        methods = [m for m in _MEASURED if (set_name, m) in graded.grades]
        note = cells.ran(graded, methods, dagger=True)
        if "codex-few-shot" in methods:
            note += " Measured few-shot scores are for the procedure on the code model, not Codex."
        if in_categories(graded, set_name, COURSES):
            yield _table_1(graded, set_name, note)
        if in_categories(graded, set_name, MATH_TOPICS):
            yield _table_2(graded, set_name, note)
    yield from filter(None, [_table_5(graded)])
    yield from _figure_1(graded)
    yield from _figure_2(graded, results)


def _published(value: Published) -> Cell:
    interval = " ({}–{})".format(*value.interval) if value.interval else ""
    return Cell(f"{value.percent:g}%{interval}")


def _measured(graded: GradedRun, set_name: str, method: str, categories: Sequence[str]) -> Cell:
    among = in_categories(graded, set_name, categories)
    return cells.rate_cell(rate(graded, set_name, method, among))


def _table_1(graded: GradedRun, set_name: str, note: str) -> Table:
    table = load_paper().table1
    sides = [
        (system, side)
        for system in _SYSTEMS
        for side in ("Published", "Measured")[: 1 + ((set_name, system) in graded.grades)]
    ]
    rows = {course: ([course], row) for course, row in table.items()}
    means = {
        system: Published(
            percent=round(sum(r[system].percent for r in table.values()) / len(table))
        )
        for system in _SYSTEMS
    }
    rows["All courses"] = (list(table), means)
    return Table(
        "paper-table-1",
        f"The paper's Table 1: solve rates by course, as published and as measured on {set_name}.",
        [Column("Course", "left"), *(Column(side, group=_SYSTEMS[s]) for s, side in sides)],
        [
            [label]
            + [
                _published(row[s])
                if side == "Published"
                else _measured(graded, set_name, s, courses)
                for s, side in sides
            ]
            for label, (courses, row) in rows.items()
        ],
        f"{note} The published values in the last row are means of the rows above.",
    )


def _table_2(graded: GradedRun, set_name: str, note: str) -> Table:
    rows = []
    for system, value in load_paper().table2.items():
        title = _SYSTEMS.get(system, system)
        has_run = (set_name, system) in graded.grades
        pair = [
            _published(value),
            _measured(graded, set_name, system, MATH_TOPICS) if has_run else Cell(""),
        ]
        blank = [Cell(""), Cell("")]
        rows.append([Cell(title), *(blank + pair if title.endswith("†") else pair + blank)])
    return Table(
        "paper-table-2",
        f"The paper's Table 2: accuracy on the six MATH topics, as published and as measured on "
        f"{set_name}.",
        [Column("Model", "left")]
        + [
            Column(s, group=g) for g in ("Blind", "Answer-gated") for s in ("Published", "Measured")
        ],
        rows,
        note,
    )


def _table_5(graded: GradedRun) -> Table | None:
    """By id alone, since a report may be published and the questions are not ours to publish."""
    examples = load_paper().table5
    grades = {
        method: {grade.problem.id: grade for grade in graded.each(MATHQ, method)}
        for method in ("zero-shot", "reams", *graded.replays[-1:])
        if (MATHQ, method) in graded.grades
    }
    tried = [name for name in examples if any(name in own for own in grades.values())]
    if not tried:
        return None

    def end(name: str, method: str) -> Cell:
        if (grade := grades[method].get(name)) is None:
            return cells.NOT_RUN
        final = " ".join(((grade.chosen and grade.chosen.final) or "").split())
        shown = final if len(final) <= 24 else "a long answer"
        right = grade.verdict == "correct"
        return Cell(grade.verdict.replace("_", " "), shown, "good" if right else "")

    left_out = len(examples) - len(tried)
    return Table(
        "paper-table-5",
        "The examples of the paper's Table 5, with each method's verdict and final answer. In the "
        "HTML report, an id opens the question and the attempts.",
        [Column("Problem", "left", width=2), Column("Published", width=1)]
        + [Column(cells.named(graded, method), width=1) for method in grades],
        [
            [
                Cell(name, explore={"set": MATHQ, "problem": name}),
                examples[name],
                *(end(name, m) for m in grades),
            ]
            for name in tried
        ],
        cells.ran(graded, grades) + f" The sample lacks the other {left_out}." * bool(left_out),
    )


def _figure_1(graded: GradedRun) -> Iterator[Block]:
    set_name = next((name for name in graded.sets if (name, "zero-shot") in graded.grades), None)
    if set_name and (figure := library_figure(graded, set_name, "zero-shot")):
        caption = f"The paper's Figure 1. {figure.caption}"
        yield replace(figure, name="paper-figure-1", caption=caption)


def library_figure(graded: GradedRun, set_name: str, method: str) -> Chart | None:
    used = dict(list(libraries(graded, set_name, method).items())[:MOST_CATEGORIES])
    if not (totals := sum(map(Counter, used.values()), Counter[str]())):
        return None
    sizes = Counter(grade.problem.category for grade in graded.each(set_name, method))
    counts = {f"{name or 'no category'} ({sizes[name]})": row for name, row in used.items()}
    columns = [*dict.fromkeys([*_LIBRARIES, *dict(totals.most_common())])][:MOST_LIBRARIES]
    return Chart(
        f"libraries-{method}",
        f"How many {method} programs on {set_name} use each library, by category, with its "
        "number of programs. An import that we wrote for the model counts only if the program "
        "needs it. The first six libraries are those that the paper names. "
        + cells.ran(graded, [method]),
        partial(charts.heat_map, counts=counts, columns=columns),
        0.35 + 0.17 * len(counts),
    )


def _figure_2(graded: GradedRun, results: Results) -> Iterator[Block]:
    if not results.workflows:
        return
    flow = results.workflows[0]
    unsolved = flow.n - flow.first_try - flow.rescued
    boxes = (
        digits.counted(flow.n, "problem"),
        "The code model\nwrites a program",
        "Run it: is the\nanswer right?",
        f"{flow.first_try + flow.rescued} solved",
        "The reasoning\nmodel explains",
        "The code model\nwrites a new one",
        "Run it: is the\nanswer right?",
        f"{unsolved} unsolved",
    )
    arrows = ["", "", f"yes: {flow.first_try}", f"no: {flow.n - flow.first_try}", "", ""]
    arrows += [f"yes: {flow.rescued}", f"no: {unsolved}"]
    yield Chart(
        "paper-figure-2",
        f"The paper's Figure 2: the workflow of reams†, with its counts on {flow.set} over all "
        f"rounds. {cells.ran(graded, ['reams'])}",
        partial(charts.workflow, boxes=boxes, arrows=arrows),
        1.55,
    )
