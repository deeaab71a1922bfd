"""The fast loop's keys and values, kept in pages, and attention straight from those."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import count

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, scaled_dot_product_attention

# A page holds this many positions. Rows take pages as they grow.
PAGE = 64

# From queries (token, head, width) and one layer's keys and values, to what each query reads.
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]


def pages_for(positions: int) -> int:
    return math.ceil(positions / PAGE)


class Pages:
    """Keys and values for all rows. Memory is touched only as pages are taken, lowest first."""

    def __init__(self, layers: int, pages: int, heads: int, width: int, dtype: torch.dtype) -> None:
        self.keys = torch.empty(layers, pages, heads, width, PAGE, dtype=dtype)
        self.values = torch.empty(layers, pages, heads, PAGE, width, dtype=dtype)

    def take(self, held: Iterable[Sequence[int]], copy_of: int | None = None) -> int:
        """A page that is in none of the `held` lists."""
        taken = {page for pages in held for page in pages}
        free = next(page for page in count() if page not in taken)
        for pool in (self.keys, self.values):
            # Positions that are masked are still multiplied, so they must hold numbers.
            pool[:, free] = 0 if copy_of is None else pool[:, copy_of]
        return free

    def share(self, pages: list[int], positions: int, held: Iterable[Sequence[int]]) -> list[int]:
        """The pages of a new row that begins with so many positions of another's."""
        whole, part = divmod(positions, PAGE)
        return pages[:whole] + ([self.take(held, copy_of=pages[whole])] if part else [])

    def attend_tokens(self, places: Sequence[tuple[list[int], int]], heads: int) -> Attention:
        """Attention for many tokens at once, each given as its row's pages and its position.

        Both of its products are weighted sums of short rows of a table, which is what
        `embedding_bag` computes, at two to five times the speed of a small matrix product for each
        row. No token's result depends on the others.
        """
        _, _, shared_heads, width, _ = self.keys.shape
        most = max(len(pages) for pages, _ in places)
        tables = torch.tensor([pages + [0] * (most - len(pages)) for pages, _ in places])
        positions = torch.tensor([position for _, position in places])
        # A block is one page, as one head of one token reads it.
        is_read = (torch.arange(most) * PAGE <= positions[:, None, None]).expand(-1, heads, -1)
        token, head, nth = is_read.nonzero().unbind(1)
        block = (tables[token, nth] * shared_heads + head // (heads // shared_heads)).int()
        query = token * heads + head
        cell = query * most + nth
        key_rows = block[:, None] * width + torch.arange(width, dtype=torch.int32)
        value_rows = (block[:, None] * PAGE + torch.arange(PAGE, dtype=torch.int32)).flatten()
        value_starts = (nth == 0).nonzero().flatten().int() * PAGE
        ahead = (nth * PAGE - positions[token])[:, None] + torch.arange(PAGE) > 0
        mask = torch.where(ahead, -math.inf, 0.0).to(self.keys.dtype)
        grid = torch.full((is_read.numel(), PAGE), -math.inf, dtype=self.keys.dtype)

        def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            scaled = (queries * width**-0.5).to(keys.dtype).reshape(-1, width)
            scores = embedding_bag(
                key_rows,
                keys.view(-1, PAGE),
                mode="sum",
                per_sample_weights=scaled.index_select(0, query),
            )
            grid.index_copy_(0, cell, scores.add_(mask))
            shares = grid.view(-1, most * PAGE).softmax(1).view(-1, PAGE).index_select(0, cell)
            mixed = embedding_bag(
                value_rows,
                values.view(-1, width),
                value_starts,
                mode="sum",
                per_sample_weights=shares.flatten(),
            )
            return mixed.view_as(queries).float()

        return attend


def attend_prompt(pages: list[int], start: int, end: int) -> Attention:
    """Attention for the positions from `start` to `end` of one row."""
    own = torch.tensor(pages)
    mask = torch.full((end - start, end), -math.inf).triu_(start + 1)

    def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return scaled_dot_product_attention(
            queries.transpose(0, 1)[None],
            keys[own].permute(1, 0, 3, 2).contiguous().flatten(1, 2)[None, :, :end],
            values[own].transpose(0, 1).flatten(1, 2)[None, :, :end],
            mask,
            enable_gqa=True,
        )[0].transpose(0, 1)

    return attend
