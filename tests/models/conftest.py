"""Tiny random models with the architectures and file layouts of the profiles' real ones."""

import json

import pytest

CORPUS = ["def f(x):\n    return x + 1\n\tprint(f(2))\n```python\nimport sympy\n```"] * 2

# Each has the traits of the real template that matter: BOS, trimming, spaces, a date.
CODELLAMA_TEMPLATE = (
    "{% for m in messages %}{% if m.role == 'user' %}"
    "{{ bos_token }}[INST] {{ m.content | trim }} [/INST]"
    "{% elif m.role == 'assistant' %}{{ ' ' }}{{ m.content | trim }} {{ eos_token }}"
    "{% else %}{{ raise_exception('no system turn') }}{% endif %}{% endfor %}"
)
LLAMA3_TEMPLATE = (
    "{{ bos_token }}Today Date: {{ date_string or strftime_now('%d %b %Y') }}<|eot_id|>"
    "{% for m in messages %}<|start_header_id|>{{ m.role }}<|end_header_id|>{{ '\n\n' }}"
    "{{ m.content | trim }}<|eot_id|>{% endfor %}{% if add_generation_prompt %}"
    "<|start_header_id|>assistant<|end_header_id|>{{ '\n\n' }}{% endif %}"
)
QWEN_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 512,
    # Wide enough that attention is sharp, so a wrong position or mask changes the tokens.
    "initializer_range": 0.3,
}


def byte_level(specials):
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(CORPUS, 300, special_tokens=specials, show_progress=False)
    return tokenizer


def save(folder, config, tokenizer, dtype, **generation):
    import torch
    from transformers import AutoModelForCausalLM

    torch.manual_seed(0)
    config.vocab_size = len(tokenizer)
    network = AutoModelForCausalLM.from_config(config)
    for weight in network.parameters():
        if weight.dim() == 1:  # Biases and norms start at 0 and 1, which would hide their misuse.
            weight.data += 0.2 * torch.randn_like(weight)
    network.generation_config.update(**generation)
    network.to(getattr(torch, dtype)).save_pretrained(folder, max_shard_size="30KB")
    tokenizer.save_pretrained(folder)


def make_codellama(folder):
    from transformers import CodeLlamaTokenizer, LlamaConfig

    pieces = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    pieces += ["▁", "▁▁", "▁x", *map(chr, range(33, 127))]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = CodeLlamaTokenizer(vocab=vocabulary, merges=[("▁", "▁"), ("▁", "x")])
    tokenizer.chat_template = CODELLAMA_TEMPLATE
    save(folder, LlamaConfig(**SHAPE, rope_theta=1e6), tokenizer, "bfloat16")


def make_llama3(folder):
    from tokenizers.processors import TemplateProcessing
    from transformers import LlamaConfig, PreTrainedTokenizerFast

    bos = "<|begin_of_text|>"
    backend = byte_level(
        [bos, "<|end_of_text|>", "<|eot_id|>", "<|start_header_id|>", "<|end_header_id|>"]
    )._tokenizer
    backend.post_processor = TemplateProcessing(f"{bos} $A", special_tokens=[(bos, 0)])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token=bos,
        eos_token="<|eot_id|>",
        chat_template=LLAMA3_TEMPLATE,
        clean_up_tokenization_spaces=True,
    )
    rope = {
        "rope_type": "llama3",
        "rope_theta": 5e5,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    }
    config = LlamaConfig(**SHAPE, num_key_value_heads=2, rope_parameters=rope, eos_token_id=[1, 2])
    save(folder, config, tokenizer, "bfloat16", do_sample=True, temperature=0.6, top_p=0.9)


def qwen_tokenizer():
    from transformers import Qwen2Tokenizer

    specials = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    saved = json.loads(byte_level(specials).to_str())["model"]
    return Qwen2Tokenizer(
        vocab=saved["vocab"],
        merges=[tuple(merge) for merge in saved["merges"]],
        eos_token="<|im_end|>",
        extra_special_tokens=["<|im_start|>"],
        chat_template=QWEN_TEMPLATE,
    )


