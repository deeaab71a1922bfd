"""The arms of the experiment: what each trained method starts from, and how it learns."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any, Literal

from pydantic import Field, JsonValue, ValidationError

from reams.base.config_table import ConfigTable, first_fault
from reams.base.errors import InputError
from rl_codet5.config import HOOKS, TrainingSettings

UNTRAINED, COLD, WARM, PPO = "codet5", "codet5-ppo-cold", "codet5-warm", "codet5-ppo"
MOST_IN_A_SWEEP = 64

# The name of a method that was trained on a scored set begins so. No score is shown without it.
SEEN = "trained-on-"

Algorithm = Literal["supervised", "ppo", "reinforce", "expert"]
Place = tuple[str, ...]


@dataclass(frozen=True)
class Arm:
    summary: str
    algorithm: Algorithm
    start: str | None = None
    """The arm whose adapter it goes on training. None is the untrained model, or `adapter`."""
    reward: Literal["binary", "random"] | None = None
    """Used in place of the profile's."""
    programs: bool = True
    """It writes programs, and not their answers."""
    adapter: Path | None = None
    config: TrainingSettings = field(default_factory=TrainingSettings)
    title: str = ""
    """What a sentence of the report calls one of the kit's arms."""

    @property
    def is_warm_start(self) -> bool:
        return self.algorithm == "supervised" and self.origin is None

    @property
    def origin(self) -> str | None:
        """What it starts from, for a reader. None is the untrained model."""
        return "a saved adapter" if self.adapter else self.start

    @property
    def learns_by(self) -> str:
        """The true name of its algorithm, which its settings may have made less than PPO."""
        config = self.config
        if self.algorithm in ("supervised", "expert"):
            return "expert iteration" if self.algorithm == "expert" else "supervised training"
        if isinstance(config.loss, Path):
            return "a policy gradient with its own loss"
        if config.ppo.updates == 1:
            return "REINFORCE with a critic" if config.has_critic else "REINFORCE"
        parts = {"a critic": config.has_critic, "a KL penalty": config.ppo.kl_coefficient}
        lacks = " or ".join(part for part, has in parts.items() if not has)
        return f"PPO without {lacks}" if lacks else "PPO"

    def why_idle(self, place: Place) -> str | None:
        """Why this setting has no effect on it."""
        key, last, config = place[0], place[-1], self.config
        by_gradient = key in ("advantage", "loss") or last.startswith(("clip", "gae_", "value_"))
        by_ppo = last in ("minibatch", "epochs", "kl_coefficient")
        if key == "lora" and self.origin:
            return "the arm goes on with the adapter that it starts from"
        if key == "warm" and not self.is_warm_start:
            is_used = self.algorithm == "supervised" and last in ("batch", "learning_rate")
            return None if is_used else "the arm is not a warm start"
        by_rollouts = key in (*HOOKS, "ppo") and (self.is_warm_start or last != "steps")
        unused = {
            "supervised": by_rollouts or key == "log_rollouts",
            "expert": by_gradient or by_ppo,
            "reinforce": by_ppo,
        }
        if unused.get(self.algorithm):
            return f"{self.learns_by} has no use for it"
        if last == "clip" and (config.ppo.updates == 1 or isinstance(config.loss, Path)):
            return "only PPO's own loss clips, and only with several minibatches or epochs"
        if last.startswith(("gae_", "value_")) and not config.has_critic:
            return 'only advantage = "gae" has a critic'
        if last == "file_weight" and not config.data.file:
            return "there is no data.file"
        return None

    @property
    def steps(self) -> int:
        return self.config.warm.steps if self.is_warm_start else self.config.ppo.steps

    @property
    def batch(self) -> int:
        return self.config.warm.batch if self.algorithm == "supervised" else self.config.ppo.batch


ARMS = {
    # Section 5.2 as it reads: no warm start, and only success or failure.
    COLD: Arm(
        "PPO on success or failure from the untrained policy, as the paper reads.",
        "ppo",
        reward="binary",
        title="PPO with no warm start",
    ),
    WARM: Arm(
        "The policy after a supervised warm start on programs.",
        "supervised",
        title="the supervised warm start",
    ),
    PPO: Arm("The warm start, then PPO against the execution reward.", "ppo", WARM, title="PPO"),
    # Do the critic, the penalty and the clip earn their cost?
    "codet5-reinforce": Arm(
        "The warm start, then REINFORCE with the group as its baseline.",
        "reinforce",
        WARM,
        title="REINFORCE",
    ),
    # Is PPO better than the simplest way to learn from answers?
    "codet5-expert": Arm(
        "The warm start, then fine-tuning on its own correct programs.",
        "expert",
        WARM,
        title="expert iteration",
    ),
    # Was it the answers that helped, or only the updates?
    "codet5-random": Arm(
        "The warm start, then PPO on a random reward.",
        "ppo",
        WARM,
        "random",
        title="a control with random rewards",
    ),
    # What would the programs themselves have taught?
    "codet5-sft": Arm(
        "The warm start, then more supervised training, on every program that is known.",
        "supervised",
        WARM,
        title="further supervised training",
    ),
    # Bhaskara-A against Bhaskara-P, in section 2.5 of Davis's critique.
    "codet5-answer": Arm(
        "A warm start on answers in place of programs.", "supervised", programs=False
    ),
}


class OwnArm(ConfigTable):
    """`[arms.NAME]`. What it leaves out is as in the kit's arm of that name, or in `codet5-ppo`."""

    algorithm: Algorithm | None = None
    start: str | None = Field(None, description="another arm, or `codet5` for the untrained model")
    adapter: Path | None = Field(None, description="a saved adapter to start from instead")
    rl: dict[str, JsonValue] = Field({}, description="changes to `[rl]`; a list is a sweep")


