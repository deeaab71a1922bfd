"""The first of Davis's three approaches: the model answers in words, and no program runs.

Both forms ask the code model, so that they differ from `zero-shot` only in the approach.
"""

from collections.abc import Sequence

from reams.methods.algorithm1 import submit
from reams.methods.interface import Attempt, AttemptsAndOutcomes, Method, Tools
from reams.methods.prompts import Wording, fill
from reams.models.model import Prompt
from reams.problem import Problem

OUTRIGHT = Wording(
    "direct", "Give only the final answer to this problem, with no working.\n\n{question}\n"
)
IN_STEPS = Wording(
    "chain_of_thought",
    "Solve this problem step by step. "
    'End with the line "The answer is" and the final answer.\n\n{question}\n',
)
DIRECT_PREFILL = "The answer is"
STEPS_PREFILL = "Let's think step by step."

# Room for a small matrix, and too little for working.
DIRECT_TOKENS = 64


def direct(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    return _answer(problems, tools, OUTRIGHT, DIRECT_PREFILL, DIRECT_TOKENS)


def chain_of_thought(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    return _answer(problems, tools, IN_STEPS, STEPS_PREFILL, tools.settings.solution_tokens)


def _answer(
    problems: Sequence[Problem],
    tools: Tools,
    wording: Wording,
    prefill: str,
    max_tokens: int,
) -> AttemptsAndOutcomes:
    request = wording.among(tools.settings.prompts)
    prompts = {p: Prompt(fill(request, question=p.question), prefill=prefill) for p in problems}
    # A model that only continues text goes on to make up the next request.
    first_sentence = request.partition("{question}")[0].partition(".")[0].strip()
    stop = (first_sentence,) if first_sentence and not tools.model("code").chat else ()
    calls = tools.ask("code", prompts, max_tokens=max_tokens, stop=stop)
    return submit([Attempt(problem, 0, (call,)) for problem, call in calls.items()])


DIRECT = Method(
    "direct",
    direct,
    shard_by="problem",
    title="a direct answer",
    summary="The model answers outright.",
    family="no program",
    prompts=(OUTRIGHT,),
)
CHAIN_OF_THOUGHT = Method(
    "chain-of-thought",
    chain_of_thought,
    shard_by="problem",
    title="a step-by-step answer with no program",
    summary="The model works step by step, then answers.",
    family="no program",
    prompts=(IN_STEPS,),
)
