"""What methods ask, and what a server answers. The releases ran this too, as they were frozen."""

import json
import zlib

from reams import Completion, Problem, Tools
from reams.sandbox.execution import Execution

PROBLEMS = [
    Problem("solved", "What is 1 + 1?", "c"),
    Problem("wrong", "What is \\frac{1}{2} of {question}?", "c"),
    Problem("crashes", "Sketch y = x.", "c"),
    Problem("silent", "Find the silent number.", "c"),
]
METHODS = (
    *("zero-shot", "reams", "codex-few-shot", "resample", "resample-tokens", "reasoner-codes"),
    *("shuffled-reasoning", "reams-blind", "direct", "chain-of-thought", "formalize"),
)


class Listener:
    """A scripted model, and a scripted sandbox for what it writes."""

    name = identity = "scripted"

    def __init__(self, chat):
        self.chat, self.asked = chat, []

    def complete(self, requests):
        for index, request in enumerate(requests):
            prompt = request.prompt
            self.asked.append(
                {
                    "prompt": [prompt.system, prompt.examples, prompt.request, prompt.prefill],
                    "decoding": [request.max_tokens, request.temperature, request.seed],
                    "stop": request.stop,
                }
            )
            about = next((p.id for p in PROBLEMS if p.question in prompt.request), "nothing")
            text = f"{prompt.prefill}{about}({zlib.crc32(prompt.request.encode()) % 100})"
            yield index, Completion(prompt.request, text, 1, 1, "stop", 0.0, len(prompt.examples))

    def run(self, programs):
        return [self._execution(program) for program in programs]

    def _execution(self, program):
        if "crashes(" in program:
            return Execution("error", "", "NameError: name 'crashes' is not defined\n", 0.0)
        return Execution("ok", "" if "silent(" in program else f"{len(program)}\n", "", 0.0)


def requests_of(method, chat, settings):
    listener = Listener(chat)
    tools = Tools(
        model=lambda role: listener,
        sandbox=listener,
        same_answer=lambda a, b: a.output == b.output,
        is_correct=lambda attempt: attempt.problem.id == "solved",
        embed=lambda texts: [[1.0]] * len(texts),
        settings=settings,
    )
    list(method.run(PROBLEMS, tools))
    return listener.asked


def served_reply(fields):
    """A scripted server's reply to a chat request. It depends on the words and the seed alone."""
    asked = json.dumps([fields["messages"], fields.get("temperature") and fields.get("seed")])
    text = f"```python\nprint({zlib.crc32(asked.encode()) % 4} + 2)\n```"
    return {
        "model": fields["model"],
        "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": len(asked) // 3, "completion_tokens": 9},
    }
