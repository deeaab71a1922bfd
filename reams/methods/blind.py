"""REAMS for problems with no known answer. The paper has no such method.

Algorithm 1 tries again when the answer is wrong, which it can know only from the key. This solver
uses what can be seen without one. It writes both of REAMS's programs for every problem. While no
answer has the support of two programs, it tries again: first in plain Python, since programs that
start alike fail alike; then a program that failed is fixed from its traceback, and a disagreement
gets a fresh sample. docs/methods.md says how these rules were chosen.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reams.methods.algorithm1 import generate_with_reasoning, generate_zero_shot
from reams.methods.interface import Attempt, AttemptsAndOutcomes, Method, Outcome, Tools
from reams.methods.programs import write_programs
from reams.methods.prompts import Wording, fill
from reams.problem import Problem

FIX = Wording(
    "blind_fix",
    "{question}\n\nThis program was meant to solve it:\n{program}\n\n{feedback}\n"
    "Write a new program without that fault.",
)
PRINTED_NOTHING = "It printed nothing."
FAILED = "It failed:\n{traceback}"

# The numbers of the first attempts, which are greedy.
ZERO_SHOT, REASONED, PLAIN = range(3)
# In development these were right most often, in this order.
TRUSTED = (REASONED, PLAIN)
# Two programs that were written apart seldom make the same mistake.
QUORUM = 2
# The end of a traceback names the error; the rest is mostly the libraries' frames.
TRACEBACK_CHARACTERS = 400


def blind(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    tried: dict[Problem, list[Attempt]] = {problem: [] for problem in problems}
    for number in range(tools.settings.blind_attempts):
        unsettled = {p: sofar for p, sofar in tried.items() if not _settled(sofar, tools)}
        if number == ZERO_SHOT:
            attempts = generate_zero_shot(problems, tools)
        elif number == REASONED:
            attempts = generate_with_reasoning(problems, tools, number)
        elif number == PLAIN:
            questions = {problem: problem.question for problem in unsettled}
            attempts = write_programs(questions, tools, number, sympy=False)
        else:
            attempts = _fix_or_sample(unsettled, tools, number)
        yield from attempts
        for attempt in attempts:
            tried[attempt.problem].append(attempt)

    for problem, sofar in tried.items():
        chosen = choose(sofar, tools)
        yield Outcome(problem, chosen.number if chosen else None)


def _fix_or_sample(
    unsettled: Mapping[Problem, Sequence[Attempt]], tools: Tools, number: int
) -> list[Attempt]:
    texts = {problem: _next_text(problem, sofar, tools) for problem, sofar in unsettled.items()}
    return [
        replace(attempt, notes={"fixes": texts[attempt.problem] != attempt.problem.question})
        for attempt in write_programs(texts, tools, number, sampled=True, sympy=False)
    ]


def vote_groups(attempts: Sequence[Attempt], tools: Tools) -> list[list[Attempt]]:
    """The attempts that printed an answer, grouped by that answer, the largest group first.

    A program that was written twice is no second opinion, and counts once.
    """
    groups: list[list[Attempt]] = []
    for place, attempt in enumerate(attempts):
        is_new = all(attempt.program != earlier.program for earlier in attempts[:place])
        if is_new and _fault(attempt) is None and tools.same_answer(attempt, attempt):
            same = next((group for group in groups if tools.same_answer(group[0], attempt)), None)
            if same:
                same.append(attempt)
            else:
                groups.append([attempt])
    return sorted(groups, key=len, reverse=True)


def choose(attempts: Sequence[Attempt], tools: Tools) -> Attempt | None:
    """The answer that most programs gave. A tie that TRUSTED cannot break abstains."""
    groups = vote_groups(attempts, tools)
    if not groups:
        # Pictures cannot be compared with each other, so the first one stands.
        return next((attempt for attempt in attempts if _drew(attempt)), None)
    leaders = [group for group in groups if len(group) == len(groups[0])]
    if len(leaders) == 1:
        return leaders[0][0]
    tied = {attempt.number: attempt for group in leaders for attempt in group}
    return next((tied[number] for number in TRUSTED if number in tied), None)


def _settled(attempts: Sequence[Attempt], tools: Tools) -> bool:
    if groups := vote_groups(attempts, tools):
        return len(groups[0]) >= QUORUM
    return sum(map(_drew, attempts)) >= QUORUM


def _next_text(problem: Problem, attempts: Sequence[Attempt], tools: Tools) -> str:
    """Fix the last program if it failed. A fix that fails too gives way to a fresh start."""
    last = attempts[-1]
    fault = _fault(last)
    if fault is None or last.notes.get("fixes"):
        return problem.question
    form = FIX.among(tools.settings.prompts)
    return fill(form, question=problem.question, program=last.program or "", feedback=fault)


def _fault(attempt: Attempt) -> str | None:
    execution = attempt.execution
    if execution is not None and execution.status != "ok":
        traceback = execution.stderr.strip()[-TRACEBACK_CHARACTERS:]
        return FAILED.format(traceback=traceback or execution.status)
    return None if attempt.output.strip() or _drew(attempt) else PRINTED_NOTHING


def _drew(attempt: Attempt) -> bool:
    execution = attempt.execution
    return execution is not None and execution.status == "ok" and bool(execution.figures)


REAMS_BLIND = Method(
    "reams-blind",
    blind,
    ("code", "reason"),
    sampled=True,
    shard_by="problem",
    title="a variant of REAMS with no answer key",
    summary="Never sees a verdict. It retries after an error or a disagreement, and may abstain.",
    family="no key",
    prompts=(FIX,),
)
