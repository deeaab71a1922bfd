"""A float32 decoding loop for Llama-shaped models on the CPU. It writes what `generate` writes.

Each step feeds one flat list of tokens through the network, so nothing is ever padded: the next
token of every reply in progress, and a piece of one new prompt. A reply that ends gives its place
to the next prompt, which copies the keys and values of the start that it shares with the last.
When few replies are left, each also feeds a guess at its next tokens, and keeps those that the
model would have chosen anyway.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, rms_norm, scaled_dot_product_attention, silu

from reams.models.reply import Reply

# Prompt tokens in one step: plenty to keep the arithmetic busy, few enough to stay in the caches.
PROMPT_CHUNK = 256
# A step with fewer tokens than this mostly waits for the weights, so guesses are nearly free.
GUESS_UP_TO = 12
# A guess continues an earlier stretch that matches the last tokens: at most this many of them.
LONGEST_MATCH = 8

Linear = Callable[[Tensor], Tensor]


def covers(config: dict[str, Any]) -> bool:
    """Whether a model with this config.json computes just what this file computes."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return (
        config.get("model_type") in ("llama", "qwen2")
        and config.get("hidden_act", "silu") == "silu"
        and not config.get("use_sliding_window")
        and not config.get("quantization_config")
        # The other kinds change with the length of the batch's longest row.
        and rope.get("rope_type", rope.get("type", "default")) in ("default", "linear", "llama3")
    )


def fuse(*modules: Any) -> Linear:
    """One matrix product that gives the outputs of several linear layers, side by side."""
    weight = torch.cat([module.weight.detach() for module in modules])
    biases = [module.bias.detach().float() for module in modules if module.bias is not None]
    bias = torch.cat(biases) if biases else None
    if weight.dtype in (torch.bfloat16, torch.float16) and (packed := _packed(weight, bias)):
        return packed
    weight = weight.float()
    return lambda x: linear(x, weight, bias)


def _packed(weight: Tensor, bias: Tensor | None) -> Linear | None:
    """FBGEMM's product, which reads 16-bit weights but multiplies and adds in float32.

    This is no quantisation. The checkpoint has only 16 bits a weight, and once scaled by a power
    of two, bfloat16 fits in float16 exactly, down to 2**-31 of the largest weight.
    """
    scale = 2.0 ** max(0, 15 - math.frexp(float(weight.abs().max()))[1])
    try:
        packed = torch.ops.quantized.linear_prepack_fp16(weight.float().mul_(scale), bias)
        product = torch.ops.quantized.linear_dynamic_fp16.default
        product(torch.zeros(1, weight.shape[1]), packed)
    except (AttributeError, RuntimeError):
        # These operations are private to torch, and not built for every processor.
        return None
    return lambda x: product(x / scale, packed)


class Layer:
    def __init__(self, source: Any) -> None:
        attention, mlp = source.self_attn, source.mlp
        self.attention_norm = source.input_layernorm.weight.detach().float()
        self.query_key_value = fuse(attention.q_proj, attention.k_proj, attention.v_proj)
        self.output = fuse(attention.o_proj)
        self.mlp_norm = source.post_attention_layernorm.weight.detach().float()
        self.gate_up = fuse(mlp.gate_proj, mlp.up_proj)
        self.down = fuse(mlp.down_proj)
        # Free the originals now, or the weights would be in memory twice.
        del source.self_attn, source.mlp


@dataclass(eq=False)
class Row:
    reply: Reply
    ids: list[int]
    """The prompt's tokens, then the reply's."""
    cache: Tensor
    """Keys and values: (layer, key or value, head, position, width)."""
    cached: int = 0
    feed: list[int] = field(default_factory=list)
    """This step's tokens, from position `cached` on."""

    @property
    def scored(self) -> int:
        """How many of the last tokens fed need logits: none in mid-prompt, more with a guess."""
        return max(0, self.cached + len(self.feed) - len(self.ids) + 1)


