"""Faster matrix products for a policy: in the fast loop, and on an AMD processor.

There torch's default, MKL, multiplies float32 matrices at about half speed. oneDNN, which torch
also contains, does not. The results agree to rounding.
"""

import re
from itertools import accumulate
from pathlib import Path
from typing import Any, cast

import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor

from reams.models.local.fast_loop import FastLoop
from reams.models.local.products import Linear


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
    for module in network.modules():
        if type(module) is torch.nn.Linear and not module.weight.requires_grad:
            module.__class__ = _Linear
            weight = module.weight.data
            module.packed = torch.ops.mkldnn._reorder_linear_weight(weight) if repack else weight


class _Linear(torch.nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        is_trained = self.bias is not None and self.bias.requires_grad
        if is_trained or not input.is_cpu or {input.dtype, self.weight.dtype} != {torch.float32}:
            return super().forward(input)
        rows = input.reshape(-1, self.in_features)
        out: Tensor = _Product.apply(rows, self)  # type: ignore[no-untyped-call]
        return out.view(*input.shape[:-1], self.out_features)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: Any) -> Tensor:
        context.weight = layer.weight
        return _linear(rows, layer.packed, layer.bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _linear(gradient, context.weight.T, None), None


def _linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    linear = torch.ops.mkldnn._linear_pointwise
    return cast(Tensor, linear(rows.contiguous(), weight, bias, "none", [], ""))
