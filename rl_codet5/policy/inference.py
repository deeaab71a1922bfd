"""A policy as a Model, for the pipeline to score."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from reams.models.model import Completion, Request
from reams.models.prompting import stop_at
from reams.sandbox.execution import Sandbox
from rl_codet5.policy.policy import Policy
from rl_codet5.policy.writing import MOST_RESPONSES, converse


@dataclass
class PolicyModel:
    """Takes a prompt's request as the question, and asks it as the policy was trained to be."""

    name: str
    identity: str
    load: Callable[[], Policy]
    sandbox: Sandbox
    chat: bool = False
    _policy: Policy | None = None

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Completion]]:
        if not requests:
            return
        policy = self._policy = self._policy or self.load()
        questions = [request.prompt.request for request in requests]
        asked = {question: policy.form.query(question) for question in set(questions)}

        def decoding(index: int) -> tuple[int, float]:
            request = requests[index]
            return min(request.max_tokens, policy.program_tokens), request.temperature

        order = sorted(range(len(requests)), key=lambda i: (decoding(i), len(questions[i])))
        for (tokens, temperature), group in itertools.groupby(order, decoding):
            limited, fitting = replace(policy, program_tokens=tokens), []
            for index in group:
                if limited.fits(query := asked[questions[index]]):
                    fitting.append(index)
                else:
                    yield index, Completion(query.text, "", len(query.ids), 0, "context", 0)
            # A batch at a time, so that a run that is stopped has its replies in the cache.
            for first in range(0, len(fitting), MOST_RESPONSES):
                rows, start = fitting[first : first + MOST_RESPONSES], time.perf_counter()
                seeds = [requests[row].seed for row in rows] if temperature else None
                own = [questions[row] for row in rows]
                episodes = converse(limited, own, self.sandbox, seeds, temperature or 1.0)
                seconds = (time.perf_counter() - start) / len(rows)
                for row, each in zip(rows, episodes, strict=True):
                    text = each.program[: stop_at(each.program, requests[row].stop, 0)]
                    prompt, counts = each.trace.turns[-1][0].text, each.trace
                    reply = Completion(
                        prompt, text, counts.prompt_tokens, counts.tokens, "stop", seconds
                    )
                    yield row, replace(reply, finish="length") if each.cut_off else reply

    def close(self) -> None:
        self._policy = None
