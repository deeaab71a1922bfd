"""The ablation: what each trained method starts from, and how it learns."""

from dataclasses import dataclass
from typing import Literal

from rl_codet5.config import Config

UNTRAINED = "codet5"


@dataclass(frozen=True)
class Arm:
    summary: str
    algorithm: Literal["supervised", "ppo"]
    start: str | None = None
    """The arm whose adapter it goes on training. None is the untrained model."""
    reward: Literal["binary"] | None = None
    """Used in place of the profile's."""
    programs: bool = True
    """It writes programs, and not their answers."""

    def steps(self, config: Config) -> int:
        is_warm_start = self.algorithm == "supervised" and self.start is None
        return config.warm.steps if is_warm_start else config.ppo.steps


ARMS = {
    # Section 5.2 as it reads: no warm start, and only success or failure.
    "codet5-ppo-cold": Arm(
        "PPO on success or failure from the untrained policy, as the paper reads.",
        "ppo",
        reward="binary",
    ),
    "codet5-warm": Arm("The policy after a supervised warm start on programs.", "supervised"),
    "codet5-ppo": Arm(
        "The warm start, then PPO against the execution reward.", "ppo", start="codet5-warm"
    ),
    # Was it the reward that helped, or only more training?
    "codet5-sft": Arm(
        "The warm start, then as many more supervised steps as PPO had.",
        "supervised",
        start="codet5-warm",
    ),
    # Bhaskara-A against Bhaskara-P, in section 2.5 of Davis's critique.
    "codet5-answer": Arm(
        "A warm start on answers in place of programs.", "supervised", programs=False
    ),
}
