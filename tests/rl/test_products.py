import copy

import pytest
import torch

from rl_codet5.policy.products import onednn_is_faster, use_onednn

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN")


def layers(dtype=torch.float32):
    torch.manual_seed(0)
    return torch.nn.Sequential(
        torch.nn.Linear(5, 7),
        torch.nn.Linear(7, 9).requires_grad_(False),
        torch.nn.ReLU(inplace=True),
        torch.nn.Linear(9, 4, bias=False).requires_grad_(False),
    ).to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("shape", [(5,), (1, 5), (3, 6, 5)])
@pytest.mark.parametrize("repack", [False, True])
def test_outputs_and_gradients_are_torchs_own(shape, dtype, repack):
    plain = layers(dtype)
    use_onednn(fast := copy.deepcopy(plain), repack and dtype == torch.float32)
    inputs = torch.randn(shape, dtype=dtype)
    results = []
    for network in (plain, fast):
        output = network(inputs)
        output.square().sum().backward()
        results.append([output, network[0].weight.grad, network[0].bias.grad])
    torch.testing.assert_close(*results)


def test_8_bits_round_the_outputs_and_the_gradients_only_a_little(tiny):
    results = []
    for precision in ("float32", "int8"):
        policy = tiny("causal", trainable=True, precision=precision)
        output = policy.network(ids := torch.arange(2, 40)[None], labels=ids)
        output.loss.backward()
        results.append([output.logits, torch.cat([w.grad.flatten() for w in policy.weights])])
    # Rounding alone costs this tiny network 0.034 and 0.099, or 0.040 and 0.122 without VNNI.
    for exact, rounded, bound in zip(*results, (0.05, 0.15), strict=True):
        assert 1e-4 < (rounded - exact).norm() / exact.norm() < bound


def test_only_the_frozen_layers_change_library():
    use_onednn(network := layers())
    with torch.profiler.profile() as profile:
        network(torch.ones(2, 5))
    calls = [event.name for event in profile.events()]
    assert (calls.count("mkldnn::_linear_pointwise"), calls.count("aten::linear")) == (2, 1)


def test_the_choice_needs_nothing_that_the_torch_for_cuda_12_lacks(monkeypatch):
    chosen = onednn_is_faster()
    monkeypatch.delattr(torch.cpu, "get_capabilities", raising=False)
    assert onednn_is_faster() == chosen
