"""Judges an attempt against its problem's answer, and turns it into its record."""

import json
from functools import lru_cache

from reams.judge import Case, Judge, Judgement
from reams.methods.interface import Attempt
from reproduce.store.journal import Journal
from reproduce.store.records import Record, StoredProblem

ENDINGS = {
    "syntax_error": "The program is not valid Python.",
    "error": "The program stopped with an error.",
    "timeout": "The program ran out of time.",
    "limit": "The program went past a limit on memory, output, disk or processes.",
}


def judgement_of(attempt: Attempt, problem: StoredProblem) -> Judgement:
    execution = attempt.execution
    if attempt.calls and attempt.calls[-1].finish == "context":
        return Judgement("no_answer", "The prompt is longer than the model's context.")
    if attempt.calls and attempt.calls[-1].finish == "filtered":
        return Judgement("no_answer", "The server's content filter withheld the reply.")
    if execution is not None and execution.status != "ok":
        return Judgement("no_answer", ENDINGS[execution.status])
    if execution is None and attempt.calls and attempt.calls[-1].finish != "stop":
        # Its last number would be a piece of the working.
        return Judgement("no_answer", "The reply was cut off before it ended.")
    figures = tuple(figure.data for figure in execution.figures) if execution else ()
    if figures:
        case = Case(problem.answer, attempt.output, figures, attempt.program, problem.question)
        return Judge().judge([case])[0]
    return _judged(json.dumps(problem.answer), attempt.output, attempt.program, problem.question)


@lru_cache(maxsize=2**14)
def _judged(answer: str, output: str, program: str | None, question: str) -> Judgement:
    """Methods share their first attempts."""
    return Judge().judge([Case(json.loads(answer), output, (), program, question)])[0]


def record_of(
    attempt: Attempt, problem: StoredProblem, method: str, seed: int, journal: Journal
) -> Record:
    judgement = judgement_of(attempt, problem)
    execution = attempt.execution
    reasoning = "\n".join(call.completion for call in attempt.calls[:-1] if call.role == "reason")
    return Record(
        set=problem.set,
        problem=problem.id,
        method=method,
        seed=seed,
        attempt=attempt.number,
        status=execution.status if execution else None,
        verdict=judgement.verdict,
        reason=judgement.reason,
        final=judgement.final,
        literal=judgement.literal,
        reasoning_states_answer=Judge().states_answer(problem.answer, reasoning, problem.question)
        if reasoning
        else None,
        calls=attempt.calls,
        program=attempt.program,
        output=attempt.output,
        stderr=execution.stderr if execution else "",
        seconds=execution.seconds if execution else 0.0,
        figures=tuple(map(journal.store, execution.figures)) if execution else (),
        notes=dict(attempt.notes),
    )
