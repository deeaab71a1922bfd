"""The controls of REAMS, its rescues, and the methods that need no answer key."""

from collections.abc import Iterator

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import GradedRun
from reproduce.analysis.inference.estimates import gain, rate
from reproduce.analysis.measures.programs import cost
from reproduce.analysis.measures.reasoning import BLIND
from reproduce.analysis.results import Results
from reproduce.config.built_in import BUILT_IN
from reproduce.report.render.document import Block, Cell, Column, Table
from reproduce.report.writing import cells

_CONTROLS = {name: method.title for name, method in BUILT_IN.items() if method.family == "control"}
_APPROACHES = {
    "direct": "Answering outright",
    "chain-of-thought": "Answering outright",
    "zero-shot": "A program",
    "formalize": "Constraints",
}


def retries(graded: GradedRun, results: Results) -> Iterator[Block]:
    tables = (
        _controls(graded),
        _rescues(graded, results),
        _examples(graded, results),
        _blind(graded, results),
        _approaches(graded),
    )
    return filter(None, tables)


def _controls(graded: GradedRun) -> Table | None:
    rows: list[tuple[str, cells.Row]] = []
    methods = ["reams"]
    for set_name in graded.sets:
        for control, stands_for in _CONTROLS.items():
            if (lead := gain(graded, set_name, "reams", control)) is None:
                continue
            pair = ("reams", control)
            among = tuple(graded.shared(set_name, pair))
            spent = [found for method in pair if (found := cost(graded, set_name, method, among))]
            scores = [cells.rate_cell(found.rate) for found in spent]
            tokens = " : ".join(digits.rounded(found.tokens) for found in spent)
            label = cells.linked(graded, set_name, control)
            rows.append((set_name, [label, stands_for, *scores, cells.gain_text(lead), tokens]))
            methods.append(control)
    if not rows:
        return None
    note = cells.ran(graded, methods)
    if any(record.notes.get("same_model") for record in graded.run.records):
        note += (
            " One model has both roles here, so reasoner-codes only repeats the zero-shot program, "
            "and says nothing about a second model."
        )
    return Table(
        "controls",
        "REAMS against each control, on the problems that both had. Tokens are those written for "
        "a problem by reams and by the control. The lead is in points.",
        [Column("Control", "left"), Column("What it is", "left", width=1)]
        + [Column(title) for title in ("reams†", "Control†", "Lead (95% CI)", "Tokens")],
        cells.under_sets(rows),
        note,
    )


def _rescues(graded: GradedRun, results: Results) -> Table | None:
    if not results.workflows:
        return None
    kinds = ("Answer stated", "Only printed", "Both")
    return Table(
        "stated-answers",
        "How reams rescued its problems: whether the reasoning had already stated the right "
        "answer, and whether the program only printed a literal. In the last column the reasoning "
        "stated the answer and the program still failed.",
        [Column("Set", "left"), Column("Retried"), Column("Rescued")]
        + [Column(title, group="Of the rescued") for title in kinds]
        + [Column("Stated in vain")],
        [
            [w.set, str(w.retried), str(w.rescued)]
            + [str(n) for n in (w.stated, w.literal, w.stated_and_literal, w.stated_in_vain)]
            for w in results.workflows
        ],
        cells.ran(graded, ["reams"]),
    )


def _examples(graded: GradedRun, results: Results) -> Table | None:
    if not (found := results.few_shot_examples):
        return None
    sizes = sorted({row.examples for row in found})
    counts = {(row.set, row.examples): f"{row.rescued}/{row.retries}" for row in found}
    return Table(
        "few-shot-examples",
        "How many examples the retries of codex-few-shot† really had, as rescued/retried. Examples "
        "are the model's own solutions in the same category, and a failure with none has no retry.",
        [Column("Set", "left"), *(Column(str(n), group="Examples in the prompt") for n in sizes)],
        [
            [name, *(counts.get((name, n), "0/0") for n in sizes)]
            for name in dict.fromkeys(row.set for row in found)
        ],
        cells.ran(graded, ["codex-few-shot"]),
    )


def _blind(graded: GradedRun, results: Results) -> Table | None:
    if not results.blind:
        return None
    rows: list[cells.Row] = []
    for row in results.blind:
        among = graded.shared(row.set, [BLIND])
        others = [rate(graded, row.set, method, among) for method in ("zero-shot", "reams")]
        right = row.right_when_answering
        rows.append(
            [
                row.set,
                cells.rate_cell(row.accuracy),
                cells.rate_cell(row.answered),
                "never answered" if right is None else digits.percent(right, row.accuracy.n),
                digits.rounded(row.tokens),
                *map(cells.rate_cell, others),
            ]
        )
    own = ("Accuracy", "Answered", "Right when it answers", "Tokens")
    return Table(
        "blind",
        "The solver that never sees an answer, beside zero-shot and reams on its problems. An "
        "abstention counts as a failure.",
        [
            Column("Set", "left"),
            *(Column(title, group=BLIND) for title in own),
            Column("zero-shot"),
            Column("reams†"),
        ],
        rows,
        cells.ran(graded, [BLIND, "zero-shot", "reams"]),
    )


def _approaches(graded: GradedRun) -> Table | None:
    rows, ran = [], set()
    for set_name in graded.sets:
        methods = [method for method in _APPROACHES if (set_name, method) in graded.grades]
        if {*methods} - {"zero-shot"} and (among := graded.shared(set_name, methods)):
            scores = [cells.rate_cell(rate(graded, set_name, m, among)) for m in _APPROACHES]
            rows.append([Cell(set_name), *scores])
            ran.update(methods)
    if not rows:
        return None
    return Table(
        "approaches",
        "The three approaches that Davis (2023) reviews, on one model and the same problems. In "
        "formalize, the solver Z3 finds the answer and shows that no other fits.",
        [Column("Set", "left"), *(Column(m, group=group) for m, group in _APPROACHES.items())],
        rows,
        cells.ran(graded, sorted(ran)),
    )
