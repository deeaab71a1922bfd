"""REAMS for problems with no known answer. The paper has no such method.

Algorithm 1 tries again when the answer is wrong, which it can know only from the key. This solver
tries again until two independent routes agree. A solution in words mostly fails by its arithmetic,
and a program by misusing a library, so the two seldom reach one wrong answer. Two programs often
do. docs/methods.md says how the routes were chosen.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, cycle

from reams.judge.program_flags import is_simulation, prints_only_literals
from reams.methods.examples import EXAMPLES
from reams.methods.interface import Attempt, AttemptsAndOutcomes, Method, Outcome, Tools
from reams.methods.programs import write_programs
from reams.methods.prompts import Wording, fill
from reams.models.model import Prompt
from reams.problem import Problem

IN_WORDS = Wording(
    "worked_solution",
    "{question}\n\nSolve this step by step, and put the final answer in \\boxed{}.",
)
# As an order: "the graph of f" asks for no picture.
ASKS_TO_DRAW = re.compile(r"\b(sketch|plot|draw)\b|(^|[.,;] |and )graph\b", re.IGNORECASE)
# A program's note: the number of the worked solution that it was shown.
FOLLOWS = "follows"

# Each problem's attempts so far, which are numbered by their place.
Tried = Mapping[Problem, Sequence[Attempt]]


def blind(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    tried: dict[Problem, list[Attempt]] = {problem: [] for problem in problems}
    routes = chain(
        (in_words, in_code, after_examples), cycle((in_code, in_words, after_a_solution))
    )
    unsettled = tried
    for number, route in zip(range(tools.settings.blind_attempts), routes, strict=False):
        for attempt in route(unsettled, tools, number):
            tried[attempt.problem].append(attempt)
            yield attempt
        unsettled = {
            problem: sofar
            for problem, sofar in unsettled.items()
            if not (picture(sofar) or agreement(sofar, tools))
        }
    for problem, sofar in tried.items():
        yield _outcome(problem, sofar, tools)


def in_words(tried: Tried, tools: Tools, number: int) -> list[Attempt]:
    """The reasoning model works the problem to its answer: greedily, and later as a sample."""
    form = IN_WORDS.among(tools.settings.prompts)
    calls = tools.ask(
        "reason",
        {problem: Prompt(fill(form, question=problem.question)) for problem in tried},
        max_tokens=tools.settings.reasoning_tokens,
        sample=number or None,
    )
    return [Attempt(problem, number, (call,)) for problem, call in calls.items()]


def in_code(tried: Tried, tools: Tools, number: int) -> list[Attempt]:
    """Algorithm 1's first program, and later a sample."""
    return write_programs({p: p.question for p in tried}, tools, number, sampled=number > 1)


def after_examples(tried: Tried, tools: Tools, number: int) -> list[Attempt]:
    examples = dict.fromkeys(tried, EXAMPLES)
    return write_programs({p: p.question for p in tried}, tools, number, examples=examples)


def after_a_solution(tried: Tried, tools: Tools, number: int) -> list[Attempt]:
    """Algorithm 1's second program. It sees the last solution but one, and may confirm the last."""
    shown = {p: [a for a in sofar if a.program is None][-2] for p, sofar in tried.items()}
    form = tools.settings.prompts.with_reasoning
    texts = {p: fill(form, question=p.question, reasoning=shown[p].output.strip()) for p in tried}
    return [
        replace(attempt, notes={FOLLOWS: shown[attempt.problem].number})
        for attempt in write_programs(texts, tools, number)
    ]


def agreement(attempts: Sequence[Attempt], tools: Tools) -> tuple[Attempt, Attempt] | None:
    """A worked solution, and a program that computed the same answer without having seen it."""
    ended = list(filter(has_ended, attempts))
    for program in ended:
        if program.program is None or prints_only_literals(program.program):
            continue
        seen = attempts[int(program.notes[FOLLOWS])].output if FOLLOWS in program.notes else None
        for words in ended:
            if words.program is None and words.output != seen and tools.same_answer(words, program):
                return words, program
    return None


def _outcome(problem: Problem, attempts: Sequence[Attempt], tools: Tools) -> Outcome:
    if drawn := picture(attempts):
        return Outcome(problem, drawn.number, confirmed=False)
    if pair := agreement(attempts, tools):
        words, program = pair
        # Words often round, and a simulation only estimates.
        exact = words if is_simulation(program.program or "") else program
        return Outcome(problem, exact.number, confirmed=True)
    # A program that was written twice is no second opinion.
    distinct = {attempt.program or attempt.output: attempt for attempt in reversed(attempts)}
    # Where routes differ, words were right most often, and then the program that follows them.
    ranked = sorted(distinct.values(), key=lambda a: (bool(a.program), not a.notes, a.number))
    chosen = most_common(ranked, tools)
    return Outcome(problem, chosen.number if chosen else None, confirmed=False)


def most_common(attempts: Sequence[Attempt], tools: Tools) -> Attempt | None:
    """The first attempt whose answer the most share. With no answer at all, one that drew."""
    voters = [a for a in attempts if has_ended(a) and tools.same_answer(a, a)]
    drawn = next(filter(_drew, attempts), None)
    return max(voters, key=lambda a: sum(tools.same_answer(a, b) for b in voters), default=drawn)


def has_ended(attempt: Attempt) -> bool:
    """The last number of a reply that was cut off, or of a program that crashed, is no answer."""
    ran = attempt.execution
    return ran.status == "ok" if ran else attempt.calls[-1].finish == "stop"


def picture(attempts: Sequence[Attempt]) -> Attempt | None:
    """The first, where the question asks for one. Pictures cannot be compared with each other."""
    return next((a for a in attempts if _drew(a) and ASKS_TO_DRAW.search(a.problem.question)), None)


def _drew(attempt: Attempt) -> bool:
    return has_ended(attempt) and bool(attempt.execution and attempt.execution.figures)


REAMS_BLIND = Method(
    "reams-blind",
    blind,
    ("code", "reason"),
    sampled=True,
    shard_by="problem",
    title="our solver with no answer key",
    summary="Never sees a verdict. It retries until a worked solution and a program agree.",
    family="no key",
    prompts=(IN_WORDS,),
)