def make_qwen(folder):
    from transformers import Qwen2Config

    config = Qwen2Config(**SHAPE, num_key_value_heads=2, tie_word_embeddings=True, eos_token_id=2)
    save(folder, config, qwen_tokenizer(), "float32", do_sample=True, repetition_penalty=1.5)


def make_smollm3(folder):
    """No rotary embedding on its second layer, and a template that thinks unless told not to."""
    from transformers import SmolLM3Config

    tokenizer = qwen_tokenizer()
    empty = "{% if enable_thinking is defined and not enable_thinking %}<think></think>{% endif %}"
    tokenizer.chat_template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
        f"{empty}{{% endif %}}{{{{ m.content }}}}<|im_end|>\n{{% endfor %}}"
        f"{{% if add_generation_prompt %}}<|im_start|>assistant\n{empty}{{% endif %}}"
    )
    ids = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    config = SmolLM3Config(**SHAPE, **ids, num_key_value_heads=2, no_rope_layer_interval=2)
    save(folder, config, tokenizer, "bfloat16")


def make_gpt2(folder):
    from transformers import GPT2Config

    tokenizer = qwen_tokenizer()
    tokenizer.chat_template = None
    config = GPT2Config(
        n_embd=32, n_layer=2, n_head=4, n_positions=128, initializer_range=0.3, eos_token_id=2
    )
    save(folder, config, tokenizer, "float32")


def make_codet5p(folder):
    """As the hub has it: a float16 pickle, no tokenizer.json, and sentinels stored as objects."""
    import torch
    from transformers import T5Config, T5ForConditionalGeneration

    def stored(text):
        return {"content": text, "lstrip": True, "normalized": True, "rstrip": False}

    sentinels = [f"<extra_id_{number}>" for number in reversed(range(100))]
    tokenizer = byte_level(["<pad>", "<s>", "</s>", "<unk>", "<mask>", *sentinels])
    tokenizer.save_model(str(folder))
    special = {f"{name}_token": stored(f"<{name}>") for name in ("pad", "unk", "mask")}
    special |= {"bos_token": stored("<s>"), "eos_token": stored("</s>")}
    settings = {name: token | {"__type": "AddedToken"} for name, token in special.items()}
    settings |= {"tokenizer_class": "RobertaTokenizer", "model_max_length": 512}
    special["additional_special_tokens"] = [stored(text) for text in sentinels]
    (folder / "special_tokens_map.json").write_text(json.dumps(special))
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))

    torch.manual_seed(0)
    config = T5Config(
        vocab_size=tokenizer.get_vocab_size(),
        **{"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4},
        **{"n_positions": 128, "decoder_start_token_id": 0, "eos_token_id": 2},
        initializer_factor=3.0,
        dtype="float16",
    )
    torch.save(T5ForConditionalGeneration(config).half().state_dict(), folder / "pytorch_model.bin")
    config.save_pretrained(folder)


def make_minilm(folder):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "add", "two", "numbers", "plot", "it"]
    BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    BertModel(BertConfig(**SHAPE, vocab_size=len(words))).save_pretrained(folder)
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 8}')


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives the folder of the tiny model of a name, such as `llama3`."""
    folders = {}

    def folder(name):
        if name not in folders:
            folders[name] = tmp_path_factory.mktemp(name)
            globals()[f"make_{name}"](folders[name])
        return folders[name]

    return folder


@pytest.fixture
def local(tiny):
    """Opens a tiny model, with these settings."""
    from reams.models.load import open_model
    from reams.models.spec import ModelSpec

    return lambda name, **settings: open_model(ModelSpec(name=name, **settings), tiny(name))


@pytest.fixture(autouse=True)
def one_thread():
    """Tiny products gain nothing from threads, and lose much when the cores are shared."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
