"""The audit of the Codex baseline, from its published programs."""

from collections.abc import Iterator

from baselines.codex_replay import AS_NOTEBOOK, AS_SCRIPT
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import MATHQ, GradedRun
from reproduce.analysis.measures.replay import Replay
from reproduce.analysis.paper import load_paper
from reproduce.analysis.results import Results
from reproduce.report.render.document import Block, Column, Paragraph, Table
from reproduce.report.writing import cells
from reproduce.report.writing.topic import Topic

_NOTE = "Model: Codex, through the programs that Drori et al. published."
_WAYS = {AS_SCRIPT.name: "Script", AS_NOTEBOOK.name: "Notebook"}
_HEADLINES = {
    "reproduced": "Codex's published programs support its {:g}%.",
    "not_reproduced": "Codex's published programs fall short of its {:g}% under either grading.",
    "inconclusive": "Codex's published programs neither confirm nor refute its {:g}%.",
}


def in_numbers(replay: Replay) -> str:
    held = replay.groups["automatic"]
    strict, lenient = (digits.percent(c / replay.n, replay.n) for c in (held.correct, held.lenient))
    return (
        f"We ran Codex's programs again. Of {digits.counted(replay.n, 'problem')}, they solve "
        f"{held.correct} ({strict}) by strict grading and {held.lenient} ({lenient}) by the most "
        "lenient."
    )


def _finding(graded: GradedRun, results: Results) -> Paragraph | None:
    if not results.replays:
        return None
    replay = results.replays[-1]
    own = (c for c in results.claims if c.measured and c.measured.methods == (replay.method,))
    verdict = next((claim.verdict for claim in own), "inconclusive")
    view = cells.filters(graded, MATHQ, replay.method)
    return Paragraph(
        in_numbers(replay),
        _HEADLINES[verdict].format(load_paper().text.codex),
        explore={"the programs": view, "the disputed ones": view | {"verdict": "disputed"}},
    )


def _section(graded: GradedRun, results: Results) -> Iterator[Block]:
    if not (replays := results.replays):
        return
    yield Paragraph(
        "Codex is withdrawn, but Drori et al. (2022) published its programs, and the paper takes "
        "its baseline from them. They were published because they worked, so they stay out of the "
        "comparisons between models. Those that needed a person's help do not count for Codex. A "
        "notebook has the usual imports present, and shows the last expression."
    )
    columns = [Column("", "left"), Column("Programs")]
    rows = {name: [name, str(t.programs)] for name, t in replays[-1].groups.items()}
    for replay in replays:
        columns += cells.centred(
            "Strict", "With simulations", "Lenient", under=_WAYS[replay.method]
        )
        for name, tally in replay.groups.items():
            rows[name] += map(str, (tally.correct, tally.accepted, tally.lenient))
    yield Table(
        "replay",
        "The programs that are right, by mathQ's label. The rows between the first and the last "
        "divide the automatic ones. “Edited” means that Codex was prompted with an extended or "
        "rewritten question.",
        columns,
        list(rows.values()),
        _NOTE,
    )


TOPIC = Topic("replay", "The Codex baseline", _finding, _section, is_result=True)
