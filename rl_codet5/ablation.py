"""The models of the ablation, each trained when it is first asked for."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from reams.changes import changes
from reams.errors import InputError
from reams.files import write_atomically
from reams.judge import Judge
from reams.models.hub import revision_of
from reams.models.model import Model
from reams.models.spec import ModelSpec
from reams.problems.problem import Problem
from reams.sandbox import Client
from rl_codet5.arms import ARMS, UNTRAINED
from rl_codet5.config import Config
from rl_codet5.data.corpus import Corpus, load_corpus
from rl_codet5.policy.inference import PolicyModel
from rl_codet5.reward import Environment, load_reward
from rl_codet5.training.loop import train
from rl_codet5.training.task import FORMAT, Task
from rl_codet5.training.torchrun import train_in_processes


class Ablation:
    def __init__(
        self,
        config: Config,
        spec: ModelSpec,
        inputs: Mapping[str, Path],
        out: Path,
        sandbox: Client,
        judge: Judge,
        scored: Sequence[Problem],
    ) -> None:
        if spec.server or spec.adapter or spec.precision != "float32":
            raise InputError(
                "models.codet5 is trained here, in float32: give it no server, adapter or "
                "precision. To score an adapter of your own, see docs/rl.md."
            )
        self._config, self._spec, self._inputs, self._out = config, spec, dict(inputs), out
        self._sandbox, self._judge = sandbox, judge
        self._scored = tuple(scored)

    def model(self, method: str, seed: int) -> Model:
        """The model of a method. Whatever is missing of its training is done first."""
        if method == UNTRAINED:
            return self._open(self._spec.name, None, self._config)
        config = self._config
        if not ARMS[method].programs:
            config = config.model_copy(update={"preamble": ""})
        return self._open(f"{self._spec.name} + {method}", self._trained(method, seed), config)

    def adapter(self, folder: Path, name: str) -> Model:
        """A saved adapter of the same base model, asked with this profile's prompt."""
        return self._open(f"{self._spec.name} + {name}", folder, self._config)

    def _open(self, name: str, adapter: Path | None, config: Config) -> Model:
        spec, base = self._spec, self._inputs[self._spec.name]
        weights = revision_of(spec.model_copy(update={"adapter": adapter}), base)
        asked = (config.prompt, config.preamble, config.program_tokens)
        identity = json.dumps(["policy", spec.name, weights, spec.device, *asked])
        return PolicyModel(name, identity, spec, base, adapter, config)

    @cached_property
    def _corpus(self) -> Corpus:
        return load_corpus(self._config.data, self._inputs, self._scored)

    def _trained(self, method: str, seed: int) -> Path:
        task = Task(
            method=method,
            seed=seed,
            config=self._config,
            spec=self._spec,
            inputs=self._inputs,
            out=self._out,
            scored=self._scored,
        )
        if not task.summary.exists():
            load_reward(task.reward)  # A fault in it should not wait for the warm start.
        if (start := ARMS[method].start) is not None:
            self._trained(start, seed)
        _pin(task, self._corpus)
        if not task.summary.exists():
            try:
                # A whole step waits for its slowest program, and policies do write `9**9**9`.
                with (
                    FileLock(task.folder / ".lock", timeout=0),
                    closing(self._sandbox.within(self._config.cpu_seconds)) as sandbox,
                ):
                    if self._config.processes == 1:
                        train(task, self._corpus, Environment(sandbox, self._judge))
                    else:
                        train_in_processes(task, sandbox)
            except Timeout:
                raise InputError(f"Another process is training in {task.folder}.") from None
        return task.adapter


def _pin(task: Task, corpus: Corpus) -> None:
    """Record what decides this training, and refuse to go on from one that had other settings."""
    arm = ARMS[task.method]
    idle = {"seeds", "checkpoint_every", "data", "reward"}
    if arm.algorithm == "supervised":
        idle |= {"ppo", "advantage"}
    settings: dict[str, Any] = {
        "format": FORMAT,
        "model": f"{task.spec.name}@{revision_of(task.spec, task.base)}",
        "problems": corpus.digest(),
        "steps": arm.steps(task.config),
        **task.config.model_dump(mode="json", exclude=idle),
    }
    if arm.algorithm == "ppo":
        reward = arm.reward or task.reward
        settings["reward"] = (
            reward if isinstance(reward, str) else hashlib.sha256(reward.read_bytes()).hexdigest()
        )
    path = task.folder / "settings.json"
    if not path.exists():
        write_atomically(path, json.dumps(settings, indent=2) + "\n")
        return
    try:
        earlier = dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError):
        raise InputError(f"{path} is damaged. Delete its folder to train afresh.") from None
    if changed := changes(earlier, _as_stored(settings, earlier)):
        raise InputError(
            f"{task.folder} was trained with other settings: {changed}. "
            "Put them back, or choose another folder."
        )


def _as_stored(settings: dict[str, Any], earlier: dict[str, Any]) -> dict[str, Any]:
    """Leave out the settings added since. The run's manifest holds the values that they had."""
    return {
        name: _as_stored(value, earlier[name])
        if isinstance(value, dict) and isinstance(earlier[name], dict)
        else value
        for name, value in settings.items()
        if name in earlier
    }
