"""Load a model's weights from its folder, at the precision and on the device that were asked."""

import logging
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError, safe_open

from reams.base.errors import InputError, MachineryError
from reams.models.hub import read_settings
from reams.models.local.generate import is_out_of_memory, release_memory
from reams.models.spec import ModelSpec


def load_options(spec: ModelSpec) -> dict[str, Any]:
    """The arguments of `from_pretrained`."""
    # bitsandbytes multiplies in float16, and warns at every layer about any other type.
    dtype = "float16" if spec.precision == "int8" else spec.precision
    options: dict[str, Any] = {"dtype": getattr(torch, dtype)}
    if spec.device == "cuda":
        # Not "auto", which moves what does not fit to the CPU and then takes days.
        options["device_map"] = {"": 0}
    if spec.precision == "int8":
        # With no map, bitsandbytes would take any GPU that it finds.
        options.setdefault("device_map", {"": "cpu"})
        options["quantization_config"] = transformers.BitsAndBytesConfig(load_in_8bit=True)
    return options


def stored_type(folder: Path) -> torch.dtype:
    """The narrowest type that holds every weight exactly. config.json is not trusted for this."""
    types = set()
    for path in folder.glob("model*.safetensors"):
        try:
            with safe_open(path, "pt") as file:
                types |= {file.get_slice(name).get_dtype() for name in file.keys()}  # noqa: SIM118
        except SafetensorError:
            return torch.float32  # Loading says what is wrong with it.
    return {("BF16",): torch.bfloat16, ("F16",): torch.float16}.get(tuple(types), torch.float32)


def check_cuda() -> None:
    """Raise unless this torch can compute on a GPU here."""
    if not torch.version.cuda:
        cause = (
            "this torch is built for the CPU only. Run in the containers, or install the CUDA "
            "lock (docs/sandbox.md)"
        )
    elif not torch.cuda.is_available():
        cause = (
            f"this torch, for CUDA {torch.version.cuda}, sees no GPU. Check that nvidia-smi shows "
            "one. A driver before 580 needs the image `cuda12`, or `pip install torch==2.10.0`"
        )
    else:
        try:
            torch.ones(1, device="cuda").sum().item()
            return
        except RuntimeError as error:
            cause = f"this torch fails on the GPU ({_cause(error)}). Install one that supports it"
    raise MachineryError(f"A model is to run on CUDA, but {cause}.")


def _prepare_cuda() -> None:
    check_cuda()
    # cuDNN's attention corrupts greedy replies on some GPUs, for models with few key heads.
    torch.backends.cuda.enable_cudnn_sdp(False)
    # torch would compile some operations on first use, with a C compiler that may not be there.
    if native := getattr(torch.backends, "python_native", None):  # That for CUDA 12 never does.
        native.triton.disable()
    # What the last model or training left behind.
    release_memory()


def _import_bitsandbytes() -> None:
    """On a CPU with AVX-512 BF16, its import runs code from the hub, for 4-bit weights alone."""
    if "bitsandbytes" in sys.modules or not find_spec("bitsandbytes"):
        return
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    kernels = sys.modules.get("kernels")
    sys.modules["kernels"] = None  # type: ignore[assignment]
    try:
        import_module("bitsandbytes")
    finally:
        del sys.modules["kernels"]
        sys.modules.update({"kernels": kernels} if kernels else {})


def load_network(spec: ModelSpec, folder: Path, **overrides: Any) -> Any:
    if spec.device == "cuda":
        _prepare_cuda()
    # PEFT imports it too, for every adapter.
    if spec.precision == "int8" or spec.adapter or "peft" in sys.modules:
        _import_bitsandbytes()
    encoder_decoder = read_settings(folder, "config.json").get("is_encoder_decoder")
    kind = "AutoModelForSeq2SeqLM" if encoder_decoder else "AutoModelForCausalLM"
    network = load_pretrained(kind, folder, **load_options(spec) | overrides)
    if spec.device == "cuda":
        # Loading reserves more than it keeps, and the free memory decides the size of a batch.
        release_memory()
    if spec.adapter is None:
        return network
    from peft import PeftModel

    try:
        return PeftModel.from_pretrained(network, str(spec.adapter)).merge_and_unload().eval()
    except Exception as error:
        raise InputError(
            f"The adapter in {spec.adapter} cannot be loaded on {spec.name} ({_cause(error)}). "
            "Name the model that it was trained on."
        ) from error


def load_pretrained(kind: str, folder: Path, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        network, found = getattr(transformers, kind).from_pretrained(
            folder,
            local_files_only=True,
            trust_remote_code=False,
            # On CUDA the default fetches unpinned code from the hub, which the runner cannot reach.
            use_kernels=False,
            output_loading_info=True,
            **options,
        )
    # Each format's reader has errors of its own.
    except Exception as error:
        fix = (
            "Free some memory, or use a lower `precision` or a server."
            if is_out_of_memory(error)
            else "Check it with `reams doctor`, or delete the folder and fetch it again."
        )
        raise MachineryError(
            f"The model in {folder} cannot be loaded ({_cause(error)}). {fix}"
        ) from error
    # transformers fills these with random numbers, and the model would then answer nonsense.
    if missing := sorted(key for key in found["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(
            f"The weights in {folder} lack {missing[0]} ({len(missing)} missing in all). "
            f"Name a checkpoint that was saved from a whole {type(network).__name__}."
        )
    return network.eval()


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__
