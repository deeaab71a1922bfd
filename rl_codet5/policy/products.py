"""Faster matrix products for a policy's frozen layers on an AMD processor.

torch multiplies float32 matrices with MKL, which runs at about half speed there. oneDNN, which
torch also contains, does not. The results agree to rounding.
"""

from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor


def onednn_is_faster() -> bool:
    # The torch for CUDA 12 cannot name the processor.
    facts = Path("/proc/cpuinfo")
    is_amd = facts.exists() and "AuthenticAMD" in facts.read_text()
    return is_amd and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def use_onednn(network: torch.nn.Module) -> None:
    for module in network.modules():
        if type(module) is torch.nn.Linear:
            module.__class__ = _Linear


class _Linear(torch.nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        is_trained = any(each.requires_grad for each in self.parameters())
        if is_trained or not input.is_cpu or {input.dtype, self.weight.dtype} != {torch.float32}:
            return super().forward(input)
        rows = input.reshape(-1, self.in_features)
        out: Tensor = _Product.apply(rows, self.weight, self.bias)  # type: ignore[no-untyped-call]
        return out.view(*input.shape[:-1], self.out_features)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.weight = weight
        return _linear(rows, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _linear(gradient, context.weight.T, None), None, None


def _linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    linear = torch.ops.mkldnn._linear_pointwise
    return cast(Tensor, linear(rows.contiguous(), weight, bias, "none", [], ""))
