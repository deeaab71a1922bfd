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
from reams.replies.conclusion import conclusion, marks_an_answer, without_programs
from reams.replies.thoughts import MARKS
from reams.sandbox.shared import shared_sandbox

__all__ = ["answer_reward", "compute_score", "execution_reward"]

_PRINTS = re.compile(r"(?:^|[:;])[ \t]*+(?:\w+\.)?p?print\(", re.MULTILINE)
_PRINT_LINE = re.compile(r"^[ \t]*+print\(.*", re.MULTILINE)


def execution_reward(
    completions: Sequence[Any], answer: Sequence[Any], prompts: Any = None, **_: Any
) -> list[float | None]:
    """Run the program in each completion, and grade what it prints against its answer."""
    cases = _cases(completions, answer, prompts)
    rewards = [0.0 if _is_readable(key) else None for _, key, _ in cases]
    rows = defaultdict(list)
    for row, (reply, _key, prompt) in enumerate(cases):
        if rewards[row] is not None:
            rows[code_in(conclusion(reply, prompt))].append(row)
    # A program that was written twice runs once, and each is graded while later ones run.
    executions = shared_sandbox().stream(list(rows)) if rows else ()
    # The programs of one group often print the same, and grading can cost as much as running.
    remembered = cache(_printed)
    for same, execution in zip(rows.values(), executions, strict=True):
        for row in same if execution.status == "ok" else ():
            _reply, key, prompt = cases[row]
            reward = remembered if isinstance(key, str) else _printed
            rewards[row] = reward(execution.stdout, key, prompt)
    return rewards


def answer_reward(
    completions: Sequence[Any], answer: Sequence[Any], prompts: Any = None, **_: Any
) -> list[float | None]:
    """Grade the final answer of each completion against its answer. Nothing is run."""
    return [
        float(grade(reply, key, prompt).verdict == "correct") if _is_readable(key) else None
        for reply, key, prompt in _cases(completions, answer, prompts)
    ]


def compute_score(
    data_source: Any, solution_str: str, ground_truth: Any, extra_info: Any = None, **_: Any
) -> float:
    """`answer_reward`, unless the last turn states no answer and holds a program that prints."""
    prompt = prompt_in(extra_info)
    last_turn = conclusion(_reply(solution_str), _prompt(prompt))
    is_stated = marks_an_answer(_PRINT_LINE.sub("", without_programs(last_turn)))
    is_program = not is_stated and _PRINTS.search(code_in(last_turn))
    reward = execution_reward if is_program else answer_reward
    return reward([solution_str], [ground_truth], [prompt])[0] or 0.0


def prompt_in(extra_info: Any) -> Any:
    """verl passes no prompt, so a data set keeps it in `extra_info`."""
    fields = extra_info if isinstance(extra_info, Mapping) else {}
    return fields.get("prompt", fields.get("question"))


def _cases(completions: Any, answers: Any, prompts: Any) -> list[tuple[str, Any, str]]:
    """Each reply, with its answer and its prompt."""
    columns = [completions, answers] if prompts is None else [completions, answers, prompts]
    listed = (hasattr(c, "__len__") and not isinstance(c, str | bytes | Mapping) for c in columns)
    if not all(listed) or len(set(map(len, columns))) > 1:
        raise InputError(
            "Give a list of completions, and a list with an answer for each. Prompts, if you give "
            "them, are a list of that length too."
        )
    asked = [""] * len(answers) if prompts is None else map(_prompt, prompts)
    return list(zip(map(_reply, completions), answers, asked, strict=True))


def _reply(completion: Any) -> str:
    """The text of a completion, or of a chat's last turn by the model unless that calls a tool."""
    turn = _last(completion, "assistant")
    return "" if isinstance(turn, Mapping) and turn.get("tool_calls") else _content(turn)


def _prompt(prompt: Any) -> str:
    return _content(_last(prompt, "user"))


def _last(chat: Any, role: str) -> Any:
    if not isinstance(chat, list | tuple):
        return chat
    turns = [m for m in chat if not isinstance(m, Mapping) or m.get("role", role) == role]
    return turns[-1] if turns else None


def _content(message: Any) -> str:
    content = message.get("content") if isinstance(message, Mapping) else message
    return "".join(map(_text, content if isinstance(content, list | tuple) else [content]))


def _text(part: Any) -> str:
    text = part.get("text") if isinstance(part, Mapping) else part
    if isinstance(text, bytes):
        return text.decode(errors="replace")
    return text if isinstance(text, str) else ""


def _printed(output: str, key: Any, prompt: str) -> float:
    """A program that prints several candidates has not answered."""
    for mark in MARKS:
        prompt = prompt.replace(mark, "")  # The thoughts that it opened are not the program's.
    judgement = grade(output, key, prompt)
    return float(judgement.verdict == "correct" and not judgement.rivals)


def _is_readable(key: Any) -> bool:
    """Only a key has its row skipped, so no reply escapes a zero by breaking the judge."""
    judgement = grade("0", key)
    if judgement.verdict == "unjudgeable":
        _warn_once(judgement.reason[:500])
    return judgement.verdict != "unjudgeable"


@lru_cache(maxsize=1024)
def _warn_once(reason: str) -> None:
    # A log line, since a warning raises where warnings are errors.
    logging.getLogger(__name__).warning(
        "An answer cannot be judged, and gives no reward. %s", reason
    )
