"""Find what would stop the models, before anything long starts. It needs no torch."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

from reams.base.errors import InputError, MachineryError, ReamsError
from reams.models.gpu import Gpu, find_gpu
from reams.models.hub import count_parameters, download_size
from reams.models.server.preflight import check_server
from reams.models.spec import ModelSpec

BYTES_PER_WEIGHT = {"float32": 4, "bfloat16": 2, "float16": 2, "int8": 1}
# Beside the weights: CUDA's own memory, activations, and the keys and values of one long prompt.
GPU_HEADROOM = 1.1
GPU_OVERHEAD_BYTES = 1e9
# The first compute capability with bfloat16 (Ampere).
BFLOAT16_CAPABILITY = 8.0
# What a machine of 8 GB reports. It holds the study's model in 8 bits.
CAPABLE_BYTES = 7.5e9


def holds_the_capable_model() -> bool:
    return bool(psutil.virtual_memory().total >= CAPABLE_BYTES)


def check(specs: Iterable[ModelSpec], *, to_run: bool = True) -> None:
    """Raise one error that lists every fault, so that one visit fixes them all.

    Where the models are only to be fetched, for another machine to run, only access and disk count.
    """
    errors = list(_errors(specs, to_run))
    if len(errors) == 1:
        raise errors[0]
    if errors:
        kind = InputError if all(isinstance(e, InputError) for e in errors) else MachineryError
        raise kind("\n- ".join(["The models cannot run here yet:", *_distinct(errors)]))


def faults(specs: Iterable[ModelSpec]) -> list[str]:
    """What `check` would say: a message for each fault, with its fix."""
    return _distinct(_errors(specs))


def _errors(specs: Iterable[ModelSpec], to_run: bool = True) -> Iterator[ReamsError]:
    specs = [spec for spec in dict.fromkeys(specs) if to_run or not spec.server]
    on_gpu = [spec for spec in specs if to_run and spec.device == "cuda"]
    gpu = find_gpu() if on_gpu else None
    if on_gpu and not gpu:
        yield MachineryError(
            f"{on_gpu[0].name} needs an NVIDIA GPU, and nvidia-smi shows none. Install the driver "
            "or move to a machine with a GPU, name a `server` for the role, or use a profile for "
            "the CPU, such as `paper-core-cpu` or `quick`."
        )
    elif gpu and (reason := gpu.too_old()):
        yield MachineryError(f"{reason}, or name a `server` for each role.")
    downloads = {}
    for spec in specs:
        try:
            if spec.server:
                check_server(spec)
                continue
            downloads[spec.name, spec.revision] = download_size(spec)
            if to_run and spec.device == "cpu":
                _check_memory(spec)
            elif gpu:
                _check_gpu(spec, gpu)
        except ReamsError as error:
            yield error
    if needed := sum(downloads.values()):
        from huggingface_hub.constants import HF_HUB_CACHE

        cache = Path(HF_HUB_CACHE).absolute()
        free = shutil.disk_usage(next(p for p in (cache, *cache.parents) if p.exists())).free
        if needed > free:
            yield MachineryError(
                f"The models need {needed / 1e9:.1f} GB of disk, and {cache} has "
                f"{free / 1e9:.1f} GB free. Free some, or set HF_HOME to a larger disk."
            )


def _check_gpu(spec: ModelSpec, gpu: Gpu) -> None:
    # One model is in memory at a time, so each has the whole GPU.
    weights = count_parameters(spec) * BYTES_PER_WEIGHT[spec.precision]
    needed = weights * GPU_HEADROOM + GPU_OVERHEAD_BYTES
    if needed > gpu.free:
        smaller = "" if spec.precision == "int8" else 'set precision = "int8", '
        fix = (
            "Use a larger GPU (CUDA_VISIBLE_DEVICES chooses one)"
            if needed > gpu.total
            else "End the other programs on it"
        )
        raise MachineryError(
            f"{spec.name} in {spec.precision} needs about {needed / 1e9:.0f} GB of GPU memory, "
            f"and the {gpu.name} has {gpu.free / 1e9:.0f} GB free of {gpu.total / 1e9:.0f}. "
            f"{fix}, {smaller}or name a `server` that spreads the model over several."
        )
    if spec.precision == "bfloat16" and gpu.capability < BFLOAT16_CAPABILITY:
        raise MachineryError(
            f'The {gpu.name} has no bfloat16. Set precision = "float16" for {spec.name}.'
        )


def _check_memory(spec: ModelSpec) -> None:
    # The least that could do: the fast loop keeps 16-bit weights as they are stored.
    width = BYTES_PER_WEIGHT[spec.precision]
    width = min(width, 2) if spec.engine == "auto" else width
    needed, total = count_parameters(spec) * width, psutil.virtual_memory().total
    if needed > total:
        raise MachineryError(
            f"{spec.name} needs at least {needed / 1e9:.0f} GB of memory, and this machine has "
            f'{total / 1e9:.0f} GB. Use a smaller model, precision = "int8", device = "cuda" or '
            "a `server`."
        )


def _distinct(errors: Iterable[ReamsError]) -> list[str]:
    return list(dict.fromkeys(map(str, errors)))
