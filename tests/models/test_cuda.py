"""What the libraries do only on CUDA, with each made to believe that it is there."""

import os
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest
import torch
from transformers import AutoModelForCausalLM
from transformers.integrations import hub_kernels

from reams.base.errors import MachineryError
from reams.models.local import weights
from reams.models.model import Prompt, Request
from reams.models.spec import ModelSpec

FREE, RESERVED = 10**6, 10**7
# The torch for CUDA 12 has none, and compiles nothing.
triton = getattr(getattr(torch.backends, "python_native", None), "triton", None)


@pytest.fixture
def cuda(monkeypatch):
    """An A100 with no network. The tensors stay on the CPU."""
    held = {"reserved": RESERVED}
    loading = weights.load_pretrained

    def load_pretrained(kind, folder, device_map, **options):
        assert device_map == {"": 0}
        held["reserved"] = RESERVED
        return loading(kind, folder, **options)

    monkeypatch.setattr(weights, "load_pretrained", load_pretrained)
    monkeypatch.setattr(weights, "check_cuda", lambda: None)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(hub_kernels, "get_device_type", lambda device: "cuda")
    believed = {
        "get_device_capability": lambda device=None: (8, 0),
        "current_device": lambda: 0,
        "is_initialized": lambda: True,
        "empty_cache": lambda: held.update(reserved=0),
        "mem_get_info": lambda: (FREE + RESERVED - held["reserved"], 0),
    }
    for name, answer in believed.items():
        monkeypatch.setattr(torch.cuda, name, answer)
    yield
    torch.backends.cuda.enable_cudnn_sdp(True)
    if triton:
        triton.enable()


def test_transformers_by_itself_asks_the_hub_for_kernels(cuda, tiny):
    """So the next test can fail."""
    with pytest.raises(Exception, match="kernels-community"):
        AutoModelForCausalLM.from_pretrained(tiny("llama3"))


@pytest.mark.parametrize("name", ["codellama", "llama3", "qwen", "codet5p"])
def test_a_model_runs_on_cuda_with_no_hub(cuda, local, name):
    [(_, reply)] = local(name, device="cuda").complete([Request(Prompt("Add 2 and 2."), 3)])
    assert reply.tokens > 0


def test_neither_cudnns_attention_nor_a_compiler_is_used(cuda, local):
    assert torch.backends.cuda.cudnn_sdp_enabled() and (not triton or triton.enabled)
    local("qwen", device="cuda").engine()
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert not (triton and triton.enabled)


def test_memory_that_torch_only_reserved_counts_as_free(cuda, local):
    # Keys and values, 2 layers, 2 heads of 8 numbers, 4 bytes each.
    expected = int(0.6 * (FREE + RESERVED) / (2 * 2 * 2 * 8 * 4))
    assert local("qwen", device="cuda").engine().cache_tokens == expected


def test_a_torch_with_no_code_for_the_gpu_is_one_message(monkeypatch):
    def ones(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nMore text")

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    with pytest.raises(MachineryError, match=r"no kernel image is available\)"):
        weights.check_cuda()


@pytest.mark.skipif(sys.platform != "linux", reason="bitsandbytes is locked for Linux")
def test_int8_weights_are_8_bits_and_score_like_the_originals(tiny, device):
    exact, small = (
        weights.load_network(
            ModelSpec(name="m", precision=precision, device=device), tiny("llama3")
        )
        for precision in ("float32", "int8")
    )
    assert small.model.layers[0].mlp.up_proj.weight.dtype == torch.int8
    with torch.inference_mode():
        ids = torch.arange(5, 25, device=device)[None]
        scores = torch.stack([net(ids).logits.float().flatten() for net in (exact, small)])
    assert torch.corrcoef(scores)[0, 1] > 0.95


# bitsandbytes looks at the processor once, when it is imported.
ON_A_NEW_PROCESSOR = """
import sys, kernels
from reams.models.local import weights

kernels.get_kernel = lambda name, **_: print(name)

class Believer:
    def find_spec(self, name, *_):
        if name == "bitsandbytes.backends.cpu.ops":
            sys.modules["bitsandbytes.functional"].has_avx512bf16 = lambda: True

sys.meta_path.insert(0, Believer())
weights._import_bitsandbytes()
assert sys.modules["kernels"] is kernels
print(sys.modules["bitsandbytes.backends.cpu.ops"].gemm_4bit_forward_kernel)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="bitsandbytes is locked for Linux")
def test_bitsandbytes_asks_the_hub_for_no_code():
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    command, root = [sys.executable, "-c", ON_A_NEW_PROCESSOR], Path(__file__).parents[2]
    done = subprocess.run(command, capture_output=True, text=True, cwd=root, env=environment)
    assert done.stdout == "None\n", done.stderr


def test_codellamas_turns_are_encoded_as_meta_encodes_them(local):
    model = local("codellama")
    tokenizer = model.tokenizer

    def alone(text):
        return [tokenizer.bos_token_id, *tokenizer.encode(text, add_special_tokens=False)]

    assert tokenizer.convert_ids_to_tokens(alone("[INST]")[1]) == "▁"
    expected = [*alone("[INST] A [/INST] B "), tokenizer.eos_token_id, *alone("[INST] Q [/INST]")]
    assert model.start(0, Request(Prompt("Q", (("A", "B"),)), 5)).prompt.ids == expected
