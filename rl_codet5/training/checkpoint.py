"""Checkpoints and finished adapters: written whole or not at all, and never with pickle."""

import json
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from reams.base.errors import InputError
from reams.base.files import write_atomically
from rl_codet5.policy.form import ChatForm
from rl_codet5.policy.policy import CHAT_MARK, Policy
from rl_codet5.training.ranks import weights_of

FORMAT = "1"


@dataclass
class Progress:
    """How far a training has come, and the best that it has been on the validation split."""

    step: int = 0
    best_step: int = 0
    best_score: float | None = None
    best_weights: list[torch.Tensor] = field(default_factory=list)
    states: list[Any] = field(default_factory=list)
    """Of the user's hooks, for each process."""


@torch.no_grad()
def set_weights(optimizer: torch.optim.Optimizer, values: list[torch.Tensor]) -> None:
    for weight, value in zip(weights_of(optimizer), values, strict=True):
        weight.copy_(value)


def save_checkpoint(path: Path, optimizer: torch.optim.Optimizer, progress: Progress) -> None:
    tensors = {f"weight/{i}": weight for i, weight in enumerate(weights_of(optimizer))}
    tensors |= {f"best/{i}": weight for i, weight in enumerate(progress.best_weights)}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": value for name, value in state.items()}
    place = json.dumps([progress.step, progress.best_step, progress.best_score])
    facts = {"format": FORMAT, "progress": place, "states": json.dumps(progress.states)}
    write_atomically(path, save(tensors, metadata=facts))


def load_checkpoint(path: Path, optimizer: torch.optim.Optimizer) -> Progress:
    """Put the weights and the optimizer back as they were saved, if they ever were."""
    if not path.exists():
        return Progress()
    try:
        with safe_open(path, "pt") as file:
            facts = file.metadata() or {}
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
    except SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}). Delete it to train afresh.") from None
    if facts.get("format") != FORMAT:
        raise InputError(f"{path} is of another version of the kit. Delete it to train afresh.")

    indices = range(len(weights_of(optimizer)))
    set_weights(optimizer, [tensors[f"weight/{i}"] for i in indices])
    state = optimizer.state_dict()
    for name, tensor in tensors.items():
        if name.startswith("optimizer/"):
            _, index, key = name.split("/")
            state["state"].setdefault(int(index), {})[key] = tensor
    optimizer.load_state_dict(state)
    step, best_step, best_score = json.loads(facts["progress"])
    best = [tensors[f"best/{i}"] for i in indices] if best_step else []
    return Progress(step, best_step, best_score, best, json.loads(facts.get("states", "[]")))


def save_adapter(folder: Path, policy: Policy, base_name: str) -> None:
    """A PEFT adapter and its tokenizer, which load with the usual `from_pretrained` calls."""
    partial = folder.with_name(f".{folder.name}.partial")
    for stale in (partial, folder):
        shutil.rmtree(stale, ignore_errors=True)
    settings = policy.network.peft_config["default"]
    # PEFT would name the base model by its path on this machine.
    settings.base_model_name_or_path = base_name
    if not isinstance(settings.target_modules, str):
        settings.target_modules = sorted(settings.target_modules)
    policy.network.save_pretrained(str(partial), save_embedding_layers=False)
    policy.tokenizer.save_pretrained(partial)
    if isinstance(policy.form, ChatForm):
        (partial / CHAT_MARK).write_text('{"format": 1}\n')
    (partial / "README.md").unlink(missing_ok=True)  # PEFT's model card, with nothing filled in.
    for path in partial.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    partial.rename(folder)
