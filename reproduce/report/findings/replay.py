"""The audit of the Codex baseline, from its published programs."""

from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.measures.replay import AUTOMATIC, Part, Replay
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.report.render.document import Column, Table
from reproduce.report.writing import cells
from reproduce.report.writing.topic import Finding

NOTE = "Model: Codex, through the programs that Drori et al. published."

_HEADLINES = {
    "reproduced": "Codex's published programs support its {}%.",
    "not_reproduced": "Codex's published programs fall short of its {}%, however they are graded.",
    "inconclusive": "Whether Codex's published programs come near its {}% depends on the grading.",
}


def finding(graded: GradedRun, results: Results) -> Finding | None:
    if not results.replays:
        return None
    replay = results.replays[-1]
    own = (c for c in results.claims if c.measured and c.measured.methods == (replay.method,))
    claim = next(own, None)
    verdict = claim.verdict if claim else "inconclusive"
    least = f" We take {claim.tolerance[0]:g}% as near enough." if claim and claim.tolerance else ""
    paper = load_paper().text
    headline = _HEADLINES[verdict].format(f"{paper.codex:g}")
    if verdict == "inconclusive" and replay.n < paper.problems:
        headline = f"A sample of Codex's programs cannot decide its {paper.codex:g}%."
    detail = (
        "Codex is withdrawn, but Drori et al. (2022) published its programs, and the paper takes "
        "its baseline from them. Programs that needed a person's help do not count for Codex."
    )
    if is_whole := replay.n == paper.problems:
        detail += " We ran every one, so only their grading is uncertain."
    for cause, names in list(replay.causes.items())[:1]:
        detail += (
            f" The judge's commonest reason to refuse a program, for {len(names)} of them, is "
            f"that it {cause[0].lower()}{cause[1:]}."
        )
    if verdict == "inconclusive" and is_whole:
        detail += " “reams review” offers the disputed outputs, so that a reviewer can settle this."
    view = cells.filters(graded, MATHQ, replay.method)
    return Finding(
        "codex",
        "The Codex baseline",
        headline,
        in_numbers(replay) + least,
        detail,
        [_table(replay)],
        ["replay-causes"],
        {"the programs": view, "the disputed ones": view | {"verdict": "disputed"}},
    )


def in_numbers(replay: Replay) -> str:
    held = replay.by_label[AUTOMATIC]
    strict, lenient = (digits.percent(c / replay.n, replay.n) for c in (held.correct, held.lenient))
    return (
        f"We ran them again. Of {digits.counted(replay.n, 'problem')}, they solve {held.correct} "
        f"({strict}) by strict grading and {held.lenient} ({lenient}) by the most lenient."
    )


def _table(replay: Replay) -> Table:
    def row(label: str, part: Part) -> cells.Row:
        held = part.automatic
        counts = (held.programs, held.correct, held.accepted, held.lenient)
        shown = (f"{count} ({digits.percent(count / part.n, part.n)})" for count in counts)
        return [label, str(part.n), *shown]

    way = "a notebook's cell" if "notebook" in replay.method else "a script"
    return Table(
        "codex-bounds",
        f"Problems solved by Codex's programs, each run as {way}.",
        [Column("Problems", "left"), Column("n"), Column("By mathQ's labels")]
        + [Column(t, group="By our grading") for t in ("Strict", "With simulations", "Lenient")],
        [
            row("All", Part(replay.n, replay.by_label[AUTOMATIC])),
            *(row(f"Only {name}", part) for name, part in replay.by_part.items()),
        ],
        NOTE,
    )
