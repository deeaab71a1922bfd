"""What a reply concludes: its last turn, without its thoughts or what it ran on to."""

import re

from reams.replies.thoughts import after_thoughts

_FENCED = re.compile(r"^```(?:python|py)\n(?:(?!```).*\n)*```$", re.MULTILINE)
# What ends a tool's result or begins the model's turn, as Qwen, ReTool and ToRA write it.
_TURN = re.compile(
    r"</(?:tool_response|tool_call|interpreter)>(?:\s*assistant$)?|<\|im_start\|>assistant"
    r"|^```output\n(?:(?!```).*\n)*```",
    re.MULTILINE,
)
_UNANSWERED = re.compile(r"<(?:tool_call|tool_response|interpreter)>|^```output$", re.MULTILINE)
_END = re.compile(r"<\|(?:im_end|endoftext|eot_id|return|end_of_solution)\|>")
_ANSWER = re.compile(
    r"\\boxed|<answer>|^#### *[-$\d][^A-Za-z\n]*$|(?i:answer(?: is|\W{0,2}:))", re.M
)
_NEXT_QUESTION = re.compile(r"^(?:Question|Problem|Q|Human|User):", re.MULTILINE)


def conclusion(reply: str, prompt: str = "") -> str:
    """It is empty if the reply stops in its thoughts or in a call of a tool."""
    turn = _TURN.split(after_thoughts(reply.replace("\r\n", "\n"), prompt))[-1]
    if _UNANSWERED.search(turn):
        return ""
    turn = _END.split(turn)[0]
    # A base model answers, and then makes up another question.
    answer = _ANSWER.search(turn)
    another = answer and _NEXT_QUESTION.search(turn, answer.end())
    return turn[: another.start()] if another else turn


def without_programs(text: str) -> str:
    return _FENCED.sub("", text)


def marks_an_answer(text: str) -> bool:
    return _ANSWER.search(text) is not None
