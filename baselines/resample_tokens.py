"""`resample` at the price of REAMS: each problem gets the new tokens that REAMS spent on it.

Programs are not cut to fit. Another is sampled while at least half of an average one is left in
the budget, so that the two methods spend about the same over a set.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from baselines.resample import sample_again
from reams.base.errors import InputError
from reams.methods.algorithm1 import answer_gated, reams
from reams.methods.interface import Attempt, AttemptsAndOutcomes, Method, Tools
from reams.problem import Problem

# A model that writes one-word programs would otherwise get hundreds of tries.
MOST_TRIES = 32


def resample_tokens(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    budget: Counter[Problem] = Counter()
    # REAMS runs under one seed, and its later rounds are sampled.
    for step in reams(problems, replace(tools, seed=tools.first_seed)):
        if isinstance(step, Attempt) and step.number > 0:
            budget[step.problem] += _tokens(step)
    spent: Counter[Problem] = Counter()

    def within_budget(failed: Sequence[Problem], tools: Tools, number: int) -> list[Attempt]:
        tries = number - 1
        funded = [p for p in failed if not tries or budget[p] - spent[p] >= spent[p] / tries / 2]
        attempts = sample_again(funded, tools, number)
        spent.update({attempt.problem: _tokens(attempt) for attempt in attempts})
        return attempts

    return answer_gated(problems, tools, within_budget, MOST_TRIES)


def _tokens(attempt: Attempt) -> int:
    written = [call for call in attempt.calls if call.finish not in ("context", "filtered")]
    if uncounted := [call.model for call in written if not call.tokens]:
        raise InputError(f"resample-tokens needs token counts, and {uncounted[0]} reports none.")
    return sum(call.tokens for call in attempt.calls)


METHOD = Method(
    "resample-tokens",
    resample_tokens,
    ("code", "reason"),
    answer_gated=True,
    sampled=True,
    contains=("zero-shot",),
    shard_by="problem",
    title="plain retries with as many tokens",
    summary="As resample, until it has spent the tokens that reams spent.",
    family="control",
)
