"""A model whose weights are loaded into this process."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import psutil

from reams.base.errors import InputError
from reams.models.hub import read_settings, revision_of
from reams.models.local.healing import Vocabulary
from reams.models.local.tokenizer import load_tokenizer
from reams.models.model import Completion, Request
from reams.models.prompting import fit
from reams.models.spec import ModelSpec

if TYPE_CHECKING:
    from reams.models.local.reply import Reply

# For a model that states no limit.
DEFAULT_CONTEXT = 2048
# Of a GPU's free memory. The rest is for activations, and for the copies that `generate` makes.
GPU_CACHE_SHARE = 0.6
# Of a machine's whole memory, whatever `memory_gb` says. Its free memory would vary between runs.
CPU_CACHE_SHARE = 1 / 3


class Engine(Protocol):
    cache_tokens: int

    def write(self, replies: Sequence["Reply"]) -> Iterator["Reply"]:
        """Write the replies, and yield each one as it ends."""


class LocalModel:
    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        self.spec = spec
        self.folder = folder
        self._config = read_settings(folder, "config.json")
        self._engine: Engine | None = None

    @property
    def name(self) -> str:
        return f"{self.spec.name} + adapter" if self.spec.adapter else self.spec.name

    @cached_property
    def identity(self) -> str:
        spec = self.spec
        form = "chat" if self.chat else "text"
        # A template without the switch gives the same prompts either way.
        if self.chat and spec.thinking != "default" and "enable_thinking" in self._template:
            form += ", thinking" if spec.thinking else ", not thinking"
        elif spec.thinking is True:
            form += ", thinking"
        form += f", {self._thinking_tokens} more tokens" if self._thinking_tokens else ""
        weights = revision_of(spec, self.folder)
        # bitsandbytes rounds in another way.
        precision = "rotated-int8" if self.is_fast and spec.precision == "int8" else spec.precision
        return f"transformers {weights} {precision} {spec.device} {form} {self.context}"

    @cached_property
    def _thinking_tokens(self) -> int:
        """Thoughts get room of their own, or they would take the reply's."""
        by_default = self.spec.thinking == "default" and self.chat and "think" in self._template
        return self.spec.thinking_tokens if self.spec.thinking is True or by_default else 0

    @cached_property
    def is_fast(self) -> bool:
        """Whether the fast loop is to run it, and computes just what its config.json describes."""
        spec, config = self.spec, self._config
        rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        return (
            (spec.engine, spec.device) == ("auto", "cpu")
            and spec.precision in ("float32", "int8")
            and config.get("model_type") in ("llama", "qwen2", "smollm3")
            and config.get("hidden_act", "silu") == "silu"
            and not config.get("use_sliding_window")
            and not config.get("quantization_config")
            # The other kinds change with the length of the batch's longest row.
            and rope.get("rope_type", rope.get("type")) in (None, "default", "linear", "llama3")
        )

    @cached_property
    def chat(self) -> bool:
        if not self._template and (self.spec.chat or self.spec.thinking is True):
            raise InputError(
                f"{self.name} has no chat template. Leave `chat` and `thinking` unset for it."
            )
        return bool(self._template) and self.spec.chat is not False

    @cached_property
    def _template(self) -> str:
        # Read from the files, so that a run with every reply cached never imports transformers.
        if (file := self.folder / "chat_template.jinja").is_file():
            return file.read_text("utf-8", "replace")
        return str(read_settings(self.folder, "tokenizer_config.json").get("chat_template") or "")

    @cached_property
    def context(self) -> int:
        """The most tokens of prompt and reply; of the prompt alone, for an encoder-decoder."""
        stated = self._config.get("max_position_embeddings") or self._config.get("n_positions")
        return int(self.spec.context or stated or DEFAULT_CONTEXT)

    @cached_property
    def tokenizer(self) -> Any:
        # An adapter that was trained with added tokens is saved with its own tokenizer.
        adapter = self.spec.adapter
        own = adapter is not None and (adapter / "tokenizer_config.json").is_file()
        return load_tokenizer(adapter if adapter and own else self.folder)

    @property
    def cache_bytes(self) -> int:
        """What the keys and values may take on a CPU."""
        return int(min(self.spec.memory_gb * 1e9, CPU_CACHE_SHARE * psutil.virtual_memory().total))

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Completion]]:
        replies = [self.start(index, request) for index, request in enumerate(requests)]
        yield from ((reply.index, reply.completion()) for reply in replies if reply.finish)
        if unwritten := [reply for reply in replies if not reply.finish]:
            for reply in self.engine().write(unwritten):
                yield reply.index, reply.completion()

    def close(self) -> None:
        if self._engine is not None:
            from reams.models.local.generate import release_memory

            self._engine = None
            release_memory()

    def renderings(self, request: Request) -> list[str]:
        """The prompt that a record of this request holds."""
        return [self.start(0, request, heals=False).prompt.text]

    def start(self, index: int, request: Request, heals: bool = True) -> "Reply":
        """An empty reply to the request, already finished if the question does not fit."""
        from reams.models.local.reply import Reply

        continues = not self._config.get("is_encoder_decoder")
        room = self.context - request.max_tokens if continues else self.context
        thinking = self.spec.enable_thinking
        # A reply that is begun for the model would leave it no place to think.
        asked = replace(request.prompt, prefill="") if thinking else request.prompt
        prompt = fit(self.tokenizer, asked, chat=self.chat, room=room, thinking=thinking)
        if not prompt.ids:
            raise InputError(f"{self.name} was given an empty prompt.")
        # A chat template ends its prompt where the model was trained to begin.
        is_begun = heals and continues and (prompt.prefill or not self.chat)
        healing = self._vocabulary.choices(prompt.ids) if is_begun else []
        left = self.context - len(prompt.ids)
        wanted = request.max_tokens + (0 if prompt.prefill else self._thinking_tokens)
        limit = min(wanted, left) if continues else wanted
        prompt = replace(prompt, ids=prompt.ids[: len(prompt.ids) - len(healing)])
        reply = Reply(
            index,
            request,
            prompt,
            self.tokenizer,
            self._end_tokens,
            limit + len(healing),
            continues,
            healing,
        )
        if left < 0 or limit <= 0:
            reply.finish = "context"
        return reply

    def engine(self) -> Engine:
        if self._engine is None:
            self._engine = self._load()
        return self._engine

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.tokenizer)

    @cached_property
    def _end_tokens(self) -> frozenset[int]:
        # Llama 3.1 and Qwen end a turn with one token and a text with another.
        ends = {self.tokenizer.eos_token_id}
        for settings in (self._config, read_settings(self.folder, "generation_config.json")):
            named = settings.get("eos_token_id")
            ends.update(named if isinstance(named, list) else [named])
        return frozenset(ends - {None})

    def _load(self) -> Engine:
        import torch

        from reams.models.local.fast_loop import FastLoop
        from reams.models.local.generate import Generate
        from reams.models.local.weights import load_network, stored_type

        spec = self.spec
        memory: float = self.cache_bytes
        if self.is_fast:
            # The loop reads the weights from their files, a layer at a time, if no wider copy is
            # made. In 8 bits config.json's word on their type will do. An adapter adds bits.
            stored = "auto" if spec.is_8_bit_on_a_cpu else stored_type(self.folder)
            dtype = torch.float32 if spec.adapter else stored
            exact = spec.model_copy(update={"precision": "float32"})
            network = load_network(exact, self.folder, dtype=dtype)
            return FastLoop(network, spec.batch, memory, spec.is_8_bit_on_a_cpu)
        network = load_network(spec, self.folder)
        if spec.device == "cuda":
            memory = GPU_CACHE_SHARE * torch.cuda.mem_get_info()[0]
        per_token = _numbers_per_token(network) * network.dtype.itemsize
        return Generate(network, spec.batch, int(memory / per_token))


def _numbers_per_token(network: Any) -> int:
    """The count of one token's keys and values, over all layers."""
    config = network.config.get_text_config()
    heads = config.num_attention_heads
    width = getattr(config, "head_dim", None) or config.hidden_size // heads
    shared_heads = getattr(config, "num_key_value_heads", None) or heads
    return int(2 * config.num_hidden_layers * shared_heads * width)
