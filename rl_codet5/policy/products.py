"""Faster matrix products for a policy: in the fast loop, in 8 bits, and on an AMD processor.

There torch's default, MKL, multiplies float32 matrices at about half speed. oneDNN, which torch
also contains, does not. The results agree to rounding.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, cast

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor

from reams.models.local.fast_loop import FastLoop
from reams.models.local.products import Linear, eight_bit, with_exact_leaders


def has_plain_lora(network: Any) -> bool:
    """Whether all that is trained is LoRA's two matrices, on products of a decoder's layers."""
    names = (name for name, weight in network.named_parameters() if weight.requires_grad)
    return all(re.search(r"_proj\.lora_[AB]\.default\.weight$", name) for name in names)


def follow_adapter(loop: FastLoop, network: Any) -> None:
    """Add the adapter, as it is at each moment, to the products of its base model's loop."""
    for layer, source in zip(loop.layers, network.get_decoder().layers, strict=True):
        own, mlp = source.self_attn, source.mlp
        layer.query_key_value = _adapted(layer.query_key_value, own.q_proj, own.k_proj, own.v_proj)
        layer.output = _adapted(layer.output, own.o_proj)
        layer.gate_up = _adapted(layer.gate_up, mlp.gate_proj, mlp.up_proj)
        layer.down = _adapted(layer.down, mlp.down_proj)


def _adapted(product: Linear, *modules: Any) -> Linear:
    ends = accumulate(module.out_features for module in modules)
    parts = [
        (slice(end - m.out_features, end), *_lora(m))
        for m, end in zip(modules, ends, strict=True)
        if isinstance(m, LoraLayer)
    ]

    def multiply(x: Tensor) -> Tensor:
        whole = product(x)
        for columns, down, up, scale in parts:
            whole[:, columns].addmm_(x @ down.T, up.T, alpha=scale)
        return whole

    return multiply


def _lora(module: Any) -> tuple[Tensor, Tensor, float]:
    down, up = module.lora_A["default"], module.lora_B["default"]
    return down.weight, up.weight, module.scaling["default"]


def onednn_is_faster() -> bool:
    # The torch for CUDA 12 cannot name the processor.
    facts = Path("/proc/cpuinfo")
    is_amd = facts.exists() and "AuthenticAMD" in facts.read_text()
    return is_amd and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def use_onednn(network: torch.nn.Module, repack: bool = False) -> None:
    """With `repack` it keeps a second copy of each weight, which is faster for few rows."""
    for module in _frozen_layers(network):
        weight = module.weight.data
        packed = torch.ops.mkldnn._reorder_linear_weight(weight) if repack else weight
        module.times = partial(_onednn, packed, module.bias)
        module.times_transposed = partial(_onednn, weight.T, None)


def use_eight_bits(network: Any) -> None:
    """The frozen layers multiply as the fast loop does, and so do the gradients that cross them.

    The adapter and its own gradients stay in float32, as in QLoRA (arXiv 2305.14314).
    """
    for module in _frozen_layers(network):
        weight = module.weight.data
        module.times = eight_bit(weight, module.bias)
        module.times_transposed = eight_bit(weight.T.contiguous(), None)
        if module is network.get_output_embeddings():
            module.times = with_exact_leaders(module.times, weight)
        # From now on only its shape and type are read.
        module.weight = torch.nn.Parameter(torch.zeros(()).expand_as(weight), requires_grad=False)


def _frozen_layers(network: torch.nn.Module) -> Iterator[Any]:
    for module in network.modules():
        is_frozen = not any(weight.requires_grad for weight in module.parameters())
        if type(module) is torch.nn.Linear and is_frozen and module.weight.dtype == torch.float32:
            module.__class__ = _Linear
            yield module


class _Linear(torch.nn.Linear):
    times: Linear
    times_transposed: Linear

    def forward(self, input: Tensor) -> Tensor:
        rows = input.reshape(-1, self.in_features)
        out: Tensor = _Product.apply(rows, self)  # type: ignore[no-untyped-call]
        return out.view(*input.shape[:-1], self.out_features)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: _Linear) -> Tensor:
        context.layer = layer
        return layer.times(rows)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.times_transposed(gradient), None


def _onednn(weight: Tensor, bias: Tensor | None, rows: Tensor) -> Tensor:
    linear = torch.ops.mkldnn._linear_pointwise
    return cast(Tensor, linear(rows.contiguous(), weight, bias, "none", [], ""))
