"""A policy as a Model, for validation and for the pipeline to score."""

import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reams.methods.prompts import Prompts
from reams.models.model import Completion, Request
from reams.models.prompting import stop_at
from reams.models.spec import ModelSpec
from rl_codet5.config import TrainingSettings
from rl_codet5.policy.forward import write
from rl_codet5.policy.policy import Policy, load_policy

# Of distinct questions, and of responses to them.
BATCH, MOST_RESPONSES = 64, 256
# T5's context. It has no hard limit, but memory grows with the square of a prompt's length.
CONTEXT_TOKENS = 512


def write_all(
    policy: Policy,
    questions: Sequence[str],
    max_tokens: int,
    seeds: Sequence[int] | None = None,
    temperature: float = 1.0,
) -> Iterator[tuple[int, Completion]]:
    """Each question's index with the program written for it, in batches of like length."""
    form = policy.form
    asked = {question: form.ask(question) for question in set(questions)}
    queries = [tuple(asked[question].ids) for question in questions]
    context = CONTEXT_TOKENS
    if not policy.seq2seq:
        context = getattr(policy.network.config, "max_position_embeddings", context) - max_tokens
    fitting = []
    for index, query in enumerate(queries):
        if len(query) <= context:
            fitting.append(index)
        else:
            yield index, Completion(asked[questions[index]].text, "", len(query), 0, "context", 0)
    fitting.sort(key=lambda index: (len(queries[index]), queries[index]))

    size = min(BATCH * len(questions) // max(len(asked), 1), MOST_RESPONSES) or 1
    for first in range(0, len(fitting), size):
        rows = fitting[first : first + size]
        start = time.perf_counter()
        row_seeds = None if seeds is None else [seeds[row] for row in rows]
        traces = write(policy, [queries[row] for row in rows], max_tokens, row_seeds, temperature)
        seconds = (time.perf_counter() - start) / len(rows)
        for row, trace in zip(rows, traces, strict=True):
            yield (
                row,
                Completion(
                    asked[questions[row]].text,
                    form.program(questions[row], trace.tokens),
                    len(queries[row]),
                    len(trace.tokens),
                    "stop" if form.has_ended(trace.tokens) else "length",
                    seconds,
                ),
            )


@dataclass
class PolicyModel:
    """Takes a prompt's request as the question, and asks it as the policy was trained to be."""

    name: str
    identity: str
    spec: ModelSpec
    base: Path
    adapter: Path | None
    config: TrainingSettings
    prompts: Prompts
    chat: bool = False
    _policy: Policy | None = None

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Completion]]:
        def decoding(index: int) -> tuple[int, float]:
            request = requests[index]
            return min(request.max_tokens, self.config.program_tokens), request.temperature

        for (tokens, temperature), group in itertools.groupby(
            sorted(range(len(requests)), key=decoding), decoding
        ):
            policy = self._policy = self._policy or load_policy(
                self.spec, self.base, self.config, self.adapter, prompts=self.prompts
            )
            indices = list(group)
            questions = [requests[index].prompt.request for index in indices]
            seeds = [requests[index].seed for index in indices] if temperature else None
            for row, reply in write_all(policy, questions, tokens, seeds, temperature or 1.0):
                end = stop_at(reply.text, requests[indices[row]].stop, 0)
                yield indices[row], replace(reply, text=reply.text[:end])

    def close(self) -> None:
        self._policy = None
