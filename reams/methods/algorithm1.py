"""REAMS: Algorithm 1 of Singh, Bajaj and Nayak (arXiv 2509.16241).

The paper gives no prompts or decoding settings. Ours follow its description (prompts.py), and
decoding is greedy. Rounds after the first, which only Figure 2 has,
sample the reasoning, since a greedy round would repeat the one before it. The paper ran and
graded programs by eye; here the sandbox and the judge do.
"""

from collections.abc import Callable, Mapping, Sequence

from reams.methods.interface import Attempt, AttemptsAndOutcomes, Call, Method, Outcome, Tools
from reams.methods.programs import write_programs
from reams.methods.prompts import fill
from reams.models.model import Prompt
from reams.problem import Problem

# Given the failed problems and the number of the attempt, tries them again.
Retry = Callable[[Sequence[Problem], Tools, int], list[Attempt]]


def reams(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    return answer_gated(problems, tools, generate_with_reasoning, tools.settings.rounds)


def answer_gated(
    problems: Sequence[Problem], tools: Tools, retry: Retry, rounds: int
) -> AttemptsAndOutcomes:
    """The loop of Algorithm 1. The rivals and controls differ from REAMS only in `retry`."""
    # Step 1: zero-shot code generation.
    attempts = generate_zero_shot(problems, tools)
    yield from attempts
    latest = {attempt.problem: attempt for attempt in attempts}

    # Step 2: another try at each problem whose output is not the expected one.
    for number in range(1, rounds + 1):
        failed = [attempt.problem for attempt in attempts if not tools.is_correct(attempt)]
        attempts = retry(failed, tools, number) if failed else []
        yield from attempts
        latest |= {attempt.problem: attempt for attempt in attempts}

    # Step 3: the success rates are counted from these.
    for problem, attempt in latest.items():
        yield Outcome(problem, attempt.number)


def generate_zero_shot(problems: Sequence[Problem], tools: Tools) -> list[Attempt]:
    """C_i: the code model writes a program from the problem alone."""
    return write_programs({problem: problem.question for problem in problems}, tools)


def generate_with_reasoning(failed: Sequence[Problem], tools: Tools, number: int) -> list[Attempt]:
    return generate_revised(generate_reasoning(failed, tools, number), tools, number)


def generate_reasoning(
    problems: Sequence[Problem], tools: Tools, number: int
) -> dict[Problem, Call]:
    """R_i: the reasoning model explains the mathematics. It does not see the failed program."""
    prompts = tools.settings.prompts
    form = prompts.explain if tools.model("reason").chat else prompts.explain_as_text
    return tools.ask(
        "reason",
        {problem: Prompt(fill(form, question=problem.question)) for problem in problems},
        max_tokens=tools.settings.reasoning_tokens,
        sample=number if number > 1 else None,
    )


def generate_revised(reasoning: Mapping[Problem, Call], tools: Tools, number: int) -> list[Attempt]:
    """C'_i: the code model writes a new program from the problem and the reasoning."""
    form = tools.settings.prompts.with_reasoning
    texts = {
        problem: fill(form, question=problem.question, reasoning=call.completion.strip())
        for problem, call in reasoning.items()
    }
    return write_programs(texts, tools, number, after=reasoning)


def zero_shot(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    return submit(generate_zero_shot(problems, tools))


def submit(attempts: Sequence[Attempt]) -> AttemptsAndOutcomes:
    """Close each problem with its only attempt."""
    for attempt in attempts:
        yield attempt
        yield Outcome(attempt.problem, attempt.number)


ZERO_SHOT = Method(
    "zero-shot",
    zero_shot,
    shard_by="problem",
    title="the code model alone",
    summary="The code model writes one program: step 1 of Algorithm 1.",
)
REAMS = Method(
    "reams",
    reams,
    ("code", "reason"),
    answer_gated=True,
    contains=("zero-shot",),
    shard_by="problem",
    title="REAMS",
    summary="Algorithm 1: after a failure, reasoning and then a new program.",
)