def arms_of(config: TrainingSettings, own: Mapping[str, OwnArm]) -> dict[str, Arm]:
    """Every arm with its whole settings, and each member of a sweep apart."""
    arms = {name: _with_settings(arm, config, {}) for name, arm in ARMS.items()}
    made: set[str] = set()
    for name, table in own.items():
        try:
            for member, changes in members(name, table).items():
                if member in made:
                    raise ValueError(f"two arms would be called {member}")
                made.add(member)
                arms[member] = _with_settings(_like_a_built_in(name, table), config, changes)
        except ValidationError as error:
            raise ValueError(f"arms.{name}.rl.{first_fault(error)}") from None
        except ValueError as error:
            raise ValueError(f"arms.{name}: {error}") from None
    for name in made:
        lineage(name, arms)
    return arms


def check_arms(config: TrainingSettings, own: Mapping[str, OwnArm]) -> None:
    """Refuse what would mislead. It is for a new run, since a stored one goes on as it began."""
    arms = arms_of(config, own)
    for name, table in own.items():
        if name in ARMS and (table.algorithm or table.start or table.adapter):
            raise InputError(f"The kit's arm {name} takes only `rl` settings. Rename yours.")
        for member, changes in members(name, table).items():
            for place in changes:
                if why := arms[member].why_idle(place):
                    raise InputError(f"arms.{name}.rl.{'.'.join(place)} would do nothing: {why}.")
    for place, _ in leaves(config.model_dump(exclude_defaults=True)):
        if all(arm.why_idle(place) for arm in arms.values()):
            raise InputError(f"rl.{'.'.join(place)} would do nothing: {arms[PPO].why_idle(place)}.")
    for name in arms:
        line = lineage(name, arms)
        is_seen = any(arms[n].config.data.train_on_scored or n.startswith(SEEN) for n in line)
        if is_seen and not name.startswith(SEEN):
            raise InputError(
                f"{name} would be trained on a scored set, and its name must say so. Set "
                f"rl.data.train_on_scored only in an arm such as [arms.{SEEN}mathq]."
            )


def lineage(name: str, arms: Mapping[str, Arm]) -> list[str]:
    """The arms that must be trained for this one, from the first to itself."""
    line = [name]
    while (start := arms[line[0]].start) is not None:
        if start not in arms:
            known = ", ".join([UNTRAINED, *arms])
            raise ValueError(f"arms.{line[0]} starts from {start!r}, which is none of {known}")
        if start in line:
            raise ValueError(f"arms.{start} starts from itself, directly or through another arm")
        line.insert(0, start)
    return line


def members(name: str, table: OwnArm) -> dict[str, dict[Place, Any]]:
    """An arm for each combination of its lists' values, named by them, with what it changes."""
    changes = dict(leaves(table.rl))
    swept = {place: values for place, values in changes.items() if _is_sweep(place, values)}
    if swept and name in ARMS:
        raise ValueError("an arm of the kit's cannot be a sweep. Give it a name of your own")
    if not 0 < math.prod(map(len, swept.values())) <= MOST_IN_A_SWEEP:
        raise ValueError(f"a sweep has from 1 to {MOST_IN_A_SWEEP} combinations")
    found = {}
    for values in itertools.product(*swept.values()):
        if (member := "-".join([name, *map(_label, values)])) in found:
            raise ValueError(f"two arms would be called {member}")
        found[member] = changes | dict(zip(swept, values, strict=True))
    return found


def _like_a_built_in(name: str, table: OwnArm) -> Arm:
    if table.start and table.adapter:
        raise ValueError("give either `start` or `adapter`")
    if name in ARMS and not (table.algorithm or table.start or table.adapter):
        return ARMS[name]
    start = None if table.adapter or table.start == UNTRAINED else table.start or WARM
    arm = Arm("", table.algorithm or "ppo", start, adapter=table.adapter)
    return replace(arm, summary=f"From {arm.origin or 'the untrained policy'}, by PPO.")


def _with_settings(arm: Arm, config: TrainingSettings, changes: Mapping[Place, Any]) -> Arm:
    if ("seeds",) in changes:
        raise ValueError("every arm runs on the same seeds. Set them in rl.seeds")
    table = config.model_dump(mode="json")
    table |= {"reward": arm.reward} if arm.reward else {}
    table |= {} if arm.programs else {"preamble": "", "chat_template": False, "turns": 1}
    for (*parents, key), value in changes.items():
        inner = table
        for parent in parents:
            inner[parent] = inner[parent] if isinstance(inner.get(parent), dict) else {}
            inner = inner[parent]
        inner[key] = value
    if arm.algorithm == "reinforce" and isinstance(ppo := table["ppo"], dict):
        ppo |= {"minibatch": ppo["batch"], "epochs": 1, "kl_coefficient": 0}
        if table["advantage"] == "gae" and ("advantage",) not in changes and ppo["samples"] != 1:
            table["advantage"] = "relative"
    arm = replace(arm, config=TrainingSettings.model_validate(table))
    summary, title = (re.sub("PPO|REINFORCE", arm.learns_by, t) for t in (arm.summary, arm.title))
    return replace(arm, summary=summary, title=title)


def leaves(table: Mapping[str, Any], place: Place = ()) -> Iterator[tuple[Place, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from leaves(value, (*place, key))
        else:
            yield (*place, key), value


def _is_sweep(place: Place, value: object) -> bool:
    """Some settings are lists themselves."""
    return isinstance(value, list) and place[-1] not in ("modules", "seeds", "trackers")


def _label(value: object) -> str:
    """A value as a part of a name, which is also that of a folder."""
    text = PurePath(value).stem if isinstance(value, str) else str(value).lower()
    return re.sub(r"[^\w.-]+", "_", text, flags=re.ASCII)[:24]
