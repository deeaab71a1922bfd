"""The network's view of given responses, with gradients unless they are off.

The samples of a problem are mostly alike. So the common architectures read a batch as one row with
a token for each distinct prefix, in which a mask lets each token see just its own past.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from reams.models.local.fast_loop import common_start
from rl_codet5.policy.branches import Branches, first_input
from rl_codet5.policy.form import Query, Tokens
from rl_codet5.policy.policy import Policy

Turn = tuple[Query, Tokens]
# The logits and the last hidden states of some tokens, and which of them precede each turn's own.
Read = tuple[Tensor, Tensor, list[list[int]]]

# In these, tokens meet only in attention, which takes any mask.
PACKED = ("t5", "llama", "qwen2", "qwen3", "smollm3")
# Added to a logit, it leaves no chance. Minus infinity would make the entropy undefined.
NEVER = -1e4


@dataclass(frozen=True)
class Trace:
    """A rollout as the network saw it. Each tensor has a row for each token that it wrote."""

    turns: tuple[Turn, ...]
    logprobs: Tensor
    entropy: Tensor
    states: Tensor
    """The last hidden state before the token, which the value head reads."""

    @property
    def prompt_tokens(self) -> int:
        return sum(len(query.ids) + len(query.healing) for query, _ in self.turns)

    @property
    def tokens(self) -> int:
        """Those that were taken back are the prompt's."""
        return sum(max(len(response) - len(query.healing), 1) for query, response in self.turns)


def score(
    policy: Policy,
    rollouts: Sequence[tuple[Turn, ...]],
    temperature: float = 1.0,
    entropy: bool = False,
) -> Iterator[dict[int, Trace]]:
    """The traces of each pass through the network, by index. Unless asked for, the entropy is 0.

    A caller that takes each pass's gradient before the next needs the memory of only one.
    """
    for indices in _passes(policy, rollouts):
        turns = [turn for index in indices for turn in rollouts[index]]
        logits, states, places = (_packed if _packs(policy) else _padded)(policy.network, turns)
        only = {
            own[at]: query.choices(response[:at])
            for (query, response), own in zip(turns, places, strict=True)
            for at in range(min(len(query.healing), len(response)))
        }
        logprobs = distribution(logits, only, temperature)
        entropies = (
            -(logprobs.exp() * logprobs).sum(1) if entropy else logits.new_zeros(len(logits))
        )
        rows = [row for own in places for row in own]
        chosen = logprobs[rows, [token for _, response in turns for token in response]]
        sizes = [sum(len(response) for _, response in rollouts[index]) for index in indices]
        parts = (each.split_with_sizes(sizes) for each in (chosen, entropies[rows], states[rows]))
        del logits, logprobs
        yield {i: Trace(rollouts[i], *own) for i, *own in zip(indices, *parts, strict=True)}


def distribution(logits: Tensor, only: dict[int, Tokens], temperature: float) -> Tensor:
    """Log-probabilities, where some rows may have `only` a few tokens to choose from."""
    for row, choices in only.items():
        if choices:
            penalty = logits.new_full(logits.shape[1:], NEVER)
            penalty[list(choices)] = 0
            logits.data[row] += penalty  # A constant needs no gradient.
    if logits.requires_grad or not logits.is_cpu:
        return (logits if temperature == 1 else logits / temperature).log_softmax(1)
    # New memory for a table this large costs more than the arithmetic.
    return torch.log_softmax(logits.div_(temperature), 1, out=logits)


def _packs(policy: Policy) -> bool:
    config = policy.network.config
    return config.model_type in PACKED and not getattr(config, "use_sliding_window", False)


