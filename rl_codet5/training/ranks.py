"""The processes of one training: this one alone, or those that torchrun started."""

from collections.abc import Sequence
from typing import TypeVar

import torch
from torch import distributed

Item = TypeVar("Item")


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def index() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def share(items: Sequence[Item]) -> list[Item]:
    return list(items[index() :: count()])


def gather(items: list[Item]) -> list[Item]:
    """Every process's items, in every process."""
    if count() == 1:
        return items
    parts: list[list[Item]] = [[] for _ in range(count())]
    distributed.all_gather_object(parts, items)
    return [item for part in parts for item in part]


def weights_of(optimizer: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [weight for group in optimizer.param_groups for weight in group["params"]]


def descend(optimizer: torch.optim.Optimizer, max_norm: float) -> None:
    """One update, on the sum of the gradients that the processes have accumulated."""
    for weight in weights_of(optimizer) if count() > 1 else ():
        # A process may have had nothing to learn from.
        weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
        distributed.all_reduce(weight.grad)
    torch.nn.utils.clip_grad_norm_(weights_of(optimizer), max_norm)
    optimizer.step()
    optimizer.zero_grad()
