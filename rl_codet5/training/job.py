"""One arm with one seed: all that its training is told, and where its files lie."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from reams.methods.prompts import Prompts
from reams.models.spec import ModelSpec
from reams.problem import Entry
from rl_codet5.arms import Arm
from rl_codet5.config import TrainingSettings
from rl_codet5.data.corpus import Corpus

FORMAT = 1


class TrainingJob(BaseModel):
    model_config = ConfigDict(frozen=True)

    method: str
    seed: int
    arm: Arm
    spec: ModelSpec
    prompts: Prompts
    """REAMS's, in which a chat policy is asked."""
    inputs: dict[str, Path]
    out: Path
    scored: dict[str, list[Entry]]

    @property
    def label(self) -> str:
        return f"{self.method}, seed {self.seed}"

    @property
    def base(self) -> Path:
        return self.inputs[self.spec.name]

    @property
    def config(self) -> TrainingSettings:
        return self.arm.config

    def steps(self, corpus: Corpus) -> int:
        """A warm start with no program to imitate leaves the model as it was."""
        has_none = not any(e.program for source in corpus.sources for e in source.examples)
        return 0 if self.arm.is_warm_start and self.arm.programs and has_none else self.arm.steps

    @property
    def start(self) -> Path | None:
        """The adapter that it goes on training."""
        if self.arm.start is not None:
            return self.model_copy(update={"method": self.arm.start}).adapter
        return self.arm.adapter and self.inputs.get(str(self.arm.adapter), self.arm.adapter)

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