class FastLoop:
    def __init__(self, network: Any, batch: int, cache_tokens: int) -> None:
        """Take the network apart. It cannot be used afterwards."""
        self.batch = batch
        self.cache_tokens = cache_tokens
        config, model = network.config, network.model
        self.heads = config.num_attention_heads
        self.shared_heads = config.num_key_value_heads
        self.width = model.layers[0].self_attn.head_dim
        self.epsilon = config.rms_norm_eps
        self.rotary = model.rotary_emb
        self.embedding = model.embed_tokens.weight.detach().clone()
        self.norm = model.norm.weight.detach().to(torch.float32, copy=True)
        self.head = fuse(network.lm_head)
        with ThreadPoolExecutor(min(4, torch.get_num_threads())) as pool:
            self.layers = list(pool.map(Layer, model.layers))

    def write(self, replies: Sequence[Reply]) -> Iterator[Reply]:
        """Yield each reply as it ends."""
        # In this order, each prompt follows the one with which it shares the longest start.
        waiting = deque(sorted(replies, key=lambda reply: reply.prompt.ids))
        rows: list[Row] = []
        newest = None
        while waiting or rows:
            started = time.perf_counter()
            if waiting and self._has_room(rows, waiting[0]):
                newest = self._admit(waiting.popleft(), newest)
                rows.append(newest)
            self._step(rows)
            seconds = (time.perf_counter() - started) / sum(len(row.feed) for row in rows)
            for row in rows:
                row.reply.seconds += seconds * len(row.feed)
            yield from (row.reply for row in rows if row.reply.finish)
            rows = [row for row in rows if not row.reply.finish]

    def _has_room(self, rows: list[Row], reply: Reply) -> bool:
        needed = sum(_capacity(r) for r in (reply, *(row.reply for row in rows)))
        return not rows or (
            bool(rows[-1].reply.tokens) and len(rows) < self.batch and needed <= self.cache_tokens
        )

    @torch.inference_mode()
    def _admit(self, reply: Reply, previous: Row | None) -> Row:
        shape = (len(self.layers), 2, self.shared_heads, _capacity(reply), self.width)
        row = Row(reply, list(reply.prompt.ids), torch.empty(shape))
        if previous:
            # The last token is always fed, for its logits.
            row.cached = _common_start(row.ids[:-1], previous.reply.prompt.ids)
            row.cache[..., : row.cached, :] = previous.cache[..., : row.cached, :]
        return row

    @torch.inference_mode()
    def _step(self, rows: list[Row]) -> None:
        for row in rows:
            row.feed = row.ids[row.cached : row.cached + PROMPT_CHUNK]
        spare = GUESS_UP_TO - sum(len(row.feed) for row in rows)
        for place, row in enumerate(rows):
            left = row.reply.limit - len(row.reply.tokens) - 1
            guessed = guess(row.ids, min(left, math.ceil(spare / (len(rows) - place))))
            row.feed += guessed
            spare -= len(guessed)

        counts = [row.scored for row in rows]
        for row, logits in zip(rows, self._forward(rows).split(counts), strict=True):  # type: ignore[no-untyped-call]
            fed = row.cached + len(row.feed)
            guessed = row.feed[len(row.ids) - row.cached :]
            for scores, expected in zip(logits, [*guessed, None], strict=False):
                token = row.reply.choose(scores)
                row.reply.add(token)
                row.ids.append(token)
                if token != expected or row.reply.finish:
                    break
            # A wrong guess's keys and values are overwritten in the next step.
            row.cached = min(fed, len(row.ids) - 1)

    def _forward(self, rows: list[Row]) -> Tensor:
        """The logits of every row's scored tokens."""
        x = self.embedding[[token for row in rows for token in row.feed]].float()
        positions = [row.cached + offset for row in rows for offset in range(len(row.feed))]
        cos, sin = (part[0, :, None] for part in self.rotary(x, torch.tensor([positions])))
        ends = list(accumulate(len(row.feed) for row in rows))
        scored = [
            at for row, end in zip(rows, ends, strict=True) for at in range(end - row.scored, end)
        ]

        # Every layer writes to these two, so each row's views of them are made once a step.
        heads = torch.empty(len(x), self.heads + 2 * self.shared_heads, self.width)
        attended = torch.empty(len(x), self.heads, self.width)
        attentions = [
            self._attention(row, heads[end - len(row.feed) : end])
            for row, end in zip(rows, ends, strict=True)
        ]
        turning = heads[:, : self.heads + self.shared_heads]
        for number, layer in enumerate(self.layers):
            heads.view(len(x), -1).copy_(layer.query_key_value(self._norm(x, layer.attention_norm)))
            first, second = turning.chunk(2, -1)
            torch.add(turning * cos, torch.cat((-second, first), -1) * sin, out=turning)
            torch.cat([attend(number) for attend in attentions], out=attended)
            mixed = attended.flatten(1)
            if layer is self.layers[-1]:
                # No later layer reads the other positions.
                if not scored:
                    return x[:0]
                x, mixed = x[scored], mixed[scored]
            x += layer.output(mixed)
            gate, up = layer.gate_up(self._norm(x, layer.mlp_norm)).chunk(2, -1)
            x += layer.down(silu(gate).mul_(up))
        return self.head(self._norm(x, self.norm))

    def _attention(self, row: Row, heads: Tensor) -> Callable[[int], Tensor]:
        """Given a layer's number, store the row's new keys and values there and attend."""
        count, end = len(row.feed), row.cached + len(row.feed)
        new = heads[:, self.heads :].unflatten(1, (2, -1)).permute(1, 2, 0, 3)
        slots = row.cache[..., row.cached : end, :].unbind()
        keys, values = (row.cache[:, part, None, :, :end].unbind() for part in (0, 1))
        if count == 1:
            # The heads that share keys pose as positions of one head, which reads the keys once.
            queries = heads[:, : self.heads].unflatten(1, (self.shared_heads, -1))
            mask = None
        else:
            queries = heads[None, :, : self.heads].transpose(1, 2)
            mask = torch.full((count, end), -math.inf).triu_(row.cached + 1)

        def attend(layer: int) -> Tensor:
            slots[layer].copy_(new)
            mixed = scaled_dot_product_attention(
                queries, keys[layer], values[layer], mask, enable_gqa=count > 1
            )
            return mixed.reshape(1, self.heads, -1) if count == 1 else mixed[0].transpose(0, 1)

        return attend

    def _norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return rms_norm(x, list(weight.shape), weight, self.epsilon)


def guess(ids: list[int], most: int) -> list[int]:
    """What followed the best earlier match of the last tokens: more of it for a longer match."""
    if most <= 0:
        return []
    ending = ids[: -LONGEST_MATCH - 1 : -1]
    length, start = max(
        (
            (_common_start(ids[max(0, after - LONGEST_MATCH) : after][::-1], ending), after)
            for after in range(1, len(ids))
            if ids[after - 1] == ids[-1]
        ),
        default=(0, 0),
    )
    return ids[start : start + (most if length == LONGEST_MATCH else min(most, length))]


def _common_start(a: list[int], b: list[int]) -> int:
    differing = (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differing, min(len(a), len(b)))


def _capacity(reply: Reply) -> int:
    return len(reply.prompt.ids) + reply.limit
