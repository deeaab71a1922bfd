"""The fast loop's matrix products: exact in float32, or in 8 bits."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from reams.base.errors import MachineryError
from reams.base.progress import say

# FBGEMM reads a band of the weights again for every six tokens. With at most this many outputs to
# a product, that band stays in the processor's cache.
WIDEST_PRODUCT = 3072
# Inputs are rotated in blocks of this many. The rotation's cost grows with it.
BLOCK = 64
# An 8-bit product has at most this many outputs, so that they are scaled while still in the cache.
WIDEST_8_BIT_PRODUCT = 6144
# Weights are rounded this many rows at a time, for the same reason.
ROWS_AT_ONCE = 64
# A fifth token is hardly ever within the rounding's reach of the first.
LEADERS = 4

_ZERO_AND_A_HALF = torch.tensor(128.5)

Linear = Callable[[Tensor], Tensor]
# From a matrix of weights and a bias, to the product with them.
Product = Callable[[Tensor, Tensor | None], Linear]


def fuse(product: Product, *modules: Any) -> Linear:
    """One matrix product that gives the outputs of several linear layers, side by side."""
    weights = [module.weight.detach() for module in modules]
    biases = [module.bias.detach().float() for module in modules if module.bias is not None]
    weight = torch.cat(weights) if len(weights) > 1 else weights[0]
    return product(weight, torch.cat(biases) if biases else None)


def exact(weight: Tensor, bias: Tensor | None) -> Linear:
    if weight.dtype in (torch.bfloat16, torch.float16) and (packed := _packed(weight, bias)):
        return packed
    weight = weight.to(torch.float32, copy=True)
    return lambda x: linear(x, weight, bias)


def _packed(weight: Tensor, bias: Tensor | None) -> Linear | None:
    """FBGEMM's product, which reads 16-bit weights but multiplies and adds in float32.

    This is no quantisation. The checkpoint has only 16 bits a weight, and once scaled by a power
    of two, bfloat16 fits in float16 exactly, down to 2**-31 of the largest weight.
    """
    spare_bits = max(0, 15 - math.frexp(float(weight.abs().max()))[1])
    scale = 2.0**spare_bits if weight.dtype == torch.bfloat16 else 1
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
        x = x if scale == 1 else x / scale
        parts = [product(x, piece) for piece in packed]
        whole: Tensor = torch.cat(parts, 1) if len(parts) > 1 else parts[0]
        return whole if bias is None else whole.add_(bias)

    return multiply


def eight_bit(weight: Tensor, bias: Tensor | None) -> Linear:
    """Weights with a scale for each output, times activations with a scale for each token.

    A few inputs of a language model are far larger than the rest, and would take all of a byte's
    range. So both sides are first multiplied by one Hadamard matrix, which spreads those inputs
    over their block and leaves the product as it was (QuaRot, Ashkboos et al., arXiv 2404.00456).
    """
    pieces = weight.chunk(math.ceil(len(weight) / WIDEST_8_BIT_PRODUCT))
    products, widths = [_in_8_bits(piece) for piece in pieces], [len(piece) for piece in pieces]
    saturates = _saturates()

    def multiply(x: Tensor) -> Tensor:
        numbers, scale = _rounded(x)
        whole = torch.empty(len(x), sum(widths))
        for product, out in zip(products, whole.split_with_sizes(widths, 1), strict=True):
            if saturates:
                half = numbers >> 1
                part = product(torch.cat((half, numbers - half)), 64).view(2, *out.shape).sum(0)
            else:
                part = product(numbers, 128)
            torch.mul(part, scale, out=out)
        return whole if bias is None else whole.add_(bias)

    return multiply


def with_exact_leaders(product: Linear, weight: Tensor) -> Linear:
    """The product, with each token's largest outputs made again from the weights as stored.

    For the logits this costs next to nothing, and removes a third of the 8-bit error's variance.
    """

    def multiply(x: Tensor) -> Tensor:
        whole = product(x)
        leaders = whole.topk(LEADERS).indices
        again = (weight[leaders] * x[:, None]).sum(2)
        return whole.scatter_(1, leaders, again)

    return multiply


def _in_8_bits(weight: Tensor) -> Callable[[Tensor, int], Tensor]:
    numbers, scales = torch.empty(weight.shape, dtype=torch.uint8), torch.empty(len(weight), 1)
    for start in range(0, len(weight), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        numbers[rows], scales[rows] = _rounded(weight[rows].float())
    # The matrix is not normalised, so the two rotations multiply the product by its size.
    scales /= math.gcd(weight.shape[1], BLOCK)
    return _whole_numbers(numbers.sub_(128).view(torch.int8), scales.flatten())


def _rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The rotated rows as bytes within 127 of 128, and each row's scale."""
    block = math.gcd(rows.shape[1], BLOCK)
    rotated = _hadamard(block)(rows.reshape(-1, block)).view_as(rows)
    largest = torch.maximum(rotated.amax(1, keepdim=True), -rotated.amin(1, keepdim=True))
    scale = largest.div_(127).clamp_(min=torch.finfo(torch.float32).tiny)
    # The conversion rounds down.
    return torch.addcdiv(_ZERO_AND_A_HALF, rotated, scale, out=rotated).to(torch.uint8), scale


@cache
def _hadamard(size: int) -> Linear:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    return exact(matrix.half(), None)


def _whole_numbers(weight: Tensor, scales: Tensor) -> Callable[[Tensor, int], Tensor]:
    """oneDNN's product of signed weights with unsigned bytes, less their zero."""
    packed = torch.ops.onednn.qlinear_prepack(weight, None)
    zeros = torch.zeros(len(weight), dtype=torch.int64)
    product = torch.ops.onednn.qlinear_pointwise.default
    return lambda numbers, zero: product(
        numbers, 1.0, zero, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )


@cache
def _saturates() -> bool:
    """Without VNNI, pairs of products are added in 16 bits, which hold only half of a byte's range.

    The processor's flags do not settle what oneDNN will use, so this tries the worst case.
    """
    try:
        product = _whole_numbers(torch.full((64, 64), 127, dtype=torch.int8), torch.ones(64))
        whole, half = (
            product(torch.full((4, 64), number, dtype=torch.uint8), 0).eq(64 * 127 * number).all()
            for number in (255, 128)
        )
    except (AttributeError, RuntimeError):
        whole = half = torch.tensor(False)
    if not half:
        raise MachineryError(
            'This torch has no sound 8-bit product for this processor. Set precision = "float32".'
        )
    if not whole:
        say(
            "This processor has no VNNI, so each 8-bit product is made in two halves. The replies "
            "are as good, but expect about the speed of float32."
        )
    return not whole
