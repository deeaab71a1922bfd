"""The `[rl]` table of a profile. The defaults suit the generated problems of `quick`."""

from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import Field, ValidationInfo, field_validator, model_validator

from reams.base.config_table import ConfigTable
from reams.problems.readers.settings import FileSettings

# The settings that may name a Python file of the user's, with the function that it defines.
HOOKS = {
    "reward": "reward(rollout)",
    "advantage": "advantage(group)",
    "select": "select(step)",
    "loss": "loss(batch)",
}


class Data(FileSettings):
    """`[rl.data]`. A source's weight sets its share of every batch, and 0 leaves it out."""

    generated_weight: int = Field(15, ge=0, le=1000)
    gsm8k_weight: int = Field(1, ge=0, le=1000)
    mawps_asdiv_weight: int = Field(0, ge=0, le=1000)
    file_weight: int = Field(16, gt=0, le=1000)
    file: Path | None = Field(None, description="the user's training problems")
    train_on_scored: str | None = Field(None, description="a set that the run also scores")
    half: Literal[1, 2] | None = Field(None, description="of that set's categories")
    leave_out_retyped: bool = Field(True, description="a scored problem in another notation")
    seed: int = Field(0, ge=0, description="of the generator, the same for every training seed")
    generated: int = Field(5200, gt=0, le=100_000, description="training problems to generate")
    validation: int = Field(130, gt=0, le=2000, description="problems that choose checkpoints")
    held_out: int = Field(156, gt=0, le=2000, description="test problems of trained templates")
    unseen: int = Field(78, gt=0, le=2000, description="test problems of other templates")


class Lora(ConfigTable):
    """`[rl.lora]`"""

    rank: int = Field(16, gt=0, le=1024)
    alpha: int = Field(32, gt=0)
    modules: Literal["all-linear"] | tuple[str, ...] = "all-linear"


class Warm(ConfigTable):
    """`[rl.warm]`: supervised training, for the warm start and its controls."""

    steps: int = Field(25, gt=0)
    batch: int = Field(16, gt=0, description="problems in a step, over all processes")
    learning_rate: float = Field(2e-3, gt=0)
    programs: int | None = Field(None, gt=0, description="most that the warm start is shown")


class Ppo(ConfigTable):
    """`[rl.ppo]`: PPO, and the rollouts of expert iteration."""

    steps: int = Field(40, gt=0)
    batch: int = Field(32, gt=1, description="rollouts in a step, over all processes")
    minibatch: int = Field(16, gt=1, description="rollouts in an update, over all processes")
    samples: int = Field(4, gt=0, description="rollouts of each problem")
    temperature: float = Field(1.0, gt=0, description="of the rollouts")
    epochs: int = Field(1, gt=0)
    learning_rate: float = Field(5e-4, gt=0)
    value_learning_rate: float = Field(3e-3, gt=0, description="of the value head")
    value_coefficient: float = Field(0.1, ge=0)
    kl_coefficient: float = Field(0.02, ge=0)
    clip: float = Field(0.2, gt=0)
    gae_lambda: float = Field(0.95, ge=0, le=1)

    @property
    def updates(self) -> int:
        """In a step. The first is on the policy that wrote the rollouts, so it never clips."""
        return self.epochs * self.batch // self.minibatch


