"""A float32 decoding loop for Llama-shaped models on the CPU. It writes what `generate` writes.

Each step feeds one flat list of tokens through the network, so nothing is ever padded: the next
token of every reply in progress, and a piece of one new prompt. A reply that ends gives its place
to the next prompt, which reuses the keys and values of the start that it shares with the last.
When few replies are left, each also feeds a guess at its next tokens, and keeps those that the
model would have chosen anyway.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import accumulate, count
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, linear, rms_norm, scaled_dot_product_attention, silu

from reams.models.reply import Reply

# Prompt tokens in one step: plenty to keep the arithmetic busy, few enough to stay in the caches.
PROMPT_CHUNK = 256
# Keys and values are kept in pages of this many positions, which rows take as they grow.
PAGE = 64
# A step with fewer tokens than this mostly waits for the weights, so guesses are nearly free.
GUESS_UP_TO = 12
# A guess continues an earlier stretch that matches the last tokens: at most this many of them.
LONGEST_MATCH = 8
# FBGEMM reads a band of the weights again for every six tokens. With at most this many outputs to
# a product, that band stays in the processor's cache.
WIDEST_PRODUCT = 3072

Linear = Callable[[Tensor], Tensor]
# From queries (token, head, width) and one layer's keys and values, to what each query reads.
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]


def covers(config: dict[str, Any]) -> bool:
    """Whether a model with this config.json computes just what this file computes."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return (
        config.get("model_type") in ("llama", "qwen2", "smollm3")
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
    pieces = weight.chunk(math.ceil(len(weight) / WIDEST_PRODUCT))
    try:
        pack = torch.ops.quantized.linear_prepack_fp16
        packed = [pack(piece.float().mul_(scale), None) for piece in pieces]
        product = torch.ops.quantized.linear_dynamic_fp16.default
        product(torch.zeros(1, weight.shape[1]), packed[0])
    except (AttributeError, RuntimeError):
        # These operations are private to torch, and not built for every processor.
        return None

    def multiply(x: Tensor) -> Tensor:
        x = x / scale
        parts = [product(x, piece) for piece in packed]
        whole: Tensor = torch.cat(parts, 1) if len(parts) > 1 else parts[0]
        return whole if bias is None else whole.add_(bias)

    return multiply


class Layer:
    def __init__(self, source: Any) -> None:
        attention, mlp = source.self_attn, source.mlp
        # SmolLM3 has no rotary embedding on every fourth layer.
        self.rotates = bool(getattr(attention, "use_rope", True))
        self.attention_norm = source.input_layernorm.weight.detach().float()
        self.query_key_value = fuse(attention.q_proj, attention.k_proj, attention.v_proj)
        self.output = fuse(attention.o_proj)
        self.mlp_norm = source.post_attention_layernorm.weight.detach().float()
        self.gate_up = fuse(mlp.gate_proj, mlp.up_proj)
        self.down = fuse(mlp.down_proj)
        # Free the originals now, or the weights would be in memory twice.
        del source.self_attn, source.mlp


@dataclass(eq=False)
class BatchRow:
    reply: Reply
    ids: list[int]
    """The prompt's tokens, then the reply's."""
    pages: list[int] = field(default_factory=list)
    cached: int = 0
    """How many positions have their keys and values in those pages."""
    feed: list[int] = field(default_factory=list)
    """This step's tokens, from position `cached` on."""

    @property
    def scored(self) -> int:
        """How many of the last tokens fed need logits: none in mid-prompt, more with a guess."""
        return max(0, self.cached + len(self.feed) - len(self.ids) + 1)


