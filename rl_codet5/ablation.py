"""Trains the arms of the experiment, and opens their models."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from reams.base.changes import changes
from reams.base.errors import InputError
from reams.base.files import write_atomically
from reams.base.progress import say
from reams.methods.programs import SYMPY_IMPORT
from reams.methods.prompts import Prompts
from reams.models.hub import revision_of
from reams.models.local.backend import LocalModel
from reams.models.model import Model
from reams.models.spec import ModelSpec
from reams.sandbox import Client
from rl_codet5.arms import SEEN, UNTRAINED, Arm, OwnArm, arms_of, lineage
from rl_codet5.config import HOOKS, TrainingSettings
from rl_codet5.data.corpus import Corpus, Scored, load_corpus
from rl_codet5.hooks import load_hooks
from rl_codet5.policy.inference import PolicyModel
from rl_codet5.policy.policy import is_chat, load_policy
from rl_codet5.training.job import FORMAT, TrainingJob
from rl_codet5.training.log import check_trackers
from rl_codet5.training.loop import train
from rl_codet5.training.torchrun import train_in_processes


@dataclass
class Ablation:
    config: TrainingSettings
    spec: ModelSpec
    inputs: Mapping[str, Path]
    out: Path
    sandbox: Client
    scored: Scored
    own_arms: Mapping[str, OwnArm] = field(default_factory=dict)
    prompts: Prompts = field(default_factory=Prompts)
    _corpora: dict[str, Corpus] = field(default_factory=dict)

    def __post_init__(self) -> None:
        spec = self.spec
        if spec.server or spec.adapter or spec.thinking is True:
            raise InputError(
                "models.codet5 is trained here: give it no server, adapter or thinking. "
                "To score or go on training an adapter of your own, see docs/rl.md."
            )
        if spec.precision != "float32" and not LocalModel(spec, self.inputs[spec.name]).is_fast:
            raise InputError(
                "models.codet5 is trained in float32. Only a Llama-shaped model on a CPU can take "
                'precision = "int8".'
            )

    @cached_property
    def arms(self) -> dict[str, Arm]:
        return arms_of(self.config, self.own_arms)

    def train(self, arm: str, seed: int) -> None:
        """Do whatever is missing of this arm's training, and of those that it starts from."""
        jobs = [self._job(name, seed) for name in lineage(arm, self.arms)]
        if not (last := jobs[-1]).summary.exists():
            # A fault should not wait for the warm start.
            load_hooks(last.config, self.inputs)
            check_trackers(last.config.trackers)
            self._is_chat(jobs[0].config, jobs[0].start, last.config.turns)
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
        if self._is_chat(config, adapter, config.turns):
            asked += [self.prompts.program, spec.thinking]
            # Stored caches were keyed without these, when they had no other values.
            if (rest := [self.prompts.program_start, self.prompts.plot]) != [SYMPY_IMPORT, ""]:
                asked += rest
            asked += [config.turns] if config.turns > 1 else []
        asked += [spec.precision] if spec.is_8_bit_on_a_cpu else []
        identity = json.dumps(["policy", spec.name, weights, spec.device, *asked])
        load = partial(load_policy, spec, base, config, adapter, prompts=self.prompts)
        return PolicyModel(name, identity, load, self.sandbox)

    def _is_chat(self, config: TrainingSettings, adapter: Path | None, turns: int) -> bool:
        found = is_chat(self.spec, self.inputs[self.spec.name], config, adapter)
        if turns > 1 and not found:
            raise InputError("rl.turns needs a chat policy, with no rl.prompt. See docs/rl.md.")
        return found

    def _job(self, method: str, seed: int) -> TrainingJob:
        return TrainingJob(
            method=method,
            seed=seed,
            arm=self.arms[method],
            spec=self.spec,
            prompts=self.prompts,
            inputs=dict(self.inputs),
            out=self.out,
            scored={name: list(self.scored[name]) for name in self.scored},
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
                    train(job, corpus, sandbox)
                else:
                    train_in_processes(job, sandbox)
        except Timeout:
            raise InputError(f"Another process is training in {job.folder}.") from None


def _unused_files(config: TrainingSettings, arm: Arm) -> list[Path]:
    """Expert iteration learns from whatever solved its problem, and so needs no reward."""
    hooks = (
        ("reward", "advantage", "loss")
        if arm.algorithm == "expert"
        else ("reward",) * bool(arm.reward)
    )
    return [path for hook in hooks if isinstance(path := getattr(config, hook), Path)]


def _pin(job: TrainingJob, corpus: Corpus) -> None:
    """Record what decides this training. It may go on to more steps, but with no other change."""
    arm, config = job.arm, job.config
    idle = {"seeds", "checkpoint_every", "log_rollouts", "trackers", "data", *HOOKS}
    idle |= {"ppo"} if arm.algorithm == "supervised" else set()
    idle |= set() if arm.programs else {"preamble"}
    start = job.spec.model_copy(update={"adapter": job.start})
    settings: dict[str, Any] = {
        "format": FORMAT,
        "model": f"{job.spec.name}@{revision_of(job.spec, job.base)}",
        "precision": job.spec.precision,
        "start": revision_of(start, job.base),
        "problems": corpus.digest(),
        "trained_on_scored": job.method.startswith(SEEN),
        "steps": arm.steps,
        **config.model_dump(mode="json", exclude=idle),
    }
    for table in ("warm", "ppo"):
        settings.get(table, {}).pop("steps", None)
    for hook in () if arm.algorithm == "supervised" else HOOKS:
        if isinstance(choice := getattr(config, hook), Path):
            choice = hashlib.sha256(job.inputs.get(str(choice), choice).read_bytes()).hexdigest()
        settings[hook] = choice
    path = job.folder / "settings.json"
    if path.exists():
        try:
            earlier = dict(json.loads(path.read_bytes()))
            is_longer = earlier["steps"] < arm.steps
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{path} is damaged. Delete its folder to train afresh.") from None
        earlier |= {"steps": arm.steps} if is_longer else {}
        if changed := changes(_shared(earlier, settings), _shared(settings, earlier)):
            raise InputError(
                f"{job.folder} was trained with other settings: {changed}. "
                "Put them back, or delete that folder to train afresh."
            )
        if not is_longer:
            return
        if job.summary.exists() and job.steps(corpus) and not job.checkpoint.exists():
            raise InputError(
                f"{job.folder} has no checkpoint to take more steps from. Give its adapter to a "
                "new arm, or delete that folder to train afresh."
            )
        job.summary.unlink(missing_ok=True)
    write_atomically(path, json.dumps(settings, indent=2) + "\n")


def _shared(settings: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """Leave out what another release did not record. The run's manifest holds those values."""
    return {
        name: _shared(value, other[name])
        if isinstance(value, dict) and isinstance(other[name], dict)
        else value
        for name, value in settings.items()
        if name in other
    }
