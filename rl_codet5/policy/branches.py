"""A batch that the network has begun to read, whose rows fork where their tokens come to differ."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention as attend
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache
from transformers.modeling_outputs import BaseModelOutput

from reams.models.local.attention import Pages, pages_for
from reams.models.local.fast_loop import BatchRow, FastLoop, common_start
from rl_codet5.policy.form import Tokens


class Branches:
    """For any network, on any device. It starts with a row for each query."""

    def __init__(self, network: Any, queries: Sequence[Tokens]) -> None:
        self.network, self.seq2seq = network, network.config.is_encoder_decoder
        self.cache: Any = None
        ids, mask = pad(queries, network.device, "right" if self.seq2seq else "left")
        if self.seq2seq:
            self.mask, encoder = mask, network.get_encoder()
            self.encoded = encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        else:
            self.mask = mask[:, :0]
            if ids.shape[1] > 1:
                self._continue(ids[:, :-1], mask[:, :-1], logits=1)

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

    def extend(self, tokens: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        """The logits and the last hidden states after each of every row's further tokens."""
        inputs, mask = pad(tokens, self.network.device)
        if not self.seq2seq:
            output = self._continue(inputs, mask, logits=inputs.shape[1])
            return output.logits, output.hidden_states[-1]
        output = self._call(
            encoder_outputs=BaseModelOutput(last_hidden_state=self.encoded),
            decoder_input_ids=inputs,
        )
        return output.logits, output.decoder_hidden_states[-1]

    def _continue(self, inputs: Tensor, mask: Tensor, logits: int) -> Any:
        self.mask = torch.cat([self.mask, mask], 1)
        positions = (self.mask.cumsum(1) - 1).clamp(min=0)[:, -inputs.shape[1] :]
        return self._call(input_ids=inputs, position_ids=positions, logits_to_keep=logits)

    def _call(self, **inputs: Any) -> Any:
        options = {"use_cache": True, "output_hidden_states": True}
        output = self.network(attention_mask=self.mask, cache=self.cache, **options, **inputs)
        self.cache = output.cache
        return output


class T5Branches(Branches):
    """The rows of a query read one copy of its keys and values. Each takes one token at a time."""

    def __init__(self, network: Any, queries: Sequence[Tokens]) -> None:
        super().__init__(network, queries)
        self.decoder, self.cache = network.get_decoder(), DynamicCache()
        self.owners = list(range(len(queries)))
        readers = (block.layer[1].EncDecAttention for block in self.decoder.block)
        self.read = [[self._heads(part(self.encoded)) for part in (r.k, r.v)] for r in readers]

    def keep(self, rows: Sequence[int]) -> None:
        self.owners = [self.owners[row] for row in rows]
        self.cache.reorder_cache(torch.tensor(rows))

    def extend(self, tokens: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        config, device = self.network.config, self.network.device
        # A query's rows stand side by side, as if they were the tokens of one row.
        places = [self.owners[:row].count(owner) for row, owner in enumerate(self.owners)]
        cells = torch.tensor([self.owners, places], device=device).unbind()
        shape = len(self.mask), max(places) + 1, config.num_heads * config.d_kv
        x, bias = self.decoder.embed_tokens(torch.tensor(tokens, device=device)), None
        for block, (keys, values) in zip(self.decoder.block, self.read, strict=True):
            own, across, feed_forward = block.layer
            x, bias, _ = own(x, position_bias=bias, cache=self.cache)
            asking = across.EncDecAttention.q(across.layer_norm(x[:, 0]))
            grid = self._heads(x.new_zeros(shape).index_put_(cells, asking))
            mixed = attend(grid, keys, values, self.mask[:, None, None].bool(), scale=1.0)
            mixed = mixed.transpose(1, 2)[cells].flatten(1)
            x = feed_forward(x + across.EncDecAttention.o(mixed)[:, None])
        x = self.decoder.final_layer_norm(x)
        scale = config.d_model**-0.5 if config.scale_decoder_outputs else 1
        return self.network.lm_head(x * scale), x

    def _heads(self, rows: Tensor) -> Tensor:
        return rows.view(*rows.shape[:2], self.network.config.num_heads, -1).transpose(1, 2)


class FastBranches:
    """The same in the fast loop, where nothing is padded and a fork copies at most one page."""

    def __init__(self, loop: FastLoop, queries: Sequence[Tokens], pages: int) -> None:
        self.loop, self.rows = loop, list[BatchRow]()
        self.pages = Pages(len(loop.layers), pages, loop.shared_heads, loop.width, loop.cache_type)
        for query in queries:
            row = BatchRow(cast(Any, None), list(query))
            for last in self.rows[-1:]:
                row.cached = common_start(last.ids[:-1], row.ids[:-1])
                row.pages = self.pages.share(last.pages, row.cached, self._held())
            self.rows.append(row)
            row.feed = row.ids[row.cached : -1]
            if row.feed:
                self._feed([row])

    def keep(self, rows: Sequence[int]) -> None:
        parents = [self.rows[row] for row in rows]
        self.rows = list(parents)
        for at, parent in enumerate(parents):
            if parent in parents[:at]:
                pages = self.pages.share(parent.pages, parent.cached, self._held())
                self.rows[at] = BatchRow(parent.reply, parent.ids, pages, parent.cached)

    def extend(self, tokens: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        """Each row takes one token."""
        for row, fed in zip(self.rows, tokens, strict=True):
            row.ids, row.feed = [*row.ids[: row.cached], *fed], list(fed)
        states = self._feed(self.rows)
        return self.loop.head(states)[:, None], states[:, None]

    def _feed(self, rows: list[BatchRow]) -> Tensor:
        for row in rows:
            while len(row.pages) < pages_for(row.cached + len(row.feed)):
                row.pages.append(self.pages.take(self._held()))
        states = self.loop.forward(rows, self.pages)
        for row in rows:
            row.cached += len(row.feed)
        return states

    def _held(self) -> list[list[int]]:
        return [row.pages for row in self.rows]


def first_input(network: Any, query: Tokens) -> int:
    """The token after which the network gives the first of a response."""
    config = network.config
    return config.decoder_start_token_id if config.is_encoder_decoder else query[-1]


def pad(rows: Sequence[Tokens], device: Any, side: str = "right") -> tuple[Tensor, Tensor]:
    """The rows as one tensor, and its mask. Any id will do as padding, since it is masked."""
    ids = [torch.tensor(row) for row in rows]
    ones = [torch.ones_like(row) for row in ids]
    return (
        pad_sequence(ids, batch_first=True, padding_side=side).to(device),
        pad_sequence(ones, batch_first=True, padding_side=side).to(device),
    )
