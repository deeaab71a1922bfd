"""Keeps what a thinking model thinks apart from what it answers."""

import re

# Most models use the first pair, and Mistral's the second.
MARKS = {"<think>": "</think>", "[THINK]": "[/THINK]"}

_CLOSING = re.compile("|".join(map(re.escape, MARKS.values())))


def opens_thoughts(prompt: str) -> bool:
    """Whether a chat template has already begun the model's thoughts for it."""
    return prompt.rstrip().endswith(tuple(MARKS))


def split_thoughts(text: str, opened: bool = False) -> tuple[str, str]:
    """The thoughts and the answer. Thoughts that were never closed leave no answer.

    `opened` says that the text starts inside the thoughts.
    """
    mark = next((mark for mark in MARKS if text.lstrip().startswith(mark)), "")
    inner = text.lstrip().removeprefix(mark)
    if closing := _CLOSING.search(inner):
        return inner[: closing.start()].strip(), inner[closing.end() :].lstrip()
    return (inner.strip(), "") if mark or opened else ("", text)
