"""The work of a run: each method on each experiment under each seed, and a shard's part of it."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from reproduce.store.records import Manifest, StoredProblem


@dataclass(frozen=True)
class MethodRun:
    set: str
    method: str
    seed: int
    problems: tuple[str, ...]
    samples: int = 0

    def outcome_keys(self) -> Iterator[tuple[str, str, str, int]]:
        return ((self.set, problem, self.method, self.seed) for problem in self.problems)


def all_steps(manifest: Manifest) -> list[MethodRun]:
    return [
        MethodRun(experiment.set, method, seed, experiment.problems, experiment.samples)
        for experiment in manifest.experiments
        for method in experiment.methods
        for seed in manifest.methods[method].seeds
    ]


def concurrency_of(manifest: Manifest, method: str) -> int:
    """How many requests a method's servers take at once, or 0 if a local model writes for it."""
    writers = [role for role in manifest.methods[method].roles if role != "embed"]
    specs = [manifest.profile.models[role] for role in writers]
    return sum(spec.concurrency for spec in specs) if all(s.server for s in specs) else 0


def own_steps(manifest: Manifest, problems: Sequence[StoredProblem]) -> list[MethodRun]:
    """The steps of the run, or of its shard. Stored shards depend on this way of dealing.

    Problems are dealt out in turn, so a problem meets all of its methods in one shard, and they
    share its first program. Categories are dealt likewise. A method that cannot be split goes whole
    to one shard, with the others that ask the same models under the same seed: the arms of a
    training share their warm start.
    """
    steps, shard = all_steps(manifest), manifest.shard
    if shard is None:
        return steps
    by_id = {(problem.set, problem.id): problem for problem in problems}
    turns: dict[str | None, dict[Hashable, int]] = {"problem": {}, "category": {}, None: {}}

    def is_own(step: MethodRun, name: str) -> bool:
        unit = shard.by.get(step.method)
        piece = {
            "problem": (step.set, name),
            "category": (step.set, by_id[step.set, name].category),
            None: (manifest.methods[step.method].roles, step.seed),
        }[unit]
        return turns[unit].setdefault(piece, len(turns[unit])) % shard.count == shard.index - 1

    parts = (
        replace(step, problems=tuple(name for name in step.problems if is_own(step, name)))
        for step in steps
    )
    return [step for step in parts if step.problems]
