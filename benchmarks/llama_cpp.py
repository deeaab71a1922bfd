"""Serves a SmolLM2 checkpoint with llama.cpp, for the tests and the benchmarks.

    python -m benchmarks.llama_cpp HuggingFaceTB/SmolLM2-135M-Instruct model.gguf

conda-forge's llama.cpp comes with no converter, so this writes the GGUF file itself.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import gguf

from reams.base.errors import InputError, MachineryError
from reams.models.hub import fetch_model, read_settings
from reams.models.spec import ModelSpec

START_SECONDS = 300


def write_gguf(folder: Path, path: Path) -> Path:
    """The checkpoint in `folder` with its matrices in float16. Nothing is quantised."""
    from safetensors import safe_open

    config = read_settings(folder, "config.json")
    writer = gguf.GGUFWriter(path, "llama", use_temp_file=True)
    _add_shape(writer, config)
    _add_tokenizer(writer, folder, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for shard in sorted(folder.glob("*.safetensors")):
        with safe_open(shard, "pt") as weights:
            for name in weights.offset_keys():
                weight = weights.get_tensor(name).float()
                if count := heads.get(name.split(".")[-2]):
                    # llama.cpp rotates neighbouring rows, and transformers the halves of a head.
                    halves = weight.reshape(count, 2, -1, weight.shape[1])
                    weight = halves.transpose(1, 2).reshape(weight.shape)
                stored = weight.half() if weight.dim() > 1 else weight
                writer.add_tensor(str(names.get_name(name, (".weight",))), stored.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def find_server() -> str | None:
    return os.environ.get("LLAMA_SERVER") or shutil.which("llama-server")


@contextmanager
def serving(model: Path, *options: str) -> Iterator[str]:
    """Start llama-server on loopback with these options, and yield its base URL."""
    if not (program := find_server()):
        raise InputError("llama-server is not on PATH. Install llama.cpp, or set LLAMA_SERVER.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "--model", str(model), "--host", "127.0.0.1", "--port", str(port), *options]
    with TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    said = log.read().decode(errors="replace")[-2000:]
                    raise MachineryError(f"llama-server did not start:\n{said}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _is_ready(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    try:
        with suppress(OSError):
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        return False
    finally:
        connection.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    if config.get("model_type") != "llama" or config.get("rope_scaling"):
        raise InputError("Only a plain Llama architecture, such as SmolLM2's, can be converted.")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    saved = json.loads((folder / "tokenizer.json").read_bytes())
    steps = [step["type"] for step in (saved["pre_tokenizer"] or {}).get("pretokenizers", ())]
    if steps != ["Digits", "ByteLevel"]:
        raise InputError("Only SmolLM2's tokenizer can be converted.")
    vocabulary = saved["model"]["vocab"]
    controls = {token["content"] for token in saved["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in controls else kinds.NORMAL for t in tokens])
    writer.add_token_merges(saved["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read_settings(folder, "tokenizer_config.json")["chat_template"])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    checkpoint = fetch_model(ModelSpec(name=sys.argv[1]))
    assert checkpoint
    write_gguf(checkpoint, Path(sys.argv[2]))
