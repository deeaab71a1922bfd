"""Tiny real networks with random weights, and a toy task that they can learn in seconds.

The toy's warm start shows a sum and a difference equally often. Only the sum is right.
"""

import json
import shutil

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import (
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
    T5Config,
    T5ForConditionalGeneration,
)

from reams.models.spec import ModelSpec
from rl_codet5.ablation import Ablation
from rl_codet5.arms import OwnArm
from rl_codet5.config import TrainingSettings
from rl_codet5.policy.policy import load_policy

PROGRAMS = ("print(5 + 2)", "print(5 - 2)")
QUESTIONS = [f"Add them, {letter}." for letter in "abcdefghijklmnopqrst"]


class Trainable(Ablation):
    def trained(self, method, seed):
        if method in self.arms:
            self.train(method, seed)
        return self.model(method, seed)


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def bases(tmp_path_factory):
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<pad>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([*PROGRAMS, "Add them,"], trainer)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="<pad>", eos_token="</s>"
    )
    shared = {"vocab_size": len(tokenizer), "pad_token_id": 0, "eos_token_id": 1}
    shared["tie_word_embeddings"] = False
    t5 = T5Config(
        d_model=64, d_kv=16, d_ff=64, num_layers=1, num_heads=2, decoder_start_token_id=0, **shared
    )
    llama = LlamaConfig(
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.2,
        **shared,
    )
    torch.manual_seed(0)
    folders = {}
    for kind, network in {
        "seq2seq": T5ForConditionalGeneration(t5),
        "causal": LlamaForCausalLM(llama),
    }.items():
        # At this scale LoRA alone can make the network sure of a token, and does not overshoot.
        network.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn_like(network.lm_head.weight))
        folders[kind] = tmp_path_factory.mktemp(kind)
        network.save_pretrained(folders[kind])
        tokenizer.save_pretrained(folders[kind])
    folders["chat"] = shutil.copytree(folders["causal"], tmp_path_factory.mktemp("chat") / "model")
    (folders["chat"] / "chat_template.jinja").write_text(
        "{% for m in messages %}<pad>{{ m.role }}\n{{ m.content }}</s>{% endfor %}"
    )
    return folders


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """The toy's settings, with some changed. A table is merged with the toy's own."""
    file = tmp_path_factory.mktemp("toy") / "toy.jsonl"
    lines = [{"question": q, "answer": 7, "program": p} for q in QUESTIONS for p in PROGRAMS]
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))

    def config(**changes):
        settings = {
            "prompt": "{question}",
            "preamble": "",
            "program_tokens": 8,
            "checkpoint_every": 2,
            "data": {"file": file, "generated_weight": 0},
            "warm": {"steps": 40, "batch": 16, "learning_rate": 4e-3},
            "ppo": {"steps": 4, "batch": 16, "minibatch": 8, "learning_rate": 5e-4},
        }
        for name, value in changes.items():
            settings[name] = settings.get(name, {}) | value if isinstance(value, dict) else value
        return TrainingSettings(**settings)

    return config


@pytest.fixture(scope="session")
def ablation(bases, toy, sandbox):
    def make(out, kind="seq2seq", arms=None, device="cpu", scored=None, **changes):
        precision = changes.pop("precision", "float32")
        spec = ModelSpec(name=f"tiny/{kind}", device=device, precision=precision)
        own = {name: OwnArm(**table) for name, table in (arms or {}).items()}
        inputs = {spec.name: bases[kind]}
        return Trainable(toy(**changes), spec, inputs, out, sandbox, scored or {}, own)

    return make


@pytest.fixture(scope="session")
def tiny(bases, toy):
    def load(kind="seq2seq", adapter=None, trainable=False, device="cpu", **changes):
        torch.manual_seed(0)
        spec = ModelSpec(name=kind, device=device, precision=changes.pop("precision", "float32"))
        return load_policy(spec, bases[kind], toy(**changes), adapter, trainable=trainable)

    return load


@pytest.fixture(scope="session")
def warm(ablation, tmp_path_factory):
    out = tmp_path_factory.mktemp("warm")
    ablation(out).trained("codet5-warm", 0)
    return out


@pytest.fixture
def out(warm, tmp_path):
    """A folder in which the warm start has been trained."""
    return shutil.copytree(warm, tmp_path / "training")


@pytest.fixture
def own_file(tmp_path):
    def write(text):
        (path := tmp_path / "mine.py").write_text(text)
        return path

    return write
