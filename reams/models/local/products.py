"""The fast loop's matrix products: exact in float32, or in 8 bits."""

import math
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, pad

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

    def multiply(x: Tensor) -> Tensor:
        numbers, scale = _rounded(x)
        whole = torch.empty(len(x), sum(widths))
        for product, out in zip(products, whole.split_with_sizes(widths, 1), strict=True):
            torch.mul(product(numbers), scale, out=out)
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


def _in_8_bits(weight: Tensor) -> Linear:
    in_pairs = _saturates()
    numbers, scales = torch.empty(weight.shape, dtype=torch.uint8), torch.empty(len(weight), 1)
    for start in range(0, len(weight), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        numbers[rows], scales[rows] = _rounded(weight[rows].float(), in_pairs)
    # The matrix is not normalised, so the two rotations multiply the product by its size.
    scales /= math.gcd(weight.shape[1], BLOCK)
    return (_fbgemm if in_pairs else _onednn)(numbers.sub_(128).view(torch.int8), scales.flatten())


def _rounded(rows: Tensor, in_pairs: bool = False) -> tuple[Tensor, Tensor]:
    """The rotated rows as bytes within 127 of 128, and each row's scale.

    With `in_pairs`, two neighbours together stay within 128 once rounded, so that the sum of their
    products with any two bytes fits in 16 bits. That costs half a bit.
    """
    block = math.gcd(rows.shape[1], BLOCK)
    rotated = _hadamard(block)(rows.reshape(-1, block)).view_as(rows)
    reach = torch.cat((rotated, rotated[:, :-1:2] + rotated[:, 1::2]), 1) if in_pairs else rotated
    largest = torch.maximum(reach.amax(1, keepdim=True), -reach.amin(1, keepdim=True))
    scale = largest.div_(127).clamp_(min=torch.finfo(torch.float32).tiny)
    # The conversion rounds down.
    return torch.addcdiv(_ZERO_AND_A_HALF, rotated, scale, out=rotated).to(torch.uint8), scale


@cache
def _hadamard(size: int) -> Linear:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    product = exact(matrix.half(), None)
    # With AVX2, FBGEMM takes six rows at a time, and adds up a last one or two in another order.
    return lambda x: product(pad(x, (0, 0, 0, -len(x) % 6)))[: len(x)]


def _onednn(weight: Tensor, scales: Tensor) -> Linear:
    """The product of signed weights with unsigned bytes less 128. With VNNI it is the faster."""
    packed = torch.ops.onednn.qlinear_prepack(weight, None)
    zeros = torch.zeros(len(weight), dtype=torch.int64)
    product = torch.ops.onednn.qlinear_pointwise.default
    return lambda numbers: product(
        numbers, 1.0, 128, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )


def _fbgemm(weight: Tensor, scales: Tensor) -> Linear:
    """The same product. Without VNNI it is the faster, by three times for a few tokens."""
    zeros = torch.zeros(len(weight), dtype=torch.int64)
    with warnings.catch_warnings(action="ignore"):
        # torch has deprecated this type, and has no other way to the kernel.
        quantized = torch._make_per_channel_quantized_tensor(weight, scales.double(), zeros, 0)
    packed = torch.ops.quantized.linear_prepack(quantized, None)
    product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
    return lambda numbers: product(numbers.float().sub_(128), 1.0, 128, packed)


@cache
def _saturates() -> bool:
    """Without VNNI, the products of neighbours are added in 16 bits, which can overflow.

    The processor's flags do not settle what a library will use, so this tries the worst cases.
    """
    if _is_exact(_onednn, (127, 127, 127, 127)):
        return False
    if not _is_exact(_fbgemm, (1, 127, 127, 1), (127, 1, 127, 1)):
        raise MachineryError(
            'This torch has no sound 8-bit product for this processor. Set precision = "float32".'
        )
    say("This processor has no VNNI. Expect 8 bits to be about twice as fast as float32.")
    return True


def _is_exact(product: Callable[[Tensor, Tensor], Linear], *patterns: tuple[int, ...]) -> bool:
    weight = torch.tensor(patterns, dtype=torch.int8).repeat(64, 16)
    try:
        sums = product(weight, torch.ones(len(weight)))(torch.full((4, 64), 255, dtype=torch.uint8))
    except (AttributeError, RuntimeError):
        return False
    return bool(sums.eq(127 * weight.sum(1)).all())
