"""The model that is trained: an encoder-decoder or a causal one, with a LoRA adapter."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers.activations import NewGELUActivation

from reams.base.errors import InputError
from reams.methods.prompts import Prompts
from reams.models.local.backend import LocalModel
from reams.models.local.fast_loop import FastLoop
from reams.models.local.tokenizer import load_tokenizer
from reams.models.local.weights import load_network
from reams.models.spec import ModelSpec
from rl_codet5.config import Lora, TrainingSettings
from rl_codet5.policy import products
from rl_codet5.policy.form import ChatForm, PlainForm, Query
from rl_codet5.policy.tokenizer import keeping_code

# In the folder of an adapter that was trained in the chat form. No other is asked in it.
CHAT_MARK = "reams_chat.json"
# T5's context. It has no hard limit, but memory grows with the square of a prompt's length.
CONTEXT_TOKENS = 512
# A pass is one row, so beyond this its attention costs more than another pass would.
MOST_PASS_TOKENS = 1024


@dataclass(frozen=True)
class Policy:
    network: Any
    """Always in evaluation mode: with dropout, a rollout's probability is not the policy's."""
    form: PlainForm
    loop: FastLoop | None
    """The same weights in the fast loop, which writes the responses wherever it can."""
    program_tokens: int
    turns: int
    pass_tokens: int
    """How many it reads at once, where it keeps what their gradients need."""

    @property
    def tokenizer(self) -> Any:
        return self.form.tokenizer

    @property
    def weights(self) -> list[torch.Tensor]:
        """Those that are trained."""
        return [weight for weight in self.network.parameters() if weight.requires_grad]

    def fits(self, query: Query) -> bool:
        config, room = self.network.config, CONTEXT_TOKENS
        if not config.is_encoder_decoder:
            room = getattr(config, "max_position_embeddings", room) - self.program_tokens
        return len(query.ids) + len(query.healing) <= room


def is_chat(spec: ModelSpec, base: Path, config: TrainingSettings, adapter: Path | None) -> bool:
    """Whether the policy is asked as REAMS asks its code model."""
    if adapter is not None:
        return (adapter / CHAT_MARK).is_file()
    return config.chat_template and not config.has_own_prompt and LocalModel(spec, base).chat


def load_policy(
    spec: ModelSpec,
    base: Path,
    config: TrainingSettings,
    adapter: Path | None = None,
    *,
    prompts: Prompts | None = None,
    trainable: bool = False,
) -> Policy:
    """The base model with an adapter, if any: left apart to train it, or else merged for speed.

    In 8 bits it is always left apart, since the rounding is far larger than what it has learnt.
    Training with no adapter starts a new one, from torch's random state.
    """
    if adapter is None:
        tokenizer = keeping_code(load_tokenizer(base))
    else:
        # An adapter from elsewhere that brings no tokenizer was trained with the base's own.
        tokenizer = load_tokenizer(adapter if (adapter / "tokenizer.json").is_file() else base)
    if tokenizer.eos_token_id is None:
        raise InputError(f"The tokenizer of {spec.name} has no end-of-text token to end a program.")

    # Under torchrun, each process has a GPU of its own.
    on_gpu = spec.device == "cuda" and torch.cuda.is_available()
    placement = {"device_map": {"": torch.cuda.current_device()}} if on_gpu else {}
    is_apart = trainable or (spec.is_8_bit_on_a_cpu and adapter is not None)
    merged = spec.model_copy(update={"adapter": None if is_apart else adapter})
    with warnings.catch_warnings():
        # flan-t5's never were, whatever its settings say.
        warnings.filterwarnings("ignore", "Input and output embeddings are no longer tied")
        exact = merged.model_copy(update={"precision": "float32"})
        network = load_network(exact, base, **placement).requires_grad_(False)
    for module in list(network.modules()):
        if isinstance(getattr(module, "act", None), NewGELUActivation):
            module.act = torch.nn.GELU("tanh")  # The same function, in one kernel instead of eight.
    if trainable and adapter is None:
        network = _add_lora(network, config.lora)
    elif is_apart:
        network = PeftModel.from_pretrained(network, str(adapter), is_trainable=True)
    if spec.is_8_bit_on_a_cpu:
        products.use_eight_bits(network)
    elif not on_gpu and products.onednn_is_faster():
        products.use_onednn(network, repack=network.config.is_encoder_decoder)

    form: PlainForm
    if is_chat(spec, base, config, adapter):
        form = ChatForm(tokenizer, "", config.preamble, prompts or Prompts(), spec.enable_thinking)
    else:
        # A causal model needs to see where the question ends.
        is_ended = network.config.is_encoder_decoder or config.prompt.endswith("\n")
        form = PlainForm(tokenizer, config.prompt + ("" if is_ended else "\n"), config.preamble)
    local, loop = LocalModel(merged, base), None
    if local.is_fast and (not is_apart or products.has_plain_lora(network)):
        loop = cast(FastLoop, local.engine())
        if is_apart:
            products.follow_adapter(loop, network)
    limits = (
        config.program_tokens,
        config.turns,
        _pass_tokens(network.config.get_text_config(), spec),
    )
    return Policy(network.eval(), form, loop, *limits)


def _pass_tokens(config: Any, spec: ModelSpec) -> int:
    """Those that fit in half of `memory_gb`. A layer keeps about 24 vectors for each."""
    numbers = 24 * config.hidden_size * config.num_hidden_layers + 3 * config.vocab_size
    return min(int(spec.memory_gb * 1e9 / 2 / (4 * numbers)), MOST_PASS_TOKENS)


def _add_lora(network: Any, lora: Lora) -> Any:
    settings = LoraConfig(
        task_type="SEQ_2_SEQ_LM" if network.config.is_encoder_decoder else "CAUSAL_LM",
        r=lora.rank,
        lora_alpha=lora.alpha,
        target_modules=lora.modules if isinstance(lora.modules, str) else list(lora.modules),
    )
    try:
        return get_peft_model(network, settings)
    except ValueError as error:
        raise InputError(f"rl.lora.modules does not fit the policy: {error}") from None