def _passes(policy: Policy, rollouts: Sequence[tuple[Turn, ...]]) -> Iterator[list[int]]:
    """Rollouts that are alike go together, with about `pass_tokens` to be read at once."""
    indices: list[int] = []
    size, last = 0, Tokens()
    for index in sorted(range(len(rollouts)), key=rollouts.__getitem__):
        texts = [query.ids + response for query, response in rollouts[index]]
        shared = common_start(last, texts[0]) if _packs(policy) else 0
        if indices and size + sum(map(len, texts)) - shared > policy.pass_tokens:
            yield indices
            indices, size, shared = [], 0, 0
        indices.append(index)
        size, last = size + sum(map(len, texts)) - shared, texts[0]
    yield from filter(None, [indices])


def _padded(network: Any, turns: Sequence[Turn]) -> Read:
    queries = list(dict.fromkeys(query.ids for query, _ in turns))
    branches = Branches(network, queries)
    branches.keep([queries.index(query.ids) for query, _ in turns])
    logits, states = branches.extend([(first_input(network, q.ids), *r[:-1]) for q, r in turns])
    width = logits.shape[1]
    places = [[row * width + at for at in range(len(r))] for row, (_, r) in enumerate(turns)]
    return logits.flatten(0, 1), states.flatten(0, 1), places


def _packed(network: Any, turns: Sequence[Turn]) -> Read:
    options = {"use_cache": False, "output_hidden_states": True}
    if not network.config.is_encoder_decoder:
        tree = _Tree([(0, query.ids + response[:-1]) for query, response in turns], network.device)
        paths = [path[-len(turn[1]) :] for path, turn in zip(tree.paths, turns, strict=True)]
        rows = {node: row for row, node in enumerate({node for path in paths for node in path})}
        kept = torch.tensor(list(rows), device=network.device)
        inputs = {"position_ids": tree.positions[None], "attention_mask": tree.mask}
        output = network(input_ids=tree.ids, logits_to_keep=kept, **inputs, **options)
        places = [[rows[node] for node in path] for path in paths]
        return output.logits[0], output.hidden_states[-1][0, kept], places

    queries = list(dict.fromkeys(query.ids for query, _ in turns))
    asked = _Tree(list(enumerate(queries)), network.device)
    starts = [(queries.index(q.ids), (first_input(network, q.ids), *r[:-1])) for q, r in turns]
    tree = _Tree(starts, network.device)
    among = _mask(asked.roots[:, None] == asked.roots)
    encoded = network.get_encoder()(input_ids=asked.ids, attention_mask=among).last_hidden_state
    # T5 takes no positions. It adds a bias by the places in the row, which the mask puts right.
    length, attention = len(tree.positions), network.get_decoder().block[0].layer[0].SelfAttention
    bias = attention.compute_bias(length, length)
    output = network(
        encoder_outputs=BaseModelOutput(last_hidden_state=encoded),
        attention_mask=_mask(tree.roots[:, None] == asked.roots),
        decoder_input_ids=tree.ids,
        decoder_attention_mask=tree.mask + bias[:, :, tree.positions][..., tree.positions] - bias,
        **options,
    )
    return output.logits[0], output.decoder_hidden_states[-1][0], tree.paths


class _Tree:
    """Texts as one row. Those with the same root share their tokens for as long as they agree."""

    def __init__(self, texts: Sequence[tuple[int, Tokens]], device: Any) -> None:
        nodes: dict[tuple[int, int, int, int], int] = {}
        self.paths: list[list[int]] = []
        for root, text in texts:
            path = [-1]
            for position, token in enumerate(text):
                path.append(nodes.setdefault((root, position, token, path[-1]), len(nodes)))
            self.paths.append(path[1:])
        self.roots, self.positions, tokens, _ = torch.tensor(list(nodes), device=device).unbind(1)
        together = torch.zeros(len(nodes), len(nodes), dtype=torch.bool)
        for own in map(torch.tensor, self.paths):
            together[own[:, None], own] = True
        self.ids, self.mask = tokens[None], _mask(together.tril().to(device))


def _mask(visible: Tensor) -> Tensor:
    return torch.where(visible, 0.0, -torch.inf)[None, None]
