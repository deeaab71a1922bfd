"""Two scorers for Inspect, and a small task that uses both.

pip install inspect-ai torch transformers accelerate ./grader
inspect eval examples/inspect_scorer.py --model hf/HuggingFaceTB/SmolLM2-135M-Instruct
"""

from anyio import to_thread
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import TaskState

import reams
from reams.rewards import execution_reward


@scorer(metrics=[accuracy(), stderr()])
def final_answer() -> Scorer:
    """Grades the reply itself. A sample whose target cannot be read is left unscored."""

    async def score(state: TaskState, target: Target) -> Score:
        # Any one of a list of targets will do.
        reply, question = state.output.completion, state.input_text
        judged = [await to_thread.run_sync(reams.grade, reply, key, question) for key in target]
        found = max(judged, key=lambda j: (j.verdict == "correct", j.verdict != "unjudgeable"))
        if found.verdict == "unjudgeable":
            return Score.unscored(explanation=found.reason)
        value = CORRECT if found.verdict == "correct" else INCORRECT
        return Score(value=value, answer=found.final, explanation=found.reason)

    return score


@scorer(metrics=[accuracy(), stderr()])
def program_output() -> Scorer:
    """Runs the reply's program, and grades what it prints."""

    async def score(state: TaskState, target: Target) -> Score:
        # In a thread, so that the other samples go on meanwhile.
        replies, questions = (
            [state.output.completion] * len(target),
            [state.input_text] * len(target),
        )
        rewards = await to_thread.run_sync(execution_reward, replies, list(target), questions)
        return Score(value=CORRECT if any(rewards) else INCORRECT)

    return score


@task
def products() -> Task:
    request = "Write a one-line Python program that prints {} * {}."
    pairs = [(12, 13), (37, 48), (25, 41), (19, 99)]
    return Task(
        dataset=[Sample(input=request.format(a, b), target=str(a * b)) for a, b in pairs],
        scorer=[program_output(), final_answer()],
        config=GenerateConfig(max_tokens=48),
    )
