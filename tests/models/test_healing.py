"""A reply that is begun for the model can go on with any token that its tokenizer would use."""

import pytest
import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from reams.models.load import open_model
from reams.models.model import Prompt, Request
from reams.models.spec import ModelSpec

PROGRAM = "```python\nfrom sympy import *\n\nif x:\n    print(x)\n```"


def newlines_join_punctuation():
    """As in the tokenizers of SmolLM3, Llama 3 and Qwen."""
    words = pre_tokenizers.Split(Regex(r" ?\w+| ?[^\s\w]+\n*|\s+"), "isolated")
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return pre_tokenizers.Sequence([words, as_bytes]), decoders.ByteLevel()


def no_boundaries():
    """As in SentencePiece, where a token can span words."""
    return pre_tokenizers.Metaspace(prepend_scheme="never", split=False), decoders.Metaspace()


@pytest.fixture(params=[newlines_join_punctuation, no_boundaries])
def model(request, tmp_path):
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = request.param()
    trainer = trainers.BpeTrainer(special_tokens=["<e>"], max_token_length=7, show_progress=False)
    backend.train_from_iterator([f"Q\n{PROGRAM}", "import *\n", "Z"], trainer)
    PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<e>").save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text("{}")
    return open_model(ModelSpec(name="m"), tmp_path)


def liking(model, token):
    return torch.nn.functional.one_hot(torch.tensor(token), len(model.tokenizer))


@pytest.mark.parametrize("end", ["python\n", "import *", "import *\n", "x:\n", "x:\n  "])
def test_the_model_can_write_the_tokens_of_the_whole_text(model, end):
    prefill = PROGRAM[: PROGRAM.index(end) + len(end)]
    reply = model.start(0, Request(Prompt("Q\n", prefill=prefill), 99))
    whole = [*model.tokenizer.encode(f"Q\n{PROGRAM}"), model.tokenizer.eos_token_id]
    for token in whole[len(reply.prompt.ids) :]:
        reply.add(reply.choose(liking(model, token)))
    assert reply.prompt.ids + reply.tokens == whole
    assert reply.completion().text == PROGRAM


@pytest.mark.parametrize("temperature", [0, 5])
def test_the_model_cannot_write_anything_else_in_place_of_the_prefill(model, temperature):
    prefill = "```python\nfrom sympy import *\n"
    reply = model.start(0, Request(Prompt("Q\n", prefill=prefill), 3, temperature))
    assert reply.healing
    while not reply.finish:
        reply.add(reply.choose(1000 * liking(model, model.tokenizer.encode("Z")[0])))
    completion = reply.completion()
    assert completion.text.startswith(prefill) and completion.text.endswith("ZZZ")
    assert completion.prompt == f"Q\n{prefill}"
    assert completion.tokens == 3


def test_a_chat_template_and_an_encoders_input_are_left_whole(local):
    assert not local("llama3").start(0, Request(Prompt("Q\n"), 3)).healing
    assert not local("codet5p").start(0, Request(Prompt("Q", prefill="x\n"), 3)).healing
    assert local("llama3").start(0, Request(Prompt("Q", prefill="x\n"), 3)).healing