class TrainingSettings(ConfigTable):
    seeds: tuple[int, ...] = Field((0, 1, 2), min_length=1)
    reward: Literal["graded", "binary", "random"] | Path = "graded"
    advantage: Literal["gae", "group", "relative"] | Path = "gae"
    select: Literal["signal", "all", "mixed"] | Path = "signal"
    loss: Literal["clipped"] | Path = "clipped"
    turns: int = Field(1, gt=0, le=16, description="most programs that a chat policy may try")
    chat_template: bool = Field(True, description="ask a chat model as REAMS asks its code model")
    prompt: str = Field("Write Python code: {question}", description="what the policy reads")
    preamble: str = Field(
        "from sympy import *\nfrom sympy.abc import x, y\n",
        description="lines put before everything that the policy writes",
    )
    question_tokens: int = Field(64, gt=0, description="longest prompt that is trained on")
    program_tokens: int = Field(32, gt=1, description="longest program")
    cpu_seconds: float = Field(2, gt=0, description="for a program during training")
    max_gradient_norm: float = Field(1.0, gt=0)
    linear_decay: bool = Field(False, description="of each learning rate, to zero at the end")
    validate_every: int = Field(25, gt=0, description="steps; the last one is always validated")
    checkpoint_every: int = Field(5, gt=0, description="steps")
    log_rollouts: bool = Field(False, description="keep every rollout, in rollouts.jsonl")
    trackers: tuple[str, ...] = Field((), description="of accelerate's, beside TensorBoard")
    processes: int = Field(1, gt=0, le=64, description="more than 1 trains under torchrun")
    data: Data = Data()
    lora: Lora = Lora()
    warm: Warm = Warm()
    ppo: Ppo = Ppo()

    def files(self) -> list[Path]:
        """The user's files that training reads."""
        named = (*(getattr(self, hook) for hook in HOOKS), self.data.file)
        return [path for path in named if isinstance(path, Path)]

    @property
    def has_critic(self) -> bool:
        return self.advantage == "gae"

    @property
    def has_own_prompt(self) -> bool:
        return bool(self.prompt != TrainingSettings.model_fields["prompt"].default)

    @field_validator("seeds")
    @classmethod
    def _seeds_differ(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(seeds)) < len(seeds) or not all(0 <= seed < 2**31 for seed in seeds):
            raise ValueError("give different whole numbers from 0 to 2147483647")
        return seeds

    @field_validator(*HOOKS, mode="before")
    @classmethod
    def _names_a_function(cls, choice: object, info: ValidationInfo) -> object:
        hook = str(info.field_name)
        names = get_args(get_args(cls.model_fields[hook].annotation)[0])
        if choice not in names and not str(choice).endswith(".py"):
            raise ValueError(f"give {', '.join(names)}, or a .py file that defines {HOOKS[hook]}")
        return choice

    @field_validator("prompt")
    @classmethod
    def _holds_the_question(cls, prompt: str) -> str:
        if "{question}" not in prompt:
            raise ValueError("put {question} where the question goes")
        return prompt

    @field_validator("preamble")
    @classmethod
    def _ends_its_line(cls, preamble: str) -> str:
        return preamble if not preamble or preamble.endswith("\n") else preamble + "\n"

    @model_validator(mode="after")
    def _batches_divide(self) -> Self:
        ppo, processes = self.ppo, self.processes
        if ppo.batch % ppo.minibatch:
            raise ValueError("ppo.batch must be a multiple of ppo.minibatch")
        if ppo.batch % (ppo.samples * processes):
            raise ValueError("ppo.batch must be a multiple of ppo.samples times processes")
        if ppo.minibatch % processes or self.warm.batch % processes:
            raise ValueError("ppo.minibatch and warm.batch must be multiples of processes")
        if ppo.minibatch < 2 * processes:
            raise ValueError("ppo.minibatch must give each process at least 2 rollouts")
        if ppo.samples < 2 and (not self.has_critic or self.select not in ("signal", "all")):
            raise ValueError(
                "this advantage or selection compares rollouts: set ppo.samples to 2 or more"
            )
        data = self.data
        if data.half and not data.train_on_scored:
            raise ValueError("data.half would do nothing without data.train_on_scored")
        has_validation = data.generated_weight or data.mawps_asdiv_weight or data.file
        if data.train_on_scored and (has_validation or data.gsm8k_weight):
            raise ValueError(
                "data.train_on_scored must be the only source: give no data.file, and set the "
                "other sources' weights to 0"
            )
        if not (has_validation or data.train_on_scored):
            raise ValueError(
                "no source has a validation split to choose checkpoints on: give a data.file, "
                "or a data.generated_weight or data.mawps_asdiv_weight above 0"
            )
        return self
