"""Rewards for TRL and verl: 1 for a correct answer, and 0 for anything else (docs/library.md).

No reply and no key raises. A broken sandbox does, so that it is never learnt from as a zero.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from reams.base.errors import InputError
from reams.judge import grade
from reams.replies.code_blocks import code_in
from reams.replies.thoughts import split_thoughts
from reams.replies.worked_solution import final_answer
from reams.sandbox.shared import shared_sandbox

__all__ = ["answer_reward", "compute_score", "execution_reward"]

_PRINTS = re.compile(r"\bp?print\(")


def execution_reward(completions: Sequence[Any], answer: Sequence[Any], **_: Any) -> list[float]:
    """Run the program in each completion, and grade what it prints against its answer."""
    rows = defaultdict(list)
    for row, reply in enumerate(_replies(completions, answer)):
        rows[code_in(reply)].append(row)
    keys, rewards = list(answer), [0.0] * len(completions)
    # A program that was written twice runs once, and each is graded while later ones run.
    executions = shared_sandbox().stream(list(rows)) if rows else ()
    # The programs of one group often print the same, and grading can cost as much as running.
    remembered = cache(_reward)
    for same, execution in zip(rows.values(), executions, strict=True):
        if execution.status == "ok":
            for row in same:
                reward = remembered if isinstance(keys[row], str) else _reward
                rewards[row] = reward(execution.stdout, keys[row])
    return rewards


def answer_reward(completions: Sequence[Any], answer: Sequence[Any], **_: Any) -> list[float]:
    """Grade the final answer of each completion against its answer. Nothing is run."""
    return list(map(_reward, _replies(completions, answer), answer))


def compute_score(
    data_source: Any, solution_str: str, ground_truth: Any, extra_info: Any = None, **_: Any
) -> float:
    """`execution_reward` if the reply holds a program that prints, and else `answer_reward`."""
    is_program = _PRINTS.search(code_in(_reply(solution_str)))
    reward = execution_reward if is_program else answer_reward
    return reward([solution_str], [ground_truth])[0]


def _replies(completions: Sequence[Any], answers: Sequence[Any]) -> list[str]:
    listed = (
        hasattr(column, "__len__") and not isinstance(column, str | bytes | Mapping)
        for column in (completions, answers)
    )
    if not all(listed) or len(completions) != len(answers):
        raise InputError("Give a list of completions, and a list with an answer for each.")
    return list(map(_reply, completions))


def _reply(completion: Any) -> str:
    """The text of a completion, or of a chat's last turn by the model, without its thoughts."""
    if isinstance(completion, list | tuple):
        turns = [
            message
            for message in completion
            if not isinstance(message, Mapping) or message.get("role", "assistant") == "assistant"
        ]
        completion = turns[-1] if turns else None
    content = completion.get("content") if isinstance(completion, Mapping) else completion
    parts = content if isinstance(content, list | tuple) else [content]
    return split_thoughts("".join(map(_text, parts)))[1]


def _text(part: Any) -> str:
    text = part.get("text") if isinstance(part, Mapping) else part
    if isinstance(text, bytes):
        return text.decode(errors="replace")
    return text if isinstance(text, str) else ""


def _reward(output: str, answer: Any) -> float:
    # The columns of GSM8K and MATH hold worked solutions.
    key = (final_answer(answer) or answer) if isinstance(answer, str) else answer
    judgement = grade(output, key)
    if judgement.verdict == "unjudgeable":
        _warn_once(judgement.reason[:500])
    return float(judgement.verdict == "correct")


@lru_cache(maxsize=1024)
def _warn_once(reason: str) -> None:
    # A log line, since a warning raises where warnings are errors.
    logging.getLogger(__name__).warning("An answer could not be judged, and earns 0. %s", reason)
