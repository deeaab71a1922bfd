"""The lenient rules, applied to a run's records."""

import json
from functools import lru_cache

from reams.judge.lenient import Rule, Shown, leniency
from reproduce.config.registry import is_replay
from reproduce.store.records import Record, StoredProblem


def lenient_rule(record: Record, problem: StoredProblem) -> Rule | None:
    """The rule that accepts an attempt which the judge refused, if any does."""
    if record.verdict == "approximate":
        return "simulation"
    error = None
    if record.status not in ("ok", None):
        error = record.last_error
    elif record.status is None and record.calls and record.calls[-1].finish != "stop":
        error = ""  # A reply that was cut off.
    program, drew = record.program or "", bool(record.figures)
    shown = Shown(record.output, program, drew, error, is_replay(record.method))
    published = problem.tags.get("published_answer") if "fault" in problem.tags else None
    return _remembered(json.dumps(problem.answer), shown, str(published) if published else None)


@lru_cache(maxsize=2**16)
def _remembered(answer: str, shown: Shown, published: str | None) -> Rule | None:
    """Methods share their first attempts, and seeds often give the same one."""
    return leniency(json.loads(answer), shown, published)
