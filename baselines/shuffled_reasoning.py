"""A control for the longer prompt: Algorithm 1, with another problem's reasoning.

The reasoning is the very text that REAMS got for another failed problem. A failure with no other
to borrow from gets no second try.
"""

import random
from collections.abc import Sequence
from dataclasses import replace

from baselines.duplicates import duplicates
from reams.methods.algorithm1 import answer_gated, generate_reasoning, generate_revised
from reams.methods.interface import Attempt, AttemptsAndOutcomes, Method, Tools
from reams.problem import Problem


def borrow_reasoning(failed: Sequence[Problem], tools: Tools, number: int) -> list[Attempt]:
    ring = random.Random(f"{tools.seed}/{number}").sample(failed, len(failed))
    lenders = {}
    for place, problem in enumerate(ring):
        others = (ring[(place + step) % len(ring)] for step in range(1, len(ring)))
        if lender := next((other for other in others if not duplicates(other, problem)), None):
            lenders[problem] = lender
    reasoning = generate_reasoning(failed, tools, number)
    borrowed = {problem: reasoning[lenders[problem]] for problem in failed if problem in lenders}
    return [
        replace(attempt, notes={"reasoning_of": lenders[attempt.problem].id})
        for attempt in generate_revised(borrowed, tools, number)
    ]


def shuffled_reasoning(problems: Sequence[Problem], tools: Tools) -> AttemptsAndOutcomes:
    return answer_gated(problems, tools, borrow_reasoning, tools.settings.rounds)


METHOD = Method(
    "shuffled-reasoning",
    shuffled_reasoning,
    ("code", "reason"),
    answer_gated=True,
    contains=("zero-shot",),
    title="another problem's reasoning",
    summary="As reams, with another problem's reasoning.",
    family="control",
)
