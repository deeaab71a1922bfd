"""Trains the arms of the experiment, and opens their models."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from reams.base.changes import changes
from reams.base.errors import InputError
from reams.base.files import write_atomically
from reams.base.progress import say
from reams.judge import Judge
from reams.methods.programs import SYMPY_IMPORT
from reams.methods.prompts import Prompts
from reams.models.hub import revision_of
from reams.models.model import Model
from reams.models.spec import ModelSpec
from reams.problem import Problem
from reams.sandbox import Client
from rl_codet5.arms import UNTRAINED, Arm, OwnArm, arms_of, lineage
from rl_codet5.config import HOOKS, TrainingSettings
from rl_codet5.data.corpus import Corpus, load_corpus
from rl_codet5.hooks import load_hooks
from rl_codet5.policy.inference import PolicyModel
from rl_codet5.policy.policy import is_chat
from rl_codet5.reward import Environment
from rl_codet5.training.job import FORMAT, TrainingJob
from rl_codet5.training.loop import train
from rl_codet5.training.torchrun import train_in_processes


@dataclass
class Ablation:
    config: TrainingSettings
    spec: ModelSpec
    inputs: Mapping[str, Path]
    out: Path
    sandbox: Client
    judge: Judge
    scored: Sequence[Problem]
    own_arms: Mapping[str, OwnArm] = field(default_factory=dict)
    prompts: Prompts = field(default_factory=Prompts)
    _corpora: dict[str, Corpus] = field(default_factory=dict)

    def __post_init__(self) -> None:
        spec = self.spec
        if spec.server or spec.adapter or spec.precision != "float32" or spec.thinking is True:
            raise InputError(
                "models.codet5 is trained here, in float32: give it no server, adapter, precision "
                "or thinking. To score or go on training an adapter of your own, see docs/rl.md."
            )

    @cached_property
    def arms(self) -> dict[str, Arm]:
        return arms_of(self.config, self.own_arms)

    def train(self, arm: str, seed: int) -> None:
        """Do whatever is missing of this arm's training, and of those that it starts from."""
        jobs = [self._job(name, seed) for name in lineage(arm, self.arms)]
        if not jobs[-1].summary.exists():
            load_hooks(jobs[-1].config, self.inputs)  # A fault should not wait for the warm start.
        for job in jobs:
            self._train(job)

    def model(self, method: str, seed: int) -> Model:
        """The untrained model, or that of an arm which has been trained."""
        if method == UNTRAINED:
            return self._open(self.spec.name, None, self.config)
        job = self._job(method, seed)
        return self._open(f"{self.spec.name} + {method}", job.adapter, job.config)

    def adapter(self, folder: Path, name: str) -> Model:
        """A saved adapter of the same base model, asked with this profile's prompt."""
        return self._open(f"{self.spec.name} + {name}", folder, self.config)

    def _open(self, name: str, adapter: Path | None, config: TrainingSettings) -> Model:
        spec, base = self.spec, self.inputs[self.spec.name]
        weights = revision_of(spec.model_copy(update={"adapter": adapter}), base)
        asked = [config.prompt, config.preamble, config.program_tokens]
        if is_chat(spec, base, config, adapter):
            asked += [self.prompts.program, spec.thinking]
            # Stored caches were keyed without these, when they had no other values.
            if (rest := [self.prompts.program_start, self.prompts.plot]) != [SYMPY_IMPORT, ""]:
                asked += rest
        identity = json.dumps(["policy", spec.name, weights, spec.device, *asked])
        return PolicyModel(name, identity, spec, base, adapter, config, self.prompts)

    def _job(self, method: str, seed: int) -> TrainingJob:
        return TrainingJob(
            method=method,
            seed=seed,
            arm=self.arms[method],
            spec=self.spec,
            prompts=self.prompts,
            inputs=dict(self.inputs),
            out=self.out,
            scored=tuple(self.scored),
        )

    def _train(self, job: TrainingJob) -> None:
        data = job.config.data
        if (key := data.model_dump_json()) not in self._corpora:
            self._corpora[key] = load_corpus(data, self.inputs, self.scored)
        _pin(job, corpus := self._corpora[key])
        if job.summary.exists():
            return
        for path in _unused_files(self.config, job.arm):
            say(f"  {job.method} is a control with its own rule, and does not use {path.name}.")
        try:
            # A whole step waits for its slowest program, and policies do write `9**9**9`.
            with (
                FileLock(job.folder / ".lock", timeout=0),
                closing(self.sandbox.within(job.config.cpu_seconds)) as sandbox,
            ):
                if job.config.processes == 1:
                    train(job, corpus, Environment(sandbox, self.judge))
                else:
                    train_in_processes(job, sandbox)
        except Timeout:
            raise InputError(f"Another process is training in {job.folder}.") from None


def _unused_files(config: TrainingSettings, arm: Arm) -> list[Path]:
    """Expert iteration learns from whatever solved its problem, and so needs no reward."""
    hooks = ("reward", "advantage") if arm.algorithm == "expert" else ("reward",) * bool(arm.reward)
    return [path for hook in hooks if isinstance(path := getattr(config, hook), Path)]


def _pin(job: TrainingJob, corpus: Corpus) -> None:
    """Record what decides this training, and refuse to go on from one that had other settings."""
    arm, config = job.arm, job.config
    idle = {"seeds", "checkpoint_every", "log_rollouts", "data", *HOOKS}
    idle |= {"ppo"} if arm.algorithm == "supervised" else set()
    idle |= set() if arm.programs else {"preamble"}
    settings: dict[str, Any] = {
        "format": FORMAT,
        "model": f"{job.spec.name}@{revision_of(job.spec, job.base)}",
        "problems": corpus.digest(),
        "steps": arm.steps,
        **config.model_dump(mode="json", exclude=idle),
    }
    for hook in () if arm.algorithm == "supervised" else HOOKS:
        if isinstance(choice := getattr(config, hook), Path):
            choice = hashlib.sha256(job.inputs.get(str(choice), choice).read_bytes()).hexdigest()
        settings[hook] = choice
    path = job.folder / "settings.json"
    if not path.exists():
        write_atomically(path, json.dumps(settings, indent=2) + "\n")
        return
    try:
        earlier = dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError):
        raise InputError(f"{path} is damaged. Delete its folder to train afresh.") from None
    if changed := changes(_shared(earlier, settings), _shared(settings, earlier)):
        raise InputError(
            f"{job.folder} was trained with other settings: {changed}. "
            "Put them back, or choose another folder."
        )


def _shared(settings: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """Leave out what another release did not record. The run's manifest holds those values."""
    return {
        name: _shared(value, other[name])
        if isinstance(value, dict) and isinstance(other[name], dict)
        else value
        for name, value in settings.items()
        if name in other
    }
