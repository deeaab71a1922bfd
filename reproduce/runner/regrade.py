"""Executes and judges a run's saved programs again, with no model."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from reams.base.progress import progress
from reams.methods.interface import Attempt
from reams.sandbox import Client
from reproduce.config.job import TIMING_MARGIN
from reproduce.config.registry import is_replay
from reproduce.runner.grading import record_of
from reproduce.store.folder import load_run
from reproduce.store.journal import Journal, clipped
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
    executions = journal.executions()
    to_run = [old for old in left if old.status and old.program not in executions]
    ended = {old.program for old in to_run if old.status != "timeout"}
    programs = list(dict.fromkeys(old.program for old in to_run if old.program is not None))
    seconds = sandbox.limits.cpu_seconds
    shares = {False: min(brief_seconds or seconds, seconds) / seconds, True: TIMING_MARGIN}
    # The programs run ahead, in this order, while the earlier ones are judged.
    streams = {
        had_ended: sandbox.stream(
            [text for text in programs if (text in ended) == had_ended], sandbox.limits.times(share)
        )
        for had_ended, share in shares.items()
    }
    with progress("  programs and verdicts", len(left)) as advance:
        for old in left:
            problem = problems[old.set, old.problem]
            execution = None
            if old.program is not None and old.status:
                if old.program not in executions:
                    executions[old.program] = clipped(next(streams[old.program in ended]))
                execution = executions[old.program]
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
