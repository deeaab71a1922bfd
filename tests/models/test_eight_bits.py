"""The fast loop in 8 bits: close to float32 on any processor, and the same in any batch."""

import os
import subprocess
import sys

import pytest
import torch

from reams.base.errors import MachineryError
from reams.models.local import products
from reams.models.local.fast_loop import FastLoop
from reams.models.local.generate import Generate
from reams.models.local.products import eight_bit
from reams.models.model import Prompt, Request
from tests.models.test_engines import REQUESTS, written


def relative_error(inputs, outliers=1):
    torch.manual_seed(0)
    weight, bias, x = torch.randn(200, inputs).bfloat16(), torch.randn(200), torch.randn(9, inputs)
    x[:, ::97] *= outliers
    x[0] = 0
    exact = x @ weight.float().T + bias
    return float((eight_bit(weight, bias)(x) - exact).norm() / exact.norm())


@pytest.mark.parametrize(("inputs", "outliers"), [(512, 1), (512, 100), (48, 1), (7, 1)])
def test_a_product_is_within_a_fiftieth_even_with_outliers(inputs, outliers, monkeypatch):
    monkeypatch.setattr(products, "WIDEST_8_BIT_PRODUCT", 90)
    assert 0 < relative_error(inputs, outliers) < 0.02


def test_the_likeliest_tokens_get_their_exact_scores():
    torch.manual_seed(0)
    weight, x = torch.randn(300, 64).bfloat16(), torch.randn(5, 64)
    scores = products.with_exact_leaders(eight_bit(weight, None), weight)(x)
    torch.testing.assert_close(scores.topk(2).values, (x @ weight.float().T).topk(2).values)


def test_a_processor_without_vnni_is_nearly_as_right_and_is_told_its_speed():
    code = "from tests.models.test_eight_bits import *; print(relative_error(512))"
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    ran = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert 0 < float(ran.stdout) < 0.015
    assert b"no VNNI" in ran.stderr


@pytest.mark.parametrize("sign", [1, -1])
def test_without_vnni_the_largest_weights_and_inputs_do_not_overflow(sign, monkeypatch):
    monkeypatch.setattr(products, "_saturates", lambda: True)
    # The rotation turns these into rows whose numbers are all equal.
    x = torch.zeros(3, 128)
    x[:, ::64] = 1
    torch.testing.assert_close(eight_bit(sign * x, None)(x), sign * x @ x.T, rtol=0.02, atol=0)


def test_a_processor_with_no_sound_product_is_refused(monkeypatch):
    for library in ("_onednn", "_fbgemm"):
        monkeypatch.setattr(products, library, lambda *_: lambda _: torch.zeros(1))
    with pytest.raises(MachineryError, match="float32"):
        products._saturates.__wrapped__()


@pytest.mark.parametrize("name", ["codellama", "llama3", "qwen", "smollm3"])
def test_it_mostly_chooses_what_float32_chose(local, name):
    expected, agreed = written(local(name), REQUESTS), []
    model = local(name, precision="int8")
    replies = [model.start(index, request) for index, request in enumerate(REQUESTS)]
    for reply in replies:

        def forced(logits, reply=reply, choose=reply.choose):
            token = expected[reply.index][len(reply.tokens)]
            agreed.append(choose(logits) == token)
            return token

        reply.choose = forced
    assert len(list(model.engine().write(replies))) == len(REQUESTS)
    # Random weights leave many near ties, where a trained model has few.
    assert sum(agreed) > 0.8 * len(agreed)


def test_a_reply_is_the_same_in_any_batch_and_any_memory(local):
    requests = [Request(Prompt("qw" * n), 150, temperature=1.0, seed=n) for n in range(1, 40, 4)]
    alone = written(local("llama3", precision="int8", batch=1), requests)
    assert written(local("llama3", precision="int8"), requests) == alone
    assert written(local("llama3", precision="int8", memory_gb=1e-4), requests) == alone


def test_it_shares_no_cached_reply_with_float32_or_bitsandbytes(local):
    fast, plain = (local("llama3", precision="int8", engine=each) for each in ("auto", "generate"))
    assert len({fast.identity, plain.identity, local("llama3").identity}) == 3
    assert " int8 cpu " in plain.identity
    assert (type(fast.engine()), type(plain.engine())) == (FastLoop, Generate)
    assert fast.engine().cache_tokens == 2 * local("llama3").engine().cache_tokens
