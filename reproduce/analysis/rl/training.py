"""The RL ablation: each training's log and cost, and what it gained over its start."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from pydantic import Field

from reproduce.analysis.grades.graded_run import GradedRun, method_order
from reproduce.analysis.inference.estimates import Gain, gain
from reproduce.config.registry import trained_arms
from reproduce.store.folder import parsed, read_lines
from reproduce.store.records import Stored
from rl_codet5.arms import ARMS, PPO, UNTRAINED, Arm


class LoggedStep(Stored):
    """A line of a training's log. A supervised step has no reward."""

    step: int
    validation: float | None = None
    reward: float | None = None
    solve_rate: float | None = None
    kl: float | None = None
    entropy: float | None = None
    clip_fraction: float | None = None
    explained_variance: float | None = None
    no_signal_rate: float | None = None


class SourceUse(Stored):
    problems: int = 0
    left_out: dict[str, int] = Field(default_factory=dict)
    """How many problems, by the reason."""


class Training(Stored):
    """A finished training's summary. Its costs leave out those of the arm that it starts from."""

    method: str
    seed: int
    start: str | None = None
    steps: int
    chosen_step: int
    validation: float | None = None
    rollouts: int = 0
    tokens: int
    seconds: float
    cpu_seconds: float = 0.0
    reward_seconds: float = 0.0
    warnings: tuple[str, ...] = ()
    sources: dict[str, SourceUse] = Field(default_factory=dict)


@dataclass(frozen=True)
class TrainingGain:
    gain: Gain
    seconds_per_point: float | None
    tokens_per_point: float | None
    """None where nothing was gained, or where the two methods are not one training apart."""


def arms_in(graded: GradedRun) -> dict[str, Arm]:
    """The arms that the run trains, with their settings."""
    return trained_arms(graded.run.manifest.profile, graded.run.manifest.methods)


def read_logs(folder: Path) -> dict[tuple[str, int], tuple[LoggedStep, ...]]:
    """By method and seed, finished or not."""
    logs = {
        (path.parent.parent.name, int(seed)): steps
        for path in folder.glob("training/*/seed-*/log.jsonl")
        if (seed := path.parent.name.removeprefix("seed-")).isdecimal()
        and (steps := read_lines(path, LoggedStep))
    }
    return {key: logs[key] for key in sorted(logs, key=lambda k: (method_order(k[0]), k[1]))}


def read_trainings(folder: Path) -> tuple[Training, ...]:
    paths = folder.glob("training/*/seed-*/summary.json")
    found = [parsed(path.read_bytes(), Training, path) for path in paths]
    return tuple(sorted(found, key=lambda training: (method_order(training.method), training.seed)))


def read_left_out(folder: Path) -> list[tuple[str, str, str, int]]:
    """Each method, source, reason and count. They are the same for every seed."""
    return [
        (method, source, reason, count)
        for method, training in {each.method: each for each in read_trainings(folder)}.items()
        for source, use in training.sources.items()
        for reason, count in use.left_out.items()
    ]


def training_gains(graded: GradedRun, trainings: tuple[Training, ...]) -> tuple[TrainingGain, ...]:
    """Each arm over its start, then PPO over its controls, then the profile's arms over PPO."""
    # One that trained on a scored set has two gains, which trained_on.py keeps apart.
    arms = {
        name: arm for name, arm in arms_in(graded).items() if not arm.config.data.train_on_scored
    }
    starts = {name: arm.origin or UNTRAINED for name, arm in arms.items()}
    pairs = sorted(starts.items(), key=lambda pair: method_order(pair[0]))
    pairs += [(PPO, f"codet5-{control}") for control in ("random", "expert", "sft", "reinforce")]
    pairs += [(name, PPO) for name in starts if name not in ARMS]
    gains = []
    for set_name in graded.sets:
        for a, b in dict.fromkeys(pairs):
            if (found := gain(graded, set_name, a, b)) is None:
                continue
            spent = [t for t in trainings if t.method == a and t.seed in found.seeds]
            seconds = tokens = None
            if spent and starts[a] == b and found.value > 0:
                seconds = fmean(training.seconds for training in spent) / (100 * found.value)
                tokens = fmean(training.tokens for training in spent) / (100 * found.value)
            gains.append(TrainingGain(found, seconds, tokens))
    return tuple(gains)
