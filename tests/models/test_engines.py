"""Both engines, token for token against transformers' own greedy `generate`."""

import json
import os
import random
import shutil
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from reams.base.errors import InputError, MachineryError
from reams.models.aloud import Aloud
from reams.models.hub import fetch_model
from reams.models.load import open_model
from reams.models.local import attention, fast_loop, products
from reams.models.local.fast_loop import FastLoop, guess
from reams.models.local.generate import Generate
from reams.models.local.products import exact, fuse
from reams.models.local.weights import load_options
from reams.models.model import Prompt, Request
from reams.models.spec import ModelSpec

TEXTS = ["x", "Add 2 and 2.", "Add 2 and 3.", "Add 2 and 2.", "Solve " + "x + " * 12 + "1 = 0", "∫"]
REQUESTS = [Request(Prompt(text), 6 + 4 * number) for number, text in enumerate(TEXTS)]


def written(model, requests):
    replies = [model.start(index, request) for index, request in enumerate(requests)]
    ended = [reply.index for reply in model.engine().write(replies)]
    assert sorted(ended) == list(range(len(requests)))
    return [reply.tokens for reply in replies]


def reference(model, requests, network=None):
    """One prompt at a time, with none of the kit's code in the way."""
    seq2seq = model.spec.name == "codet5p"
    kind = AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM
    network = network or kind.from_pretrained(model.folder, dtype=torch.float32)
    found = []
    for request in requests:
        ids = torch.tensor([model.start(0, request).prompt.ids])
        whole = network.generate(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=request.max_tokens,
            do_sample=False,
            repetition_penalty=1.0,
        )
        found.append(whole[0, 1 if seq2seq else ids.shape[1] :].tolist())
    return found


@pytest.mark.parametrize("name", ["codellama", "llama3", "qwen", "smollm3"])
@pytest.mark.parametrize("page", [4, 64])
def test_both_engines_write_what_generate_writes(local, name, page, device, monkeypatch):
    monkeypatch.setattr(attention, "PAGE", page)
    monkeypatch.setattr(fast_loop, "PROMPT_CHUNK", 16)
    monkeypatch.setattr(products, "WIDEST_PRODUCT", 10 * page)
    fast, plain = local(name, batch=3), local(name, batch=4, engine="generate", device=device)
    expected = reference(fast, REQUESTS)
    assert len({token for tokens in expected for token in tokens}) > 15
    assert (type(fast.engine()), type(plain.engine())) == (FastLoop, Generate)
    assert written(fast, REQUESTS) == expected
    assert written(plain, REQUESTS) == expected


@pytest.mark.parametrize("name", ["gpt2", "codet5p"])
def test_other_architectures_fall_back_to_generate(local, name, device):
    model = local(name, device=device)
    assert isinstance(model.engine(), Generate)
    assert model.engine().network.dtype == torch.float32
    assert written(model, REQUESTS) == reference(model, REQUESTS)


def test_a_prompt_that_fills_the_context_is_not_dragged_past_it_by_its_batch(local):
    replies = dict(local("gpt2").complete([Request(Prompt("q" * n), 20) for n in (125, 5)]))
    assert (replies[0].tokens, replies[1].tokens) == (3, 20)


def test_a_real_model_writes_the_same_programs_on_both_engines():
    name, revision = (
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    )
    try:
        folder = fetch_model(ModelSpec(name=name, revision=revision))
    except MachineryError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    prompts = [Prompt(f"Print {text} in Python.", prefill="```python\n") for text in ("2+2", "π")]
    requests = [Request(prompt, 16, stop=("\n```",)) for prompt in prompts]
    fast, plain = (
        written(open_model(ModelSpec(name=name, engine=engine), folder), requests)
        for engine in ("auto", "generate")
    )
    assert fast == plain


@pytest.mark.parametrize(
    "change",
    [
        {"model_type": "gemma"},
        {"hidden_act": "gelu"},
        {"use_sliding_window": True},
        {"rope_scaling": {"type": "dynamic"}},
        {"rope_parameters": {"rope_type": "longrope"}},
        {"quantization_config": {"bits": 4}},
    ],
)
def test_the_loop_declines_what_it_does_not_compute(change, tmp_path):
    def is_fast(config):
        (tmp_path / "config.json").write_text(json.dumps(config))
        return open_model(ModelSpec(name="m"), tmp_path).is_fast

    assert is_fast({"model_type": "llama"})
    assert not is_fast({"model_type": "llama"} | change)


