"""Find a model's files: in the user's folder, in the Hugging Face cache, or on the hub."""

import functools
import hashlib
import json
import logging
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub  # It loads each part on first use.

from reams.base.errors import InputError, MachineryError
from reams.base.progress import say
from reams.models.spec import ModelSpec

# A network that drops packets should cost this long, once, and not minutes of retries.
HUB_SECONDS = 10
# A key of config.json, for a rehearsal's weights, whose file is far smaller than the model.
STATED_PARAMETERS = "num_parameters"

_COMMIT = re.compile(r"[0-9a-f]{40}")
# In order of preference. Repositories often hold the same weights in several formats.
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_VOCABULARIES = ("vocab.json", "vocab.txt", "merges.txt", "tokenizer.model", "spiece.model")
POOLING = "1_Pooling/config.json"
_SETTINGS = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "sentence_bert_config.json",
)


def fetch_model(spec: ModelSpec) -> Path | None:
    """The folder with the model's files, downloaded if need be. A server has none."""
    if spec.server:
        return None
    if folder := _at_hand(spec):
        return folder
    files = {file.filename for file in _listing(spec)[0]}
    say(f"Downloading {spec.name} ({download_size(spec) / 1e9:.2f} GB)")
    # The weights come last, so that a folder with weights is a whole one.
    _snapshot(spec, files.difference(_weight_files(files)))
    return Path(_snapshot(spec, files))


def download_size(spec: ModelSpec) -> int:
    """The bytes that `fetch_model` would download."""
    if spec.server or _at_hand(spec):
        return 0
    return sum(f.file_size or 0 for f in _listing(spec)[0] if not Path(f.local_path).exists())


def fetch_settings(spec: ModelSpec) -> list[Path]:
    """The model's settings and tokenizer, downloaded if need be, without its weights."""
    wanted = (*_SETTINGS, *_VOCABULARIES)
    folder = _at_hand(spec) or Path(
        _snapshot(spec, {file.filename for file in _listing(spec)[0]}.intersection(wanted))
    )
    return [folder / name for name in wanted if (folder / name).is_file()]


def count_parameters(spec: ModelSpec) -> int:
    """About how many weights the model has. Where that is unclear, the lower guess."""
    return parameters_in(folder) if (folder := _at_hand(spec)) else _listing(spec)[1]


def parameters_in(folder: Path) -> int:
    if not (config := read_settings(folder, "config.json")):
        return 0
    if isinstance(stated := config.get(STATED_PARAMETERS), int):
        return stated
    width = 2 if "16" in str(config.get("dtype") or config.get("torch_dtype")) else 4
    return sum((folder / name).stat().st_size for name in _weight_files(_names(folder))) // width


def revision_of(spec: ModelSpec, folder: Path | None) -> str:
    """The hub's commit, or a hash of the user's folder; and a hash of the adapter, if any."""
    if folder is None:
        return spec.revision or "as served"
    if _COMMIT.fullmatch(folder.name):
        revision = folder.name
    else:
        revision = _hash([folder / name for name in _needed(_names(folder))])
    if spec.adapter:
        if not (spec.adapter / "adapter_config.json").is_file():
            raise InputError(
                f"{spec.adapter} is not an adapter's folder: it has no adapter_config.json."
            )
        revision += "+" + _hash(sorted(spec.adapter.glob("adapter_*")))
    return revision


def _at_hand(spec: ModelSpec) -> Path | None:
    """The model's folder, if it can be had without the network."""
    path = Path(os.path.expanduser(spec.name))  # noqa: PTH111 (it never raises)
    if path.is_dir():
        if missing := _missing(path):
            raise InputError(
                f"{path} is not a model's folder: it has no {missing}. "
                "Save the model and its tokenizer there with save_pretrained."
            )
        return path.resolve()
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", spec.name):
        raise InputError(f"The model {spec.name} is neither a folder nor a hub name (OWNER/MODEL).")
    with _explained(spec):
        config = huggingface_hub.try_to_load_from_cache(
            spec.name, "config.json", revision=spec.revision
        )
    folder = Path(config).parent if isinstance(config, str) else None
    return folder if folder and not _missing(folder) else None


def _snapshot(spec: ModelSpec, names: Collection[str], dry_run: bool = False) -> Any:
    with _explained(spec):
        return huggingface_hub.snapshot_download(
            spec.name, revision=spec.revision, allow_patterns=[*names], dry_run=dry_run
        )


