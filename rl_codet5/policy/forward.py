"""The two ways through the network: writing responses, and scoring given ones.

Both read each distinct prompt once, and spend next to nothing on padding or finished rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutput

from rl_codet5.policy.policy import Policy, Tokens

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
    network, device = policy.network, policy.network.device
    if seeds is not None:
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        draws = torch.stack([torch.rand(max_tokens, generator=g) for g in generators]).to(device)
    tokens = torch.zeros(len(queries), max_tokens, dtype=torch.long, device=device)
    logprobs = torch.zeros(len(queries), max_tokens, device=device)
    states: list[list[Tensor]] = [[] for _ in queries]
    rows = torch.arange(len(queries), device=device)

    context, mask, last = _read(policy, queries)
    cache = None
    for position in range(max_tokens):
        logits, state, cache = _next(policy, context, mask, last, 1, cache, use_cache=True)
        distribution = logits[:, 0].div_(temperature).log_softmax(-1)
        if seeds is None:
            chosen = distribution.argmax(-1, keepdim=True)
        else:
            below = distribution.exp().cumsum(-1)
            chosen = torch.searchsorted(below, draws[rows, position, None] * below[:, -1:])
        tokens[rows, position] = chosen[:, 0]
        logprobs[rows, position] = distribution.gather(1, chosen)[:, 0]
        for row, vector in zip(rows.tolist(), state[:, 0].clone(), strict=True):
            states[row].append(vector)

        going = (chosen[:, 0] != policy.tokenizer.eos_token_id).nonzero()[:, 0]
        if not len(going):
            break
        if len(going) < len(rows):
            rows, mask, chosen = rows[going], mask[going], chosen[going]
            context = None if context is None else context[going]
            cache.batch_select_indices(going)
        last = chosen
        if not network.config.is_encoder_decoder:
            mask = torch.cat([mask, torch.ones_like(last)], 1)
    return [
        ForwardPass(tuple(tokens[row, : len(s)].tolist()), logprobs[row, : len(s)], torch.stack(s))
        for row, s in enumerate(states)
    ]


def score(policy: Policy, pairs: Sequence[Pair]) -> list[ForwardPass]:
    """The trace of each response after its query, with gradients unless they are off."""
    traces = {}
    for chunk in _chunks(pairs):
        queries, responses = zip(*chunk, strict=True)
        context, mask, first = _read(policy, queries)
        targets, present = pad(responses, policy.network.device)
        if not policy.seq2seq:
            mask = torch.cat([mask, present[:, :-1]], 1)
        inputs = torch.cat([first, targets[:, :-1]], 1)
        logits, states, _ = _next(policy, context, mask, inputs, targets.shape[1])
        losses = cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
        for pair, loss, state in zip(chunk, losses.view_as(targets), states, strict=True):
            length = len(pair[1])
            traces[pair] = ForwardPass(pair[1], -loss[:length], state[:length])
    return [traces[pair] for pair in pairs]


def pad(rows: Sequence[Tokens], device: Any, side: str = "right") -> tuple[Tensor, Tensor]:
    """The rows as one tensor, and its mask. Any id will do as padding, since it is masked."""
    ids = [torch.tensor(row, device=device) for row in rows]
    return (
        pad_sequence(ids, batch_first=True, padding_side=side),
        pad_sequence([torch.ones_like(row) for row in ids], batch_first=True, padding_side=side),
    )


def _chunks(pairs: Sequence[Pair]) -> Iterator[list[Pair]]:
    """The distinct pairs by length, split wherever padding would cost more than another call."""
    chunk: list[Pair] = []
    for pair in sorted(set(pairs), key=lambda pair: (len(pair[0]) + len(pair[1]), pair)):
        if chunk and _padding([*chunk, pair]) > 2 * CALL_TOKENS:
            yield chunk
            chunk = []
        chunk.append(pair)
    yield chunk


def _padding(chunk: Sequence[Pair]) -> int:
    lengths = [[len(tokens) for tokens in side] for side in zip(*chunk, strict=True)]
    return sum(max(side) * len(side) - sum(side) for side in lengths)


def _read(policy: Policy, queries: Sequence[Tokens]) -> tuple[Tensor | None, Tensor, Tensor]:
    """The encoder's output if there is one, the queries' mask, and the decoder's first input."""
    network = policy.network
    if not policy.seq2seq:
        ids, mask = pad(queries, network.device, "left")
        return None, mask, ids
    distinct = list(dict.fromkeys(queries))
    ids, mask = pad(distinct, network.device)
    context = network.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
    rows = torch.tensor([distinct.index(query) for query in queries], device=network.device)
    start = torch.full_like(rows[:, None], network.config.decoder_start_token_id)
    return context.index_select(0, rows), mask[rows], start


def _next(
    policy: Policy,
    context: Tensor | None,
    mask: Tensor,
    inputs: Tensor,
    count: int,
    cache: Any = None,
    use_cache: bool = False,
) -> tuple[Tensor, Tensor, Any]:
    """Logits and hidden states after each of the last `count` inputs, and the cache."""
    shared = {"cache": cache, "use_cache": use_cache, "output_hidden_states": True}
    if context is not None:
        output = policy.network(
            encoder_outputs=BaseModelOutput(last_hidden_state=context),
            attention_mask=mask,
            decoder_input_ids=inputs,
            **shared,
        )
        return output.logits, output.decoder_hidden_states[-1], output.cache
    positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -inputs.shape[1] :]
    output = policy.network(
        input_ids=inputs,
        attention_mask=mask,
        position_ids=positions,
        logits_to_keep=count,
        **shared,
    )
    return output.logits, output.hidden_states[-1][:, -count:], output.cache
