"""The published Codex programs, run again: what mathQ's labels say against what holds today."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from reproduce.analysis.ledger import MATHQ, Grade, Ledger
from reproduce.store.records import StoredProblem

MANUAL = "Labelled manual (not counted)"
AUTOMATIC = "Labelled automatic"

_EXCEPTION = re.compile(r"^[\w.]*?(\w*(?:Error|Exception))\b", re.MULTILINE)


def _automatic(problem: StoredProblem) -> bool:
    return not problem.solved_by_hand


_GROUPS: dict[str, Callable[[StoredProblem], bool]] = {
    AUTOMATIC: _automatic,
    "… zero-shot": lambda p: p.tags.get("codex_label") == "zero-shot",
    "… few-shot": lambda p: p.tags.get("codex_label") == "few-shot",
    "… question as it stands": lambda p: _automatic(p) and not p.tags.get("codex_input_edited"),
    "… question edited": lambda p: _automatic(p) and bool(p.tags.get("codex_input_edited")),
    MANUAL: lambda p: not _automatic(p),
}


@dataclass(frozen=True)
class Tally:
    programs: int
    correct: int
    accepted: int
    """Correct, or a simulation's estimate."""


@dataclass(frozen=True)
class Replay:
    method: str
    n: int
    by_label: dict[str, Tally]
    by_category: dict[str, Tally]
    """Of the programs labelled automatic."""
    causes: dict[str, list[str]]
    """The programs labelled automatic that are not correct today, by cause."""


def replays(ledger: Ledger) -> tuple[Replay, ...]:
    found = []
    for method in ledger.replays:
        if not (grades := list(ledger.each(MATHQ, method))):
            continue
        automatic = [grade for grade in grades if _automatic(grade.problem)]
        failed = {grade.problem.id: _cause(grade) for grade in automatic if not grade.solved}
        categories = dict.fromkeys(grade.problem.category for grade in grades)
        found.append(
            Replay(
                method,
                len(grades),
                {
                    g: _tally([m for m in grades if is_in(m.problem)])
                    for g, is_in in _GROUPS.items()
                },
                {c: _tally([m for m in automatic if m.problem.category == c]) for c in categories},
                {
                    cause: [name for name in failed if failed[name] == cause]
                    for cause, _ in Counter(failed.values()).most_common()
                },
            )
        )
    return tuple(found)


def shortfall(ledger: Ledger, method: str) -> str:
    """What a verdict on Codex rests on, since part of any loss is owed to this kit's own rules."""
    lost = [m for m in ledger.each(MATHQ, method) if _automatic(m.problem) and not m.accepted]
    statuses = Counter(grade.chosen.status for grade in lost if grade.chosen)
    stopped, slow = statuses.total() - statuses["ok"], statuses["timeout"]
    rekeyed = sum(grade.verdict == "wrong" and "fault" in grade.problem.tags for grade in lost)
    text = (
        f"Of the {len(lost)} automatic solutions that are lost, {stopped - slow} do not run today, "
        f"{slow} run out of our time, "
        f"{rekeyed} fail where we corrected the key, and our judge refuses "
        f"{len(lost) - stopped - rekeyed} more."
    )
    return text if lost else ""


def _tally(grades: list[Grade]) -> Tally:
    verdicts = Counter(grade.verdict for grade in grades)
    return Tally(len(grades), verdicts["correct"], verdicts["correct"] + verdicts["approximate"])


def _cause(grade: Grade) -> str:
    record, fault = grade.chosen, grade.problem.tags.get("fault")
    if grade.verdict == "approximate":
        return "A simulation's estimate"
    if grade.verdict == "unjudgeable":
        return "Cannot be judged"
    if grade.verdict == "wrong":
        if fault == "question_flawed":
            return "Wrong, on a garbled question"
        if fault in ("wrong", "incomplete"):
            return f"Wrong, where the published answer is {fault}"
        return "Wrong or incomplete, where the published answer stands"
    if record is None or record.status in (None, "ok"):
        return "Shows no answer"
    if record.status in ("timeout", "limit"):
        return "Runs out of time" if record.status == "timeout" else "Passes a limit on size"
    raised = _EXCEPTION.findall(record.stderr)
    return f"Raises {raised[-1] if raised else 'an error'}"
