"""A training's log, as JSON lines and for trackers, and the warnings that it gives rise to."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from accelerate import Accelerator
from accelerate.tracking import TensorBoardTracker, get_available_trackers

from reams.base.errors import InputError
from reams.base.files import write_atomically
from reams.base.progress import say
from rl_codet5.rollout import Group
from rl_codet5.training.job import TrainingJob

Line = Mapping[str, Any]

# One batch is noisy, so a warning looks at this many steps.
WINDOW = 5
# The KL is estimated from samples, and may dip a little below zero by chance.
LOWEST_KL = -0.5
# Enough to see what the policy is doing, without the log growing with the batch.
SAMPLES_LOGGED = 2


def warnings_for(lines: Sequence[Line]) -> dict[str, str]:
    """What is going wrong in the last steps of a log, by name."""
    steps = [line for line in lines if "reward" in line]
    if len(steps) < WINDOW:
        return {}

    def recent(name: str) -> float:
        return fmean(line.get(name) or 0 for line in steps[-WINDOW:])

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
    if recent("cut_off_rate") > 0.25:
        found["cut-off"] = "over a quarter of the programs are cut off. Raise rl.program_tokens"
    if not any(line["solve_rate"] for line in steps):
        found["no-success"] = "no rollout has solved its problem yet"
    return found


def check_trackers(names: Sequence[str]) -> None:
    """accelerate would pass over one that is not installed."""
    others = sorted({*map(str, get_available_trackers())} - {"tensorboard"})
    if absent := [name for name in names if name not in others]:
        raise InputError(
            f"rl.trackers names {absent[0]}. TensorBoard is always written, and the other trackers "
            f"that accelerate finds installed are: {', '.join(others) or 'none'}."
        )


class Log:
    """Opens at a checkpoint's step, and forgets whatever was logged after it."""

    def __init__(self, job: TrainingJob, step: int) -> None:
        self.path, self.label = job.folder / "log.jsonl", job.label
        kept = self.path.read_text("utf-8").split("\n")[:step] if step else []
        write_atomically(self.path, "".join(f"{text}\n" for text in kept))
        self.lines: list[Line] = [json.loads(text) for text in kept]
        board = TensorBoardTracker("tensorboard", job.folder, purge_step=step + 1)
        trackers, on_cpu = [board, *job.config.trackers], job.spec.device == "cpu"
        self.accelerator = Accelerator(cpu=on_cpu, log_with=trackers, project_dir=str(job.folder))
        self.accelerator.init_trackers(f"{job.method}-seed-{job.seed}")
        self.rollouts = job.folder / "rollouts.jsonl" if job.config.log_rollouts else None
        if self.rollouts and self.rollouts.exists():
            with self.rollouts.open("rb+") as file:
                while (text := file.readline()).endswith(b"\n") and json.loads(text)[
                    "step"
                ] <= step:
                    pass
                file.truncate(file.tell() - len(text))

    def add(self, step: int, metrics: Line, groups: Sequence[Group]) -> None:
        if self.rollouts and groups:
            with self.rollouts.open("a", encoding="utf-8") as file:
                for number, group in enumerate(groups):
                    place = {"step": step, "group": number}
                    file.writelines(json.dumps(place | row) + "\n" for row in _rows(group))
        samples = [_rows(group)[0] for group in groups[:SAMPLES_LOGGED]]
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

        figures = {name: value for name, value in metrics.items() if value is not None}
        self.accelerator.log(figures, step)
        if samples:
            text = "\n\n".join("{question}\n{program}\n# {verdict}".format(**s) for s in samples)
            # Indented, so that TensorBoard's Markdown shows it as it is.
            shown = textwrap.indent("\n".join(text.splitlines()), "    ")
            self.accelerator.trackers[0].log({"samples": shown}, step)

    def close(self) -> None:
        # The accelerator's own ending would also part the processes.
        for tracker in self.accelerator.trackers:
            tracker.finish()


def _rows(group: Group) -> list[dict[str, Any]]:
    return [
        {
            "problem": group.problem.id,
            "question": group.problem.question,
            "program": rollout.program,
            "status": rollout.execution.status,
            "final": rollout.judgement.final,
            "verdict": rollout.judgement.verdict,
            "cut_off": rollout.cut_off,
            "tokens": rollout.tokens,
            "turns": rollout.turns,
            "reward": reward,
        }
        for rollout, reward in zip(group.rollouts, group.rewards, strict=True)
    ]
