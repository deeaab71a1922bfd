"""A training's log, as JSON lines and for TensorBoard, and the warnings that it gives rise to."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from reams.files import write_atomically
from reams.progress import say

Line = Mapping[str, Any]

# One batch is noisy, so a warning looks at this many steps.
WINDOW = 5
# The KL is estimated from samples, and may dip a little below zero by chance.
LOWEST_KL = -0.5


def warnings_for(lines: Sequence[Line]) -> dict[str, str]:
    """What is going wrong in the last steps of a PPO log, by name."""
    steps = [line for line in lines if "reward" in line]
    if len(steps) < WINDOW:
        return {}

    def recent(name: str) -> float:
        return fmean(line[name] for line in steps[-WINDOW:])

    def early(name: str) -> float:
        return fmean(line[name] for line in steps[:WINDOW])

    found = {}
    if recent("kl") < LOWEST_KL:
        found["negative-kl"] = "the KL is negative, so rollouts are not samples of the policy"
    if recent("solve_rate") < early("solve_rate") / 4 and early("solve_rate") > 0.05:
        found["collapse"] = "the solve rate has collapsed. Lower rl.ppo.learning_rate"
    elif recent("distinct_programs") <= 1 < early("distinct_programs"):
        found["collapse"] = "the policy has collapsed to one program. Raise rl.ppo.kl_coefficient"
    if recent("gamed_rate") > max(0.5, 2 * early("gamed_rate")):
        found["gaming"] = "most programs now print nothing, a literal or many candidates"
    if not any(line["solve_rate"] for line in steps):
        found["no-success"] = "no rollout has solved its problem yet"
    return found


class Log:
    """Opens at a checkpoint's step, and forgets whatever was logged after it."""

    def __init__(self, folder: Path, label: str, step: int) -> None:
        self.path, self.label = folder / "log.jsonl", label
        kept = self.path.read_text("utf-8").split("\n")[:step] if step else []
        write_atomically(self.path, "".join(f"{text}\n" for text in kept))
        self.lines: list[Line] = [json.loads(text) for text in kept]
        self.board: Any = SummaryWriter(str(folder / "tensorboard"), purge_step=step + 1)

    def add(self, step: int, metrics: Line, samples: Sequence[Line]) -> None:
        line = {"step": step, **metrics}
        warned = {name for earlier in self.lines for name in earlier.get("warnings", ())}
        if warnings := warnings_for([*self.lines, line]):
            line["warnings"] = list(warnings)
        for name in sorted(warnings.keys() - warned):
            say(f"Warning: {self.label}, step {step}: {warnings[name]}.")
        if samples:
            line["samples"] = samples
        self.lines.append(line)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")

        for name, value in metrics.items():
            if value is not None:
                self.board.add_scalar(name, value, step)
        if samples:
            text = "\n\n".join("{question}\n{program}\n# {verdict}".format(**s) for s in samples)
            # Indented, so that TensorBoard's Markdown shows it as it is.
            self.board.add_text(
                "samples", textwrap.indent("\n".join(text.splitlines()), "    "), step
            )

    def close(self) -> None:
        self.board.close()