class Pages:
    """Keys and values for all rows. Memory is touched only as pages are taken, lowest first."""

    def __init__(self, layers: int, pages: int, heads: int, width: int) -> None:
        self.keys = torch.empty(layers, pages, heads, width, PAGE)
        self.values = torch.empty(layers, pages, heads, PAGE, width)

    def add(self, row: BatchRow, rows: list[BatchRow], copy_of: int | None = None) -> None:
        """Give the row a page that none of `rows` holds."""
        taken = {page for other in (row, *rows) for page in other.pages}
        row.pages.append(next(page for page in count() if page not in taken))
        for pool in (self.keys, self.values):
            # Positions that are masked are still multiplied, so they must hold numbers.
            pool[:, row.pages[-1]] = 0 if copy_of is None else pool[:, copy_of]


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
        sizes = [_pages_for(reply) for reply in replies]
        room = min(self.cache_tokens // PAGE, sum(sorted(sizes)[-self.batch :]))
        # Beyond the room: one reply that is too long for it, and the newest row's after its end.
        total = max(room, *sizes, 0) + max(sizes, default=0)
        pages = Pages(len(self.layers), total, self.shared_heads, self.width)
        rows: list[BatchRow] = []
        newest: list[BatchRow] = []
        while waiting or rows:
            started = time.perf_counter()
            if waiting and (not rows or self._may_join(waiting[0], rows, room)):
                newest = [_admit(waiting.popleft(), newest, rows, pages)]
                rows += newest
            _choose_feeds(rows)
            for row in rows:
                while len(row.pages) * PAGE < row.cached + len(row.feed):
                    pages.add(row, rows + newest)
            self._step(rows, pages)
            seconds = (time.perf_counter() - started) / sum(len(row.feed) for row in rows)
            for row in rows:
                row.reply.seconds += seconds * len(row.feed)
            yield from (row.reply for row in rows if row.reply.finish)
            rows = [row for row in rows if not row.reply.finish]

    def _may_join(self, reply: Reply, rows: list[BatchRow], room: int) -> bool:
        """Only once the last prompt has been read, and if every reply could reach its limit."""
        needed = _pages_for(reply) + sum(_pages_for(row.reply) for row in rows)
        return bool(rows[-1].reply.tokens) and len(rows) < self.batch and needed <= room

    @torch.inference_mode()
    def _step(self, rows: list[BatchRow], pages: Pages) -> None:
        counts = [row.scored for row in rows]
        for row, logits in zip(rows, self._forward(rows, pages).split(counts), strict=True):  # type: ignore[no-untyped-call]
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

    def _forward(self, rows: list[BatchRow], pages: Pages) -> Tensor:
        """The logits of every row's scored tokens."""
        x: Tensor = self.embedding[[token for row in rows for token in row.feed]].float()
        places = [(row, row.cached + offset) for row in rows for offset in range(len(row.feed))]
        page = torch.tensor([row.pages[position // PAGE] for row, position in places])
        positions = torch.tensor([position for _, position in places])
        slot = positions % PAGE
        cos, sin = (part[0, :, None] for part in self.rotary(x, positions[None]))
        ends = accumulate(len(row.feed) for row in rows)
        scored = [
            at for row, end in zip(rows, ends, strict=True) for at in range(end - row.scored, end)
        ]
        attend = self._attention(rows, places)

        for layer, keys, values in zip(self.layers, pages.keys, pages.values, strict=True):
            heads = layer.query_key_value(self._norm(x, layer.attention_norm))
            heads = heads.view(len(x), -1, self.width)
            turned = heads[:, : -self.shared_heads]
            if layer.rotates:
                first, second = turned.chunk(2, -1)
                turned = turned * cos + torch.cat((-second, first), -1) * sin
            keys[page, :, :, slot] = turned[:, self.heads :]
            values[page, :, slot] = heads[:, -self.shared_heads :]
            mixed = attend(turned[:, : self.heads], keys, values).flatten(1)
            if layer is self.layers[-1]:
                # No later layer reads the other positions.
                if not scored:
                    return x[:0]
                x, mixed = x[scored], mixed[scored]
            x += layer.output(mixed)
            gate, up = layer.gate_up(self._norm(x, layer.mlp_norm)).chunk(2, -1)
            x += layer.down(silu(gate).mul_(up))
        return self.head(self._norm(x, self.norm))

    def _attention(self, rows: list[BatchRow], places: list[tuple[BatchRow, int]]) -> Attention:
        """Only the last row can be in its prompt. A long piece of that is attended on its own."""
        piece = len(rows[-1].feed)
        if piece <= GUESS_UP_TO:
            return self._attend_tokens(places)
        prompt = _attend_prompt(rows[-1])
        if len(rows) == 1:
            return prompt
        tokens = self._attend_tokens(places[:-piece])
        return lambda q, k, v: torch.cat((tokens(q[:-piece], k, v), prompt(q[-piece:], k, v)))

    def _attend_tokens(self, places: list[tuple[BatchRow, int]]) -> Attention:
        """Attention for single tokens of many rows at once, straight from their pages.

        Both of its products are weighted sums of short rows of a table, which is what
        `embedding_bag` computes, at twice the speed of a small matrix product for each row.
        """
        most = max(len(row.pages) for row, _ in places)
        tables = torch.tensor([row.pages + [0] * (most - len(row.pages)) for row, _ in places])
        positions = torch.tensor([position for _, position in places])
        # A block is one page, as one head of one token reads it.
        is_read = (torch.arange(most) * PAGE <= positions[:, None, None]).expand(-1, self.heads, -1)
        token, head, nth = is_read.nonzero().unbind(1)
        block = tables[token, nth] * self.shared_heads + head // (self.heads // self.shared_heads)
        query = token * self.heads + head
        cell = query * most + nth
        key_rows = block[:, None] * self.width + torch.arange(self.width)
        value_rows = (block[:, None] * PAGE + torch.arange(PAGE)).flatten()
        value_starts = (nth == 0).nonzero().flatten() * PAGE
        ahead = (nth * PAGE - positions[token])[:, None] + torch.arange(PAGE) > 0
        mask = torch.where(ahead, -math.inf, 0.0)
        grid = torch.full((is_read.numel(), PAGE), -math.inf)

        def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            scaled = (queries * self.width**-0.5).reshape(-1, self.width).index_select(0, query)
            scores = embedding_bag(
                key_rows, keys.view(-1, PAGE), mode="sum", per_sample_weights=scaled
            )
            grid.index_copy_(0, cell, scores.add_(mask))
            shares = grid.view(-1, most * PAGE).softmax(1).view(-1, PAGE).index_select(0, cell)
            return embedding_bag(
                value_rows,
                values.view(-1, self.width),
                value_starts,
                mode="sum",
                per_sample_weights=shares.flatten(),
            ).view_as(queries)

        return attend

    def _norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return rms_norm(x, list(weight.shape), weight, self.epsilon)


def _attend_prompt(row: BatchRow) -> Attention:
    end, own = row.cached + len(row.feed), torch.tensor(row.pages)
    mask = torch.full((len(row.feed), end), -math.inf).triu_(row.cached + 1)

    def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return scaled_dot_product_attention(
            queries.transpose(0, 1)[None],
            keys[own].permute(1, 0, 3, 2).contiguous().flatten(1, 2)[None, :, :end],
            values[own].transpose(0, 1).flatten(1, 2)[None, :, :end],
            mask,
            enable_gqa=True,
        )[0].transpose(0, 1)

    return attend


def _admit(reply: Reply, newest: list[BatchRow], rows: list[BatchRow], pages: Pages) -> BatchRow:
    row = BatchRow(reply, list(reply.prompt.ids))
    for previous in newest:
        # The last token is always fed, for its logits.
        row.cached = _common_start(row.ids[:-1], previous.reply.prompt.ids)
        whole, part = divmod(row.cached, PAGE)
        row.pages = previous.pages[:whole]
        if part:
            pages.add(row, rows + newest, copy_of=previous.pages[whole])
    return row


def _choose_feeds(rows: list[BatchRow]) -> None:
    for row in rows:
        row.feed = row.ids[row.cached : row.cached + PROMPT_CHUNK]
    spare = GUESS_UP_TO - sum(len(row.feed) for row in rows)
    for place, row in enumerate(rows):
        left = row.reply.limit - len(row.reply.tokens) - 1
        guessed = guess(row.ids, min(left, math.ceil(spare / (len(rows) - place))))
        row.feed += guessed
        spare -= len(guessed)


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


def _pages_for(reply: Reply) -> int:
    return math.ceil((len(reply.prompt.ids) + reply.limit) / PAGE)