@pytest.mark.parametrize("temperature", [0.0, 0.8])
@pytest.mark.parametrize("right", [0, 2, 99])
def test_guesses_save_steps_and_change_nothing(local, monkeypatch, right, temperature):
    model, requests = local("llama3"), [Request(Prompt("Add 2 and 2."), 24, temperature)]
    monkeypatch.setattr(fast_loop, "guess", lambda ids, most: [])
    [expected] = written(model, requests)
    whole, steps = model.start(0, requests[0]).prompt.ids + expected, []

    def oracle(ids, most):
        steps.append(most)
        ahead = whole[len(ids) : len(ids) + max(0, most)]
        return ahead[:right] + [token ^ 1 for token in ahead[right:]]

    monkeypatch.setattr(fast_loop, "guess", oracle)
    assert written(model, requests) == [expected]
    assert len(steps) <= 2 + len(expected) / min(right + 1, fast_loop.GUESS_UP_TO)


def test_a_guess_continues_the_longest_match():
    assert guess([1, 2, 3, 4, 5, 9, 2, 7, 1, 2], 5) == [3, 4]
    assert guess([1, 2, 3], 5) == []
    assert guess([1, 2, 1], 0) == []


def test_a_sample_depends_on_its_seed_and_not_on_its_batch_or_engine(local, device):
    samples = [replace(request, temperature=1.0, seed=7) for request in REQUESTS]
    together = written(local("llama3"), samples)
    assert written(local("llama3", batch=1), samples[::-1])[::-1] == together
    assert written(local("llama3", engine="generate", device=device), samples) == together
    assert written(local("llama3"), [replace(samples[-1], seed=8)]) != together[-1:]


@pytest.mark.parametrize("tokens", [400, 1])
def test_the_loop_keeps_to_its_memory_and_reads_a_shared_start_once(local, monkeypatch, tokens):
    monkeypatch.setattr(attention, "PAGE", 8)
    model = local("qwen", memory_gb=tokens * 256e-9)
    loop, widths, pools, fed = model.engine(), [], [], []
    forward = loop.forward

    def watched(rows, pages):
        widths.append(len(rows))
        pools.append(pages.keys.nbytes + pages.values.nbytes)
        fed.extend(len(row.feed) for row in rows if not row.reply.tokens)
        return forward(rows, pages)

    monkeypatch.setattr(loop, "forward", watched)
    requests = [Request(Prompt("q" * 80 + str(n)), 1 + n % 9) for n in range(20)]
    assert written(model, requests) == reference(model, requests)
    longest = 120  # tokens, of 256 bytes each
    assert max(widths) == max(1, tokens // longest)
    assert max(pools) <= (max(tokens, longest) + longest) * 256
    assert sum(fed) < len(requests) * longest / 4


def test_a_row_that_gives_up_its_pages_goes_on_where_it_was(local, monkeypatch):
    monkeypatch.setattr(attention, "PAGE", 8)
    monkeypatch.setattr(fast_loop, "HEADROOM", 12)
    model = local("qwen", chat=False, memory_gb=120 * 256e-9)
    admit, resumed = fast_loop._admit, []

    def watched(reply, *others):
        resumed.append(bool(reply.tokens))
        return admit(reply, *others)

    monkeypatch.setattr(fast_loop, "_admit", watched)
    requests = [Request(Prompt("q" * 9 + letter), 50) for letter in "ABCDEFG"]
    assert written(model, requests) == reference(model, requests)
    assert any(resumed)


def test_a_small_machine_gives_a_batch_less_memory_than_was_asked(local, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=6e9))
    # A token of this model takes 256 bytes.
    assert local("qwen", memory_gb=8).engine().cache_tokens == 2e9 / 256
    assert local("qwen", memory_gb=1).engine().cache_tokens == 1e9 / 256


def test_random_batches_are_written_as_their_prompts_are_alone(local, monkeypatch):
    monkeypatch.setattr(attention, "PAGE", 4)
    monkeypatch.setattr(fast_loop, "PROMPT_CHUNK", 16)
    rng = random.Random(0)
    texts = ["".join(rng.choices(["q", "w", "qwqwqwq"], k=rng.randint(1, 12))) for _ in range(40)]
    requests = [Request(Prompt(text), rng.choice([1, 2, 5, 20])) for text in texts]
    expected = reference(local("llama3", chat=False), requests)
    for batch in (2, 7, 64):
        assert written(local("llama3", chat=False, batch=batch), requests) == expected


def test_sixteen_bit_storage_changes_no_weight():
    layer = torch.nn.Linear(64, 8, bias=False, dtype=torch.bfloat16)
    # Down to where float16 without the scale would keep one or two bits.
    layer.weight.data = (torch.logspace(-7, 1, 512).view(8, 64)).bfloat16()
    assert torch.equal(fuse(exact, layer)(torch.eye(64)), layer.weight.float().T)


