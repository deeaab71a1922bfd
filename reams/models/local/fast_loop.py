"""A decoding loop for Llama-shaped models on the CPU. In float32 it writes what `generate` writes.

Each step feeds one flat list of tokens through the network, so nothing is ever padded: the next
token of every reply in progress, and a piece of one new prompt. A reply that ends gives its place
to the next prompt, which reuses the keys and values of the start that it shares with the last.
When few replies are left, each also feeds a guess at its next tokens, and keeps those that the
model would have chosen anyway.
"""

import ctypes
import math
import platform
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import rms_norm, silu

from reams.models.local import attention
from reams.models.local.attention import Attention, Pages, attend_prompt, pages_for
from reams.models.local.products import Product, eight_bit, exact, fuse, with_exact_leaders
from reams.models.local.reply import Reply

# Prompt tokens in one step: plenty to keep the arithmetic busy, few enough to stay in the caches.
PROMPT_CHUNK = 256
# A prompt's tokens in one step, times the positions that each reads. It bounds attention's memory.
MOST_READS = 2**17
# A reply joins the batch if every row could then grow by this many tokens. Few reach their limit.
HEADROOM = 192
# A step with fewer tokens than this mostly waits for the weights, so guesses are nearly free.
GUESS_UP_TO = 12
# A guess continues an earlier stretch that matches the last tokens: at most this many of them.
LONGEST_MATCH = 8


class Layer:
    def __init__(self, source: Any, product: Product) -> None:
        mixing, mlp = source.self_attn, source.mlp
        # SmolLM3 has no rotary embedding on every fourth layer.
        self.rotates = bool(getattr(mixing, "use_rope", True))
        self.attention_norm = source.input_layernorm.weight.detach().to(torch.float32, copy=True)
        self.query_key_value = fuse(product, mixing.q_proj, mixing.k_proj, mixing.v_proj)
        self.output = fuse(product, mixing.o_proj)
        self.mlp_norm = source.post_attention_layernorm.weight.detach().to(torch.float32, copy=True)
        self.gate_up = fuse(product, mlp.gate_proj, mlp.up_proj)
        self.down = fuse(product, mlp.down_proj)
        # Free the originals now, or the weights would be in memory twice.
        del source.self_attn, source.mlp
        # glibc would keep the gaps that the conversion leaves, which come to half of the weights.
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)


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


