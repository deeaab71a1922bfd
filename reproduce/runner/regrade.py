"""Executes and judges a run's saved programs again, with no model."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from reams.base.progress import progress
from reams.methods.interface import Attempt
from reams.sandbox import Client
from reproduce.config.registry import is_replay
from reproduce.runner.grading import record_of
from reproduce.store.folder import load_run
from reproduce.store.journal import Journal, RunOnce, clipped
from reproduce.store.records import Record, StoredProblem


def execute_again(
    source: Path,
    problems: Mapping[tuple[str, str], StoredProblem],
    sandbox: Client,
    journal: Journal,
    brief_seconds: float | None,
) -> None:
    """With `brief_seconds`, that is all that a program gets if it ran out of time before."""
    run = load_run(source)
    left = [record for record in run.records if record.key not in journal.records]
    # A batch waits for its slowest program, so the slow ones go together.
    by_time = sorted(left, key=lambda old: old.seconds)
    ran = [(old.program, old.status) for old in by_time if old.program is not None and old.status]
    executions = journal.executions()  # RunOnce adds to them.
    if brief_seconds:
        with closing(sandbox.within(brief_seconds)) as brief:
            RunOnce(brief, executions).run([text for text, status in ran if status == "timeout"])
    RunOnce(sandbox, executions).run([text for text, _ in ran])
    with progress("  verdicts", len(left)) as advance:
        for old in left:
            problem = problems[old.set, old.problem]
            execution = executions[old.program] if old.program is not None and old.status else None
            if execution and clipped(replace(execution, stdout=old.output)) == execution:
                # An overrule knows an output by its whole text, as the source run kept it.
                execution = replace(execution, stdout=old.output)
            attempt = Attempt(
                problem.without_answer(), old.attempt, old.calls, old.program, execution, old.notes
            )
            new = record_of(attempt, problem, old.method, old.seed, journal)
            if new.verdict != old.verdict:
                # What the method saw when it decided whether to try again.
                new = new.model_copy(update={"notes": {"verdict_was": old.verdict} | old.notes})
            journal.add(new)
            advance(1)

    tried: dict[tuple[str, str, str, int], dict[int, Record]] = defaultdict(dict)
    for record in journal.records.values():
        tried[record.key[:4]][record.attempt] = record
    for outcome in run.outcomes:
        attempts, chosen = tried[outcome.key], outcome.attempt
        if run.manifest.methods[outcome.method].answer_gated:
            # It would have stopped at the first attempt that is now correct.
            chosen = min((n for n in attempts if attempts[n].verdict == "correct"), default=chosen)
        verdict = "no_answer" if chosen is None else attempts[chosen].verdict
        manual = is_replay(outcome.method) and problems[outcome.set, outcome.problem].solved_by_hand
        changed = {"attempt": chosen, "verdict": verdict, "manual": manual}
        journal.add(outcome.model_copy(update=changed))