def test_the_loop_works_without_torchs_private_kernels(local, monkeypatch):
    def absent(*_):
        raise RuntimeError("Didn't find engine for operation")

    monkeypatch.setattr(torch.ops.quantized, "linear_prepack_fp16", absent)
    model = local("llama3")
    assert written(model, REQUESTS) == reference(model, REQUESTS)


@pytest.mark.parametrize("engine", ["auto", "generate"])
def test_replies_come_as_they_end_and_a_batch_can_be_abandoned(local, engine):
    model = local("qwen", engine=engine)
    replies = [model.start(0, Request(Prompt("x"), tokens)) for tokens in (2, 400)]
    replies[1].add = replies[1].tokens.append  # It never ends.
    writing = model.engine().write(replies)
    assert next(writing) is replies[0]
    writing.close()
    assert len(replies[1].tokens) < 400
    assert replies[0].seconds > 0


def test_batches_shrink_after_running_out_of_memory(local, monkeypatch):
    model = local("llama3", engine="generate")
    network, room = model.engine().network, 2

    def limited(_, arguments, options):
        # Only after some replies have ended, as when the keys and values outgrow the GPU.
        late = options["position_ids"].max() > 140
        if len(options["input_ids"]) > room and (late or not room):
            raise torch.OutOfMemoryError("CUDA out of memory")

    network.register_forward_pre_hook(limited, with_kwargs=True)
    requests = [Request(Prompt("q" * (60 + number)), 3 + 20 * number) for number in range(4)]
    assert written(model, requests) == reference(model, requests)
    assert model.engine().batch == 2
    room = 0
    with pytest.raises(MachineryError, match="single prompt"):
        written(model, requests)


def test_bfloat16_runs_and_has_its_own_identity(local, device):
    model = local("codellama", precision="bfloat16", device=device)
    assert model.engine().network.dtype == torch.bfloat16
    assert all(written(model, REQUESTS))
    assert model.identity != local("codellama", device=device).identity


def test_the_reasoner_asks_bitsandbytes_for_8_bits_on_one_gpu():
    options = load_options(ModelSpec(name="m", precision="int8", device="cuda"))
    assert options["quantization_config"].load_in_8bit
    assert options["device_map"] == {"": 0}


def test_a_missing_gpu_is_one_message(local, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(MachineryError, match="is to run on CUDA"):
        local("llama3", device="cuda").engine()


@pytest.mark.parametrize("name", ["llama3", "codet5p"])
def test_an_adapter_is_applied(local, name, device, tmp_path):
    from peft import LoraConfig, get_peft_model

    base = local(name, engine="generate", device=device)
    before = written(base, REQUESTS)
    kind = AutoModelForSeq2SeqLM if name == "codet5p" else AutoModelForCausalLM
    lora = LoraConfig(target_modules="all-linear", init_lora_weights=False, lora_alpha=64)
    adapted = get_peft_model(kind.from_pretrained(base.folder, dtype=torch.float32), lora).eval()
    adapted.save_pretrained(tmp_path)
    model = local(name, adapter=tmp_path, device=device)
    assert written(model, REQUESTS) == reference(model, REQUESTS, adapted) != before
    assert model.identity != base.identity
    with pytest.raises(InputError, match="trained on"):
        local("gpt2", adapter=tmp_path).engine()


def test_closing_frees_the_weights_and_a_request_loads_them_again(local):
    import weakref

    model = local("qwen", engine="generate")
    first = written(model, REQUESTS[:1])
    network = weakref.ref(model.engine().network)
    model.close()
    assert network() is None
    assert written(model, REQUESTS[:1]) == first


def test_damaged_weights_are_never_a_reply(tiny, tmp_path):
    from safetensors.torch import load_file, save_file

    folder = shutil.copytree(tiny("qwen"), tmp_path / "model")
    shard = sorted(folder.glob("*.safetensors"))[-1]
    weights = {name: weight.clone() for name, weight in load_file(shard).items()}

    def ask():
        return list(open_model(ModelSpec(name="m"), folder).complete(REQUESTS[:1]))

    save_file({name: weight * torch.nan for name, weight in weights.items()}, shard)
    with pytest.raises(MachineryError, match="not numbers"):
        ask()
    save_file(dict(list(weights.items())[1:]), shard)
    with pytest.raises(InputError, match="1 missing"):
        ask()
    shard.write_bytes(b"torn")
    with pytest.raises(MachineryError, match="cannot be loaded"):
        ask()


def test_a_reply_is_shown_piece_by_piece_as_it_is_written(local):
    pieces = []
    [(_, reply)] = Aloud(local("qwen"), pieces.append).complete([Request(Prompt("Add 2."), 12)])
    assert "".join(pieces).startswith(reply.text.rstrip("\ufffd"))
    assert sum(map(bool, pieces)) > 3
