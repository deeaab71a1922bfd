"""The two ways through the network: writing responses, and scoring given ones.

Samples of one problem are mostly alike. So both read each distinct prompt once, and responses share
their work for as long as they agree.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutput

from rl_codet5.policy.form import Tokens
from rl_codet5.policy.policy import Policy

Pair = tuple[Tokens, Tokens]

# A call to the network has a fixed cost, about that of this many tokens on a CPU.
CALL_TOKENS = 35


@dataclass(frozen=True)
class ForwardPass:
    """A response, with the network's view of each of its tokens."""

    tokens: Tokens
    logprobs: Tensor
    states: Tensor
    """The last hidden state before each token, which the value head reads."""


@torch.no_grad()
def write(
    policy: Policy,
    queries: Sequence[Tokens],
    max_tokens: int,
    seeds: Sequence[int] | None = None,
    temperature: float = 1.0,
) -> list[ForwardPass]:
    """Continue each query: greedily, or by pure sampling with a seed of its own."""
    device = policy.network.device
    if seeds is not None:
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        draws = torch.stack([torch.rand(max_tokens, generator=g) for g in generators]).to(device)
    written: list[Tokens] = [() for _ in queries]
    logprobs = torch.zeros(len(queries), max_tokens, device=device)
    states: list[list[Tensor]] = [[] for _ in queries]

    # A branch is a row of the network's batch. `owners` has the branch of each unfinished response.
    branches = Branches(policy, queries, use_cache=True)
    owners, inputs = dict(enumerate(branches.of_queries)), branches.first
    for position in range(max_tokens):
        logits, hidden = branches.extend(inputs)
        distribution = logits[:, 0].div_(temperature).log_softmax(-1)
        rows, own = list(owners), list(owners.values())
        if seeds is None:
            chosen = distribution.argmax(-1)[own]
        else:
            below = distribution.exp().cumsum(-1)
            for_each = torch.searchsorted(below, draws[rows, position] * below[:, -1:])
            chosen = for_each[own, range(len(rows))]
        logprobs[rows, position] = distribution[own, chosen]

        forks: dict[tuple[int, int], list[int]] = {}
        for row, branch, token in zip(rows, own, chosen.tolist(), strict=True):
            written[row] += (token,)
            states[row].append(hidden[branch, 0])
            forks.setdefault((branch, token), []).append(row)
        forks = {
            k: forks[k] for k in sorted(forks) if not policy.form.has_ended(written[forks[k][0]])
        }
        if not forks:
            break
        owners = {row: branch for branch, same in enumerate(forks.values()) for row in same}
        branches.keep([parent for parent, _ in forks])
        inputs = torch.tensor([[token] for _, token in forks], device=device)
    return [
        ForwardPass(tokens, logprobs[row, : len(tokens)], torch.stack(states[row]))
        for row, tokens in enumerate(written)
    ]


def score(policy: Policy, pairs: Sequence[Pair], temperature: float = 1.0) -> list[ForwardPass]:
    """The trace of each response after its query, with gradients unless they are off."""
    traces = {}
    for chunk in _chunks(pairs):
        queries, responses = zip(*chunk, strict=True)
        branches = Branches(policy, queries, use_cache=not policy.seq2seq)
        branches.keep(branches.of_queries)
        targets, _ = pad(responses, policy.network.device)
        first = branches.first[branches.of_queries]
        logits, states = branches.extend(torch.cat([first, targets[:, :-1]], 1))
        logits = logits if temperature == 1 else logits / temperature
        losses = cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
        for pair, loss, state in zip(chunk, losses.view_as(targets), states, strict=True):
            length = len(pair[1])
            traces[pair] = ForwardPass(pair[1], -loss[:length], state[:length])
    return [traces[pair] for pair in pairs]


class Branches:
    """A batch that the network has begun to read. It starts with a row for each distinct query."""

    def __init__(self, policy: Policy, queries: Sequence[Tokens], use_cache: bool) -> None:
        self.network, self.seq2seq, self.use_cache = policy.network, policy.seq2seq, use_cache
        rows = {query: row for row, query in enumerate(dict.fromkeys(queries))}
        self.of_queries = [rows[query] for query in queries]
        self.cache: Any = None
        ids, mask = pad(list(rows), self.network.device, "right" if self.seq2seq else "left")
        if self.seq2seq:
            self.mask, encoder = mask, self.network.get_encoder()
            self.encoded = encoder(input_ids=ids, attention_mask=mask).last_hidden_state
            # The input after which the network gives the response's first token.
            self.first = torch.full_like(ids[:, :1], self.network.config.decoder_start_token_id)
        else:
            self.mask, self.first = mask[:, :-1], ids[:, -1:]
            if ids.shape[1] > 1:
                self._continue(ids[:, :-1], logits=1)

    def keep(self, rows: Sequence[int]) -> None:
        """Go on with these rows. One that is named twice becomes two."""
        if list(rows) == list(range(len(self.mask))):
            return
        index = torch.tensor(rows, device=self.mask.device)
        self.mask = self.mask[index]
        if self.seq2seq:
            self.encoded = self.encoded.index_select(0, index)
        if self.cache is not None:
            self.cache.reorder_cache(index)

    def extend(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the hidden states after each of these further tokens."""
        if not self.seq2seq:
            self.mask = torch.cat([self.mask, torch.ones_like(inputs)], 1)
            output = self._continue(inputs, logits=inputs.shape[1])
            return output.logits, output.hidden_states[-1]
        output = self._call(
            encoder_outputs=BaseModelOutput(last_hidden_state=self.encoded),
            decoder_input_ids=inputs,
        )
        return output.logits, output.decoder_hidden_states[-1]

    def _continue(self, inputs: Tensor, logits: int) -> Any:
        positions = (self.mask.cumsum(1) - 1).clamp(min=0)[:, -inputs.shape[1] :]
        return self._call(input_ids=inputs, position_ids=positions, logits_to_keep=logits)

    def _call(self, **inputs: Any) -> Any:
        output = self.network(
            attention_mask=self.mask,
            cache=self.cache,
            use_cache=self.use_cache,
            output_hidden_states=True,
            **inputs,
        )
        self.cache = output.cache
        return output


def pad(rows: Sequence[Tokens], device: Any, side: str = "right") -> tuple[Tensor, Tensor]:
    """The rows as one tensor, and its mask. Any id will do as padding, since it is masked."""
    ids = [torch.tensor(row, device=device) for row in rows]
    return (
        pad_sequence(ids, batch_first=True, padding_side=side),
        pad_sequence([torch.ones_like(row) for row in ids], batch_first=True, padding_side=side),
    )


def _chunks(pairs: Sequence[Pair]) -> Iterator[list[Pair]]:
    """The distinct pairs, split between queries wherever padding would cost more than a call."""
    chunk: list[Pair] = []
    by_query = sorted(set(pairs), key=lambda pair: (len(pair[0]), pair))
    for _, found in groupby(by_query, key=lambda pair: pair[0]):
        more = list(found)
        if chunk and _padding(chunk + more) - _padding(more) > 2 * CALL_TOKENS:
            yield chunk
            chunk = []
        chunk += more
    yield chunk


def _padding(chunk: Sequence[Pair]) -> int:
    sides = ({query for query, _ in chunk}, [response for _, response in chunk])
    return sum(max(map(len, side)) * len(side) - sum(map(len, side)) for side in sides)
