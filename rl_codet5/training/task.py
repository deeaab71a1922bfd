"""One arm with one seed: all that its training is told, and where its files lie."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from reams.models.spec import ModelSpec
from reams.problems.problem import Problem
from rl_codet5.arms import ARMS
from rl_codet5.config import Config

FORMAT = 1


class Task(BaseModel):
    model_config = ConfigDict(frozen=True)

    method: str
    seed: int
    config: Config
    spec: ModelSpec
    inputs: dict[str, Path]
    out: Path
    scored: tuple[Problem, ...]

    @property
    def label(self) -> str:
        return f"{self.method}, seed {self.seed}"

    @property
    def base(self) -> Path:
        return self.inputs[self.spec.name]

    @property
    def reward(self) -> str | Path:
        reward = self.config.reward
        return reward if isinstance(reward, str) else self.inputs.get(str(reward), reward)

    @property
    def start(self) -> Path | None:
        """The adapter that it goes on training."""
        start = ARMS[self.method].start
        return None if start is None else self.model_copy(update={"method": start}).adapter

    @property
    def folder(self) -> Path:
        return self.out / self.method / f"seed-{self.seed}"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def adapter(self) -> Path:
        return self.folder / "adapter"

    @property
    def summary(self) -> Path:
        """Written last, so it marks a finished training."""
        return self.folder / "summary.json"
