"""The model that is trained: an encoder-decoder or a causal one, with a LoRA adapter."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from reams.errors import InputError
from reams.models.tokenizer import load_tokenizer
from rl_codet5.config import Config, Lora
from rl_codet5.tokenizer import mend

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Policy:
    network: Any
    """Always in evaluation mode: with dropout, a rollout's probability is not the policy's."""
    tokenizer: Any
    prompt: str
    preamble: str
    """What its programs start with. It is neither read nor written by the network."""

    @property
    def seq2seq(self) -> bool:
        return bool(self.network.config.is_encoder_decoder)

    def ask(self, question: str) -> str:
        text = self.prompt.replace("{question}", question)
        # A causal model needs to see where the question ends.
        return text if self.seq2seq or text.endswith("\n") else text + "\n"

    def query(self, question: str) -> Tokens:
        return tuple(self.tokenizer.encode(self.ask(question), verbose=False))

    def response(self, text: str) -> Tokens:
        ids = self.tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return (*ids, self.tokenizer.eos_token_id)

    def text(self, response: Tokens) -> str:
        return str(
            self.tokenizer.decode(
                response, skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        )


def load_policy(
    base: Path,
    config: Config,
    adapter: Path | None = None,
    *,
    device: str = "cpu",
    trainable: bool = False,
) -> Policy:
    """The base model with an adapter, if any: left apart to train it, or else merged for speed.

    Training with no adapter starts a new one, from torch's random state.
    """
    network = _load_network(base)
    if adapter is None:
        tokenizer = mend(load_tokenizer(base))
        if trainable:
            network = _add_lora(network, config.lora)
    else:
        # An adapter from elsewhere that brings no tokenizer was trained with the base's own.
        tokenizer = load_tokenizer(adapter if (adapter / "tokenizer.json").is_file() else base)
        network = _load_adapter(network, adapter, trainable)
    if tokenizer.eos_token_id is None:
        raise InputError(f"The tokenizer of {base} has no end-of-text token to end a program.")
    network.to(device).eval()
    return Policy(network, tokenizer, config.prompt, config.preamble)


def _load_network(base: Path) -> Any:
    try:
        layout = AutoConfig.from_pretrained(base, local_files_only=True)
        if getattr(layout, "dense_act_fn", None) == "gelu_new":
            # The same function, in one kernel instead of eight.
            layout.dense_act_fn = "gelu_pytorch_tanh"
        kind = AutoModelForSeq2SeqLM if layout.is_encoder_decoder else AutoModelForCausalLM
        network = kind.from_pretrained(
            base, config=layout, dtype=torch.float32, local_files_only=True
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"{base} cannot be loaded as an encoder-decoder or causal language model: {error}"
        ) from None
    return network.requires_grad_(False)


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


def _load_adapter(network: Any, adapter: Path, trainable: bool) -> Any:
    try:
        adapted = PeftModel.from_pretrained(network, str(adapter), is_trainable=trainable)
    except (OSError, RuntimeError, ValueError) as error:
        cause = " ".join(str(error).splitlines()[:2])
        raise InputError(f"The adapter in {adapter} does not fit the policy: {cause}") from None
    return adapted if trainable else adapted.merge_and_unload()