class FastLoop:
    def __init__(self, network: Any, batch: int, memory: float, in_8_bits: bool) -> None:
        """Take the network apart. It cannot be used afterwards.

        `memory` is the bytes that the keys and values may take.
        """
        self.batch = batch
        config, model = network.config, network.model
        self.heads = config.num_attention_heads
        self.shared_heads = config.num_key_value_heads
        self.width = model.layers[0].self_attn.head_dim
        self.epsilon = config.rms_norm_eps
        self.rotary = model.rotary_emb
        self.embedding = model.embed_tokens.weight.detach().clone()
        self.norm = model.norm.weight.detach().to(torch.float32, copy=True)
        # Qwen's keys have a bias so large that 16 bits would lose the differences between scores.
        halved = in_8_bits and model.layers[0].self_attn.k_proj.bias is None
        self.cache_type = torch.float16 if halved else torch.float32
        per_token = 2 * len(model.layers) * self.shared_heads * self.width
        self.cache_tokens = int(memory / per_token / self.cache_type.itemsize)
        product = eight_bit if in_8_bits else exact
        self.head = fuse(product, network.lm_head)
        if in_8_bits:
            is_tied = network.lm_head.weight is model.embed_tokens.weight
            stored = self.embedding if is_tied else network.lm_head.weight.detach().clone()
            self.head = with_exact_leaders(self.head, stored)
        with ThreadPoolExecutor(min(4, torch.get_num_threads())) as pool:
            self.layers = list(pool.map(lambda layer: Layer(layer, product), model.layers))

    def write(self, replies: Sequence[Reply]) -> Iterator[Reply]:
        """Yield each reply as it ends."""
        # In this order, each prompt follows the one with which it shares the longest start.
        waiting = deque(sorted(replies, key=lambda reply: reply.prompt.ids))
        sizes = [_pages_after(reply, reply.limit) for reply in replies]
        room = min(self.cache_tokens // attention.PAGE, sum(sorted(sizes)[-self.batch :]))
        # Beyond the room: one reply that is too long for it, and the newest row's after its end.
        total = max(room, *sizes, 0) + max(sizes, default=0)
        pages = Pages(len(self.layers), total, self.shared_heads, self.width, self.cache_type)
        rows: list[BatchRow] = []
        newest: list[BatchRow] = []
        while waiting or rows:
            started = time.perf_counter()
            if waiting and (not rows or self._may_join(waiting[0], rows, room)):
                newest = [_admit(waiting.popleft(), newest, rows, pages)]
                rows += newest
            while rows[1:] and sum(_pages_after(row.reply, GUESS_UP_TO) for row in rows) > room:
                # It has written least. Its tokens are read again when there is room.
                waiting.appendleft(rows.pop().reply)
                newest = rows[-1:]
            _choose_feeds(rows)
            for row in rows:
                while len(row.pages) < pages_for(row.cached + len(row.feed)):
                    row.pages.append(pages.take(other.pages for other in rows + newest))
            self._step(rows, pages)
            seconds = (time.perf_counter() - started) / sum(len(row.feed) for row in rows)
            for row in rows:
                row.reply.seconds += seconds * len(row.feed)
            yield from (row.reply for row in rows if row.reply.finish)
            rows = [row for row in rows if not row.reply.finish]

    def _may_join(self, reply: Reply, rows: list[BatchRow], room: int) -> bool:
        """Only once the last prompt has been read. A reply that is known fills its steps alone."""
        is_read = rows[-1].cached + 1 == len(rows[-1].ids) and bool(rows[-1].reply.tokens)
        needed = sum(_pages_after(each, HEADROOM) for each in (reply, *(row.reply for row in rows)))
        has_place = len(rows) < self.batch and needed <= room
        return is_read and has_place and rows[-1].reply.foreseen() is None

    @torch.inference_mode()
    def _step(self, rows: list[BatchRow], pages: Pages) -> None:
        counts = [row.scored for row in rows]
        states = self.forward(rows, pages)
        every = self.head(states) if len(states) else states
        for row, logits in zip(rows, every.split_with_sizes(counts), strict=True):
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

    def forward(self, rows: list[BatchRow], pages: Pages) -> Tensor:
        """What the head is to read, for every row's scored tokens."""
        x: Tensor = self.embedding[[token for row in rows for token in row.feed]].float()
        places = [(row, row.cached + offset) for row in rows for offset in range(len(row.feed))]
        page = torch.tensor([row.pages[position // attention.PAGE] for row, position in places])
        positions = torch.tensor([position for _, position in places])
        slot = positions % attention.PAGE
        cos, sin = (part[0, :, None] for part in self.rotary(x, positions[None]))
        ends = accumulate(len(row.feed) for row in rows)
        scored = [
            at for row, end in zip(rows, ends, strict=True) for at in range(end - row.scored, end)
        ]
        attend = self._attention(rows, pages)

        for layer, keys, values in zip(self.layers, pages.keys, pages.values, strict=True):
            heads = layer.query_key_value(self._norm(x, layer.attention_norm))
            heads = heads.view(len(x), -1, self.width)
            turned = heads[:, : -self.shared_heads]
            if layer.rotates:
                first, second = turned.chunk(2, -1)
                turned = turned * cos + torch.cat((-second, first), -1) * sin
            keys[page, :, :, slot] = turned[:, self.heads :].to(keys.dtype)
            values[page, :, slot] = heads[:, -self.shared_heads :].to(values.dtype)
            mixed = attend(turned[:, : self.heads], keys, values).flatten(1)
            if layer is self.layers[-1]:
                # No later layer reads the other positions.
                if not scored:
                    return x[:0]
                x, mixed = x[scored], mixed[scored]
            x += layer.output(mixed)
            gate, up = layer.gate_up(self._norm(x, layer.mlp_norm)).chunk(2, -1)
            x += layer.down(silu(gate).mul_(up))
        return self._norm(x, self.norm)

    def _attention(self, rows: list[BatchRow], pages: Pages) -> Attention:
        """Only the last row can be in its prompt. In float32, a long piece of that goes apart."""
        places = [(row.pages, row.cached + at) for row in rows for at in range(len(row.feed))]
        last, piece = rows[-1], len(rows[-1].feed)
        if piece <= GUESS_UP_TO or self.cache_type != torch.float32:
            return pages.attend_tokens(places, self.heads)
        prompt = attend_prompt(last.pages, last.cached, last.cached + piece)
        if len(rows) == 1:
            return prompt
        tokens = pages.attend_tokens(places[:-piece], self.heads)
        return lambda q, k, v: torch.cat((tokens(q[:-piece], k, v), prompt(q[-piece:], k, v)))

    def _norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return rms_norm(x, list(weight.shape), weight, self.epsilon)


def _admit(reply: Reply, newest: list[BatchRow], rows: list[BatchRow], pages: Pages) -> BatchRow:
    row = BatchRow(reply, reply.prompt.ids + reply.tokens)
    for previous in newest:
        # The last token is always fed, for its logits.
        row.cached = common_start(row.ids[:-1], previous.reply.prompt.ids)
        row.pages = pages.share(previous.pages, row.cached, (r.pages for r in rows + newest))
    return row


def _choose_feeds(rows: list[BatchRow]) -> None:
    for row in rows:
        most = min(PROMPT_CHUNK, math.ceil(MOST_READS / (row.cached + PROMPT_CHUNK)))
        row.feed = row.ids[row.cached : row.cached + most]
    spare = GUESS_UP_TO - sum(len(row.feed) for row in rows)
    for place, row in enumerate(rows):
        left = row.reply.limit - len(row.reply.tokens) - 1 if row.scored else 0
        share = min(left, math.ceil(spare / (len(rows) - place)))
        guessed = (row.reply.foreseen() or [])[:left] or guess(row.ids, share)
        row.feed += guessed
        spare -= len(guessed)


def guess(ids: list[int], most: int) -> list[int]:
    """What followed the best earlier match of the last tokens: more of it for a longer match."""
    if most <= 0:
        return []
    ending = ids[: -LONGEST_MATCH - 1 : -1]
    length, start = max(
        (
            (common_start(ids[max(0, after - LONGEST_MATCH) : after][::-1], ending), after)
            for after in range(1, len(ids))
            if ids[after - 1] == ids[-1]
        ),
        default=(0, 0),
    )
    return ids[start : start + (most if length == LONGEST_MATCH else min(most, length))]


def common_start(a: Sequence[int], b: Sequence[int]) -> int:
    differing = (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differing, min(len(a), len(b)))


def _pages_after(reply: Reply, more: int) -> int:
    """The pages that a reply holds once it has written so many more tokens."""
    return pages_for(len(reply.prompt.ids) + min(reply.limit, len(reply.tokens) + more))
