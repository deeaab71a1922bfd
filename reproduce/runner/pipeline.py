"""Runs a method on a set of problems, and records what it does."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from threading import Lock

from reams.base.errors import InputError
from reams.methods.interface import Attempt, Call, Method, Outcome, Tools, warn_of_cut_offs
from reams.models.model import Model
from reams.problem import Problem
from reproduce.runner.grading import judgement_of, record_of
from reproduce.runner.overlap import Line, overlapped
from reproduce.store.journal import Journal
from reproduce.store.records import Record, StoredOutcome, StoredProblem

# Judging is pure Python, so many threads at it would only starve those that talk to the server.
_JUDGING = Lock()


def run_method(
    method: Method,
    problems: Sequence[StoredProblem],
    tools: Tools,
    journal: Journal,
    concurrency: int = 0,
) -> None:
    """On resuming, the method runs again against the caches, and recorded lines are kept.

    Where all of its writers are served, `concurrency` is how many requests they take at once.
    """
    lines_of = partial(_lines, method, journal)
    if not (concurrency and method.shard_by):
        for line in lines_of(problems, tools):
            journal.add(line)
        return

    def is_closed(problem: StoredProblem) -> bool:
        return not still_open([problem], method.name, tools.seed, journal)

    calls: list[Call] = []
    with closing(overlapped(lines_of, method, problems, tools, concurrency, is_closed)) as lines:
        for line in lines:
            journal.add(line)
            calls += line.calls if isinstance(line, Record) else ()
    warn_of_cut_offs(calls)


def _lines(
    method: Method, journal: Journal, problems: Sequence[StoredProblem], tools: Tools
) -> Iterator[Line]:
    """Run the method, and yield the lines for the caller to add to the journal."""
    by_id = {problem.id: problem for problem in problems}
    name, seed = method.name, tools.seed
    made: dict[tuple[str, int], Record] = {}
    closed: set[str] = set()
    yielded: dict[str, set[int]] = defaultdict(set)

    def recorded(problem: Problem, number: int) -> Record | None:
        key = by_id[problem.id].set, problem.id, name, seed, number
        return made.get((problem.id, number)) or journal.records.get(key)

    def is_correct(attempt: Attempt) -> bool:
        record = recorded(attempt.problem, attempt.number)
        if record and _same(record, attempt):
            return record.verdict == "correct"
        with _JUDGING:
            return judgement_of(attempt, by_id[attempt.problem.id]).verdict == "correct"

    def same_answer(a: Attempt, b: Attempt) -> bool:
        with _JUDGING:
            return tools.same_answer(a, b)

    def record(attempt: Attempt) -> Record:
        problem = by_id[attempt.problem.id]
        yielded[problem.id].add(attempt.number)
        earlier = recorded(attempt.problem, attempt.number)
        if earlier is None and (problem.set, problem.id, name, seed) not in journal.closed:
            with _JUDGING:
                earlier = record_of(attempt, problem, name, seed, journal)
            made[problem.id, attempt.number] = earlier
        if earlier is None or not _same(earlier, attempt):
            if (problem.id, attempt.number) in made:
                raise InputError(
                    f"{name} made two different attempts numbered {attempt.number} at "
                    f"{problem.id}. Give each a number of its own."
                )
            raise changed(problem)
        return earlier

    def changed(problem: StoredProblem) -> InputError:
        return InputError(
            f"{name} now does otherwise at {problem.id} than this run recorded, so it has changed "
            "since the run began. The records are kept. To go on from the run's replies and "
            "trainings, give `reams resume` this run and a new folder as --out."
        )

    def close(outcome: Outcome) -> StoredOutcome:
        problem = by_id[outcome.problem.id]
        chosen = None if outcome.attempt is None else recorded(outcome.problem, outcome.attempt)
        if chosen is None and outcome.attempt is not None:
            raise InputError(
                f"{name} chose attempt {outcome.attempt} at {problem.id}, before yielding it."
            )
        earlier = journal.closed.get((problem.set, problem.id, name, seed))
        if earlier and earlier.attempt != outcome.attempt:
            raise changed(problem)
        closed.add(problem.id)
        return StoredOutcome(
            set=problem.set,
            problem=problem.id,
            method=name,
            seed=seed,
            attempt=outcome.attempt,
            verdict=chosen.verdict if chosen else "no_answer",
            manual=method.replays and problem.solved_by_hand,
            attempts=len(yielded[problem.id]),
            confirmed=None if outcome.confirmed is None else bool(outcome.confirmed),
        )

    def published_program(problem: Problem) -> str:
        if (program := by_id[problem.id].published_program) is None:
            raise InputError(
                f"{name} has no published program for {problem.id!r}. "
                "It runs only on the mathq problems."
            )
        return program

    granted = replace(tools, model=_only_its_roles(method, tools.model), same_answer=same_answer)
    if method.answer_gated:
        granted = replace(granted, is_correct=is_correct)
    if method.replays:
        granted = replace(granted, published_program=published_program)
    for step in method.run([problem.without_answer() for problem in problems], granted):
        if not isinstance(step, Attempt | Outcome) or step.problem.id not in by_id:
            raise InputError(f"{name} must yield an Attempt or an Outcome at one of its problems.")
        yield record(step) if isinstance(step, Attempt) else close(step)
    if left := still_open([p for p in problems if p.id not in closed], name, seed, journal):
        raise InputError(f"{name} yielded no Outcome for {left[0]}. It must close every problem.")


def still_open(
    problems: Sequence[StoredProblem], method: str, seed: int, journal: Journal
) -> list[str]:
    return [p.id for p in problems if (p.set, p.id, method, seed) not in journal.closed]


def _same(record: Record, attempt: Attempt) -> bool:
    return (record.program, record.output) == (attempt.program, attempt.output)


def _only_its_roles(method: Method, model: Callable[[str], Model]) -> Callable[[str], Model]:
    """The report names a method's models from its roles, so it may use no other."""

    def declared(role: str) -> Model:
        if role not in method.roles:
            raise InputError(f"{method.name} asks the {role} model, which is not in its roles.")
        return model(role)

    return declared