@functools.cache
def _listing(spec: ModelSpec) -> tuple[list["huggingface_hub.DryRunFileInfo"], int]:
    """The files that the kit needs, and the number of parameters."""
    from huggingface_hub.utils.tqdm import disable_progress_bars

    with _explained(spec):
        info = huggingface_hub.model_info(spec.name, revision=spec.revision, timeout=HUB_SECONDS)
    listed = [file.rfilename for file in info.siblings or ()]
    if "config.json" not in listed or not _weight_files(listed):
        raise InputError(
            f"{spec.name} has no weights that transformers can load ({' or '.join(_WEIGHTS)}). "
            "To use another format, such as GGUF, serve the model and set `server`."
        )
    # Anyone may list a gated model. A dry run asks for each file, which shows who may have it.
    with disable_progress_bars():
        files = _snapshot(spec, _needed(listed), dry_run=True)
    at_least = sum(file.file_size or 0 for file in files) // 4
    return files, info.safetensors.total if info.safetensors else at_least


def _weight_files(names: Collection[str]) -> list[str]:
    """The weights in one format, whole or in shards."""
    for whole in _WEIGHTS:
        stem, suffix = whole.split(".")
        if whole in names:
            return [whole]
        if f"{whole}.index.json" in names:
            return sorted(n for n in names if re.fullmatch(rf"{stem}-\d+-of-\d+\.{suffix}", n))
    return []


def read_settings(folder: Path, name: str) -> dict[str, Any]:
    """One of a model's JSON files, or nothing if it has none."""
    path = folder / name
    if not path.is_file():
        return {}
    try:
        settings = json.loads(path.read_bytes())
    except ValueError:
        settings = None
    if not isinstance(settings, dict):
        raise InputError(f"{path} is damaged. Delete it, then download or save the model again.")
    return settings


def _names(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir() if path.is_file()}


def _needed(names: Collection[str]) -> list[str]:
    weights = _weight_files(names)
    indexes = [f"{re.sub(r'-[0-9]+-of-[0-9]+', '', name)}.index.json" for name in weights[:1]]
    wanted = (*_SETTINGS, POOLING, *_VOCABULARIES, *indexes, *weights)
    return [name for name in wanted if name in names]


def _missing(folder: Path) -> str | None:
    names = _names(folder)
    if "config.json" not in names:
        return "config.json"
    if not names & {"tokenizer.json", *_VOCABULARIES}:
        return "tokenizer.json"
    if not (weights := _weight_files(names)):
        return " or ".join(_WEIGHTS)
    if (shards := re.search(r"-of-(\d+)", weights[0])) and int(shards[1]) > len(weights):
        return f"whole set of weights ({len(weights)} of {int(shards[1])} shards)"
    return None


def _hash(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        stat = path.stat()
        digest.update(path.name.encode() + _hash_file(path, stat.st_size, stat.st_mtime_ns))
    return f"sha256:{digest.hexdigest()}"


@functools.cache
def _hash_file(path: Path, size: int, modified: int) -> bytes:
    """The size and time are arguments so that a changed file is read again."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@contextmanager
def _explained(spec: ModelSpec) -> Iterator[None]:
    """Turn whatever the hub's client raises into one message."""
    from huggingface_hub import errors

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield
    except errors.GatedRepoError:
        raise InputError(
            f"{spec.name} is gated. Ask for access at https://huggingface.co/{spec.name}, then "
            "run `hf auth login` or set HF_TOKEN. The `open` profile needs no gated weights."
        ) from None
    except errors.RevisionNotFoundError:
        raise InputError(f"{spec.name} has no revision {spec.revision}. Check it.") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(
            f"The model {spec.name} is not a folder here, and the hub does not know it. "
            "Check the name; for a private model, run `hf auth login` or set HF_TOKEN."
        ) from None
    # The client lets through the errors of its HTTP and storage libraries, which it changes.
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else str(error).partition("\n")[0] or repr(error)
        raise MachineryError(
            f"The model {spec.name} is not in the cache and could not be downloaded ({cause}). "
            "Check the name and the network, or run `reams fetch` where the hub can be reached "
            "and copy the cache (HF_HOME), or name a folder that holds the model."
        ) from None
