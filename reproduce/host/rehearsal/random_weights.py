"""Writes a model's folder with random weights, which is then loaded like any other."""

import hashlib
import json
import re
import shutil
from pathlib import Path
from typing import Any

import torch
import transformers
from filelock import FileLock

from reams.base.errors import InputError, ReamsError
from reams.base.progress import say
from reams.models import hub
from reams.models.local.tokenizer import load_tokenizer
from reams.models.names import short_name
from reams.models.spec import ModelSpec
from reproduce.host.rehearsal.look_alike import architecture_of, write_look_alike
from reproduce.store.atomic import atomic_folder

LAYERS = 2
# Each size of a tiny model, under the names that configurations give it.
TINY = {
    ("hidden_size", "d_model", "n_embd"): 64,
    ("intermediate_size", "d_ff", "n_inner"): 128,
    ("num_hidden_layers", "num_layers", "num_decoder_layers", "n_layer"): LAYERS,
    ("num_attention_heads", "num_heads", "n_head"): 4,
    ("num_key_value_heads",): 2,
    ("head_dim", "d_kv"): 16,
}


def random_model(spec: ModelSpec, role: str, full_size: bool, store: Path) -> tuple[Path, bool]:
    """The folder, and whether it is a look-alike, with none of the model's own files."""
    files: list[Path] = []
    if not spec.server:
        try:
            files = hub.fetch_settings(spec)
        except ReamsError as error:
            say(f"A look-alike stands in for {spec.name}. A real run would stop here: {error}")
    architecture = None if files else architecture_of(spec.name, role)
    origin = hashlib.sha256(json.dumps(architecture).encode())
    for file in files:
        origin.update(file.read_bytes())
    name = re.sub(r"[^\w.-]", "-", short_name(spec.name))
    folder = store / origin.hexdigest()[:8] / f"random-{name}{'' if full_size else '-tiny'}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(store / ".lock"):
        if not folder.exists():
            say(f"Making random weights for {spec.name}, {'full size' if full_size else 'tiny'}.")
            with atomic_folder(folder) as partial:
                for file in files:
                    shutil.copyfile(file, partial / file.name)
                if architecture:
                    write_look_alike(architecture, partial)
                if not full_size:
                    _shrink(partial, own_vocabulary=not architecture)
                write_weights(partial, role)
    return folder, not files


def write_weights(folder: Path, role: str) -> None:
    """The layers have the same numbers, which the file holds once and a GPU once for each."""
    network = empty_network(folder, role)
    generator = torch.Generator().manual_seed(0)
    dtype = network.config.dtype or torch.float32
    made: dict[object, torch.Tensor] = {}
    weights = {}
    for name, empty in network.named_parameters():
        kind = re.sub(r"\.\d+\.", ".", name, count=1), empty.shape
        if kind not in made and empty.dim() == 1:
            made[kind] = torch.full(empty.shape, float("bias" not in name), dtype=dtype)
        elif kind not in made:
            # Small enough that float16 does not overflow, and that int8 meets few outliers.
            scale = 0.5 / empty.shape[-1] ** 0.5
            made[kind] = torch.empty(empty.shape, dtype=dtype).normal_(
                0, scale, generator=generator
            )
        # A trained model gets an adapter merged into each layer, so its layers cannot be shared.
        weights[name] = made[kind].clone() if role == "codet5" else made[kind]
    torch.save(weights, folder / "pytorch_model.bin")
    _change_config(folder, {hub.STATED_PARAMETERS: network.num_parameters()})


def empty_network(folder: Path, role: str) -> Any:
    """The architecture alone, which takes no memory."""
    transformers.logging.set_verbosity_error()
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        kind = "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"
        with torch.device("meta"):
            return getattr(transformers, "AutoModel" if role == "embed" else kind).from_config(
                config
            )
    # Each architecture checks its settings with errors of its own.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:300]
        raise InputError(
            f"No random model of the {role} model's architecture can be made ({cause}). "
            "Try the real one on a few problems, with --limit."
        ) from error


def _shrink(folder: Path, own_vocabulary: bool) -> None:
    config = hub.read_settings(folder, "config.json")
    sizes: dict[str, Any] = {
        n: size for names, size in TINY.items() for n in names if config.get(n)
    }
    layers = config.get("num_hidden_layers")
    for name, value in config.items():
        if isinstance(value, list) and len(value) == layers and "layer" in name:
            sizes[name] = value[:LAYERS]
    if not own_vocabulary:
        sizes["vocab_size"] = len(load_tokenizer(folder))
    _change_config(folder, sizes)


def _change_config(folder: Path, changes: dict[str, Any]) -> None:
    config = hub.read_settings(folder, "config.json") | changes
    # The random weights are plain numbers, whatever the real ones are packed in.
    config.pop("quantization_config", None)
    (folder / "config.json").write_text(json.dumps(config, indent=2), "utf-8")
