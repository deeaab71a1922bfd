"""Keeps what a thinking model thinks apart from what it answers."""

import re

# Most models use the first pair, and Mistral's the second.
MARKS = {
    "<think>": "</think>",
    "[THINK]": "[/THINK]",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}

_CLOSING = re.compile("|".join(map(re.escape, MARKS.values())))
_OPENING = re.compile("|".join(map(re.escape, MARKS)))
# A trainer may not show the template that opened the thoughts. They are then known by their manner.
_MUSING = re.compile(r"\A\s*(?:Okay|Alright), (?:so|let)|\b(?:Wait|Hmm), ")
_FINISHED = re.compile(
    r"(?:(?:[.!]|\\\]|\$\$|```|</answer>|\|>)[*$\"]*|(?:\\boxed|####|Answer).*)$"
)


def opens_thoughts(prompt: str) -> bool:
    """Whether a chat template has already begun the model's thoughts for it."""
    return prompt.rstrip().endswith(tuple(MARKS))


def after_thoughts(reply: str, prompt: str = "") -> str:
    """What follows the last thoughts. It is empty if the reply stops inside them."""
    *thoughts, rest = _CLOSING.split(reply)
    if _OPENING.search(rest):
        return ""
    if thoughts:
        return rest
    last_line = rest.rstrip().rpartition("\n")[2][-1000:]
    is_cut_off = _MUSING.search(rest) and not _FINISHED.search(last_line)
    return "" if is_cut_off or opens_thoughts(prompt) else rest


def split_thoughts(text: str, opened: bool = False) -> tuple[str, str]:
    """The thoughts and the answer. Thoughts that were never closed leave no answer.

    `opened` says that the text starts inside the thoughts.
    """
    mark = next((mark for mark in MARKS if text.lstrip().startswith(mark)), "")
    inner = text.lstrip().removeprefix(mark)
    if closing := _CLOSING.search(inner):
        return inner[: closing.start()].strip(), inner[closing.end() :].lstrip()
    return (inner.strip(), "") if mark or opened else ("", text)
