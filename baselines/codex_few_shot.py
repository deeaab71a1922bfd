"""The baseline of the paper's section 5.1: Drori et al.'s few-shot procedure (PNAS 2022).

Codex is withdrawn, so the code model of REAMS takes its place, and a sentence encoder takes the
place of OpenAI's embeddings. The question is never edited. A failure whose category has no solved
problem to show gets no retry, since its prompt would be the one that has just failed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from baselines.duplicates import duplicates
from reams.base.progress import progress
from reams.methods.algorithm1 import answer_gated, generate_zero_shot
from reams.methods.interface import Attempt, AttemptsAndOutcomes, Method, Tools
from reams.methods.programs import write_programs
from reams.problem import Problem

# A question and the program that solved it.
Example = tuple[str, str]
Vector = NDArray[np.float64]

# One product for many queries is far faster than one for each, and this many fit in memory.
QUERIES_AT_ONCE = 256


def codex_few_shot(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    def with_examples(failed: Sequence[Problem], tools: Tools, number: int) -> list[Attempt]:
        solved = [first for first in generate_zero_shot(problems, tools) if tools.is_correct(first)]
        examples = choose_examples(failed, solved, tools)
        texts = {problem: problem.question for problem in failed if examples.get(problem)}
        retries = write_programs(texts, tools, number, examples=examples)
        # Where no example fitted the model's context, this was no retry either.
        return [retry for retry in retries if retry.calls[-1].examples]

    return answer_gated(problems, tools, with_examples, rounds=1)


def choose_examples(
    failed: Sequence[Problem], solved: Sequence[Attempt], tools: Tools
) -> dict[Problem, list[Example]]:
    """The most similar solved problems of each failure's category, with the nearest last."""
    pools: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in solved:
        pools[attempt.problem.category].append(attempt)
    failed = [problem for problem in failed if problem.category in pools]
    if not failed:
        return {}
    needed = [*failed, *(attempt.problem for attempt in solved)]
    vectors = dict(zip(needed, np.array(tools.embed([p.question for p in needed])), strict=True))
    needy: dict[str, list[Problem]] = defaultdict(list)
    for problem in failed:
        needy[problem.category].append(problem)

    chosen = {}
    with progress("  examples", len(failed)) as advance:
        for category, problems in needy.items():
            pool = pools[category]
            orders = nearest([vectors[p] for p in problems], [vectors[a.problem] for a in pool])
            for problem, order in zip(problems, orders, strict=True):
                usable = (pool[at] for at in order if not duplicates(pool[at].problem, problem))
                best = islice(usable, tools.settings.examples)
                chosen[problem] = [(one.problem.question, one.program or "") for one in best][::-1]
                advance(1)
    return chosen


def nearest(queries: Sequence[Vector], pool: Sequence[Vector]) -> Iterator[NDArray[np.intp]]:
    """For each query, the places of the pool's vectors from the most similar down."""
    matrix = np.array(pool).T
    for start in range(0, len(queries), QUERIES_AT_ONCE):
        # Rounded, so that equal questions tie whatever the order of the additions.
        similarities = (np.array(queries[start : start + QUERIES_AT_ONCE]) @ matrix).round(12)
        yield from np.argsort(-similarities, kind="stable")


METHOD = Method(
    "codex-few-shot",
    codex_few_shot,
    ("code", "embed"),
    answer_gated=True,
    contains=("zero-shot",),
    shard_by="category",
    title="the few-shot baseline",
    summary="Drori et al.'s retry with solved examples, on this run's code model.",
    family="control",
)
