"""How each method ended on each problem, once a reviewer's overrules are applied."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from reams.judge import Verdict
from reams.judge.lenient import Rule
from reproduce.analysis.grades.leniency import lenient_rule
from reproduce.analysis.grades.overrules import Overrule, overrule_of, read_overrules
from reproduce.analysis.paper import load_paper
from reproduce.config.built_in import BUILT_IN
from reproduce.config.registry import is_replay
from reproduce.store.folder import Run
from reproduce.store.records import Record, StoredOutcome, StoredProblem
from rl_codet5.arms import UNTRAINED
from rl_codet5.data.sets import RL_SETS
from rl_codet5.methods import SAMPLES

MATHQ, STUDY = "mathq", "study"
# Two of the paper's three systems. The third is PPO.
GATED_SYSTEMS = ("reams", "codex-few-shot")
# A note that grading adds to a record.
OVERRULED = "overruled by a reviewer"


@dataclass(frozen=True)
class Grade:
    """One method's end on one problem, under one seed."""

    problem: StoredProblem
    attempts: tuple[Record, ...]
    chosen: Record | None
    verdict: Verdict
    solved: bool
    accepted: bool
    """Solved, or estimated by a simulation."""
    missed_retry: bool
    """The method stopped on a `correct` that no longer stands, so its true end is unknown."""
    unsettled: tuple[Record, ...]
    """The attempts that would solve it if they were accepted, and that no reviewer has judged."""
    samples: tuple[tuple[Record, int], ...]
    """A policy's sampled programs, each with the number of times that it was drawn."""
    confirmed: bool | None

    @cached_property
    def disputed(self) -> tuple[tuple[Record, Rule], ...]:
        """Those of the unsettled attempts that a lenient rule accepts."""
        found = ((record, lenient_rule(record, self.problem)) for record in self.unsettled)
        return tuple((record, rule) for record, rule in found if rule)

    @property
    def lenient(self) -> bool:
        # A reply that a server withheld might have solved it.
        withheld = any(call.finish == "filtered" for r in self.attempts for call in r.calls)
        return self.accepted or bool(self.disputed) or withheld


@dataclass(frozen=True)
class GradedRun:
    run: Run
    problems: dict[str, dict[str, StoredProblem]]
    grades: dict[tuple[str, str], dict[int, dict[str, Grade]]]
    """By set and method, then seed, then problem. It holds finished experiments only."""
    attempts: dict[tuple[str, str, str, int], list[Record]]
    """By set, problem, method and seed, finished or not, with the verdicts that stand."""
    unfinished: tuple[tuple[str, str, int], ...]
    """Each set, method and seed that has problems left."""
    overrules: dict[str, Overrule]

    @property
    def sets(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.grades))

    @cached_property
    def is_study(self) -> bool:
        """The profile `study` on all of mathQ, whose report is the kit's paper."""
        is_whole = len(self.shared(MATHQ, GATED_SYSTEMS)) == load_paper().text.problems
        return is_whole and self.run.manifest.profile.name == STUDY

    @property
    def benchmark(self) -> str | None:
        """The set that headlines are about: mathQ if a model ran on it, or else the first."""
        return next((name for name in self.sets if self.methods(name)), None)

    @cached_property
    def main_methods(self) -> tuple[str, list[str]]:
        """The first set that language models ran on, and those that ran on the most of it."""
        for set_name in self.sets:
            own = [method for method in self.methods(set_name) if not self.is_policy(method)]
            if sizes := {method: len(self.shared(set_name, [method])) for method in own}:
                return set_name, [m for m in own if 0 < sizes[m] == max(sizes.values())]
        return "", []

    def methods(self, set_name: str) -> list[str]:
        """The methods in which a model of this run wrote the answers."""
        return [m for name, m in self.grades if name == set_name and not is_replay(m)]

    @property
    def replays(self) -> list[str]:
        """The replays of Codex's published programs that have finished."""
        return [method for _, method in self.grades if is_replay(method)]

    def gated(self, method: str) -> bool:
        return self.run.manifest.methods[method].answer_gated

    def is_policy(self, method: str) -> bool:
        return "codet5" in self.run.manifest.methods[method].roles

    def is_trained(self, method: str) -> bool:
        """An arm or a saved adapter, each seed of which is one draw of a training."""
        return self.is_policy(method) and method != UNTRAINED

    def contains(self, a: str, b: str) -> bool:
        return b in self.run.manifest.methods[a].contains

    def writers(self, method: str) -> dict[str, str]:
        """The name of each model that writes for a method, by role."""
        manifest = self.run.manifest
        return {
            role: load_paper().name_for(role, manifest.models[role])
            for role in manifest.methods[method].roles
            if role in manifest.models and role != "embed"
        }

    def models(self, method: str) -> tuple[str, ...]:
        if is_replay(method):
            return ("Codex (published programs)",)
        return tuple(dict.fromkeys(self.writers(method).values()))

    def shared(self, set_name: str, methods: Sequence[str]) -> list[str]:
        """The problems that all of these methods finished, under every seed."""
        if any((set_name, method) not in self.grades for method in methods):
            return []
        ends = [grades for method in methods for grades in self.grades[set_name, method].values()]
        return [name for name in self.problems[set_name] if all(name in grades for grades in ends)]

    def every(self, set_name: str, method: str) -> list[Grade]:
        """A method's grades under all of its seeds."""
        return [g for grades in self.grades[set_name, method].values() for g in grades.values()]

    def each(self, set_name: str, method: str) -> Iterator[Grade]:
        """A method's grades under its first seed, so that no problem counts twice."""
        yield from next(iter(self.grades.get((set_name, method), {}).values()), {}).values()


def method_order(method: str) -> tuple[int, str]:
    """The order of every table. A user's own methods come last."""
    return [*BUILT_IN, method].index(method), method


def grade_run(run: Run) -> GradedRun:
    overrules = read_overrules(run)
    problems: dict[str, dict[str, StoredProblem]] = defaultdict(dict)
    for problem in run.problems:
        problems[problem.set][problem.id] = problem
    attempts: dict[tuple[str, str, str, int], list[Record]] = defaultdict(list)
    for _, record in sorted({record.key: record for record in run.records}.items()):
        if overrule := overrule_of(record, overrules):
            notes = {"verdict_was": record.verdict, **record.notes, OVERRULED: True}
            record = record.model_copy(update={"verdict": overrule.verdict, "notes": notes})
        attempts[record.key[:4]].append(record)

    outcomes = {outcome.key: outcome for outcome in run.outcomes}
    grades: dict[tuple[str, str], dict[int, dict[str, Grade]]] = {}
    unfinished = []
    with_samples = {(e.set, m) for e in run.manifest.experiments if e.samples for m in e.methods}
    for (set_name, method), samples in _planned(run).items():
        facts = run.manifest.methods[method]
        sampled = (set_name, method) in with_samples
        for seed in facts.seeds:
            planned = set().union(*samples)
            done = {name for name in planned if (set_name, name, method, seed) in outcomes}
            if done != planned:
                unfinished.append((set_name, method, seed))
            # A gated method closes its solved problems first, so part of a sample would flatter it.
            scored = set().union(*(sample for sample in samples if sample <= done))
            keys = [(set_name, name, method, seed) for name in problems[set_name] if name in scored]
            if not keys:
                continue
            tries = _tries([attempts.get(key, []) for key in keys]) if facts.answer_gated else None
            grades.setdefault((set_name, method), {})[seed] = {
                key[1]: _grade(
                    problems[set_name][key[1]], attempts.get(key, []), outcomes[key], tries, sampled
                )
                for key in keys
            }
    return GradedRun(run, dict(problems), grades, dict(attempts), tuple(unfinished), overrules)


def _planned(run: Run) -> dict[tuple[str, str], list[set[str]]]:
    """The samples that each method was to run on, by set and method, in the report's order."""
    planned = defaultdict(list)
    for experiment in run.manifest.experiments:
        for method in experiment.methods:
            planned[experiment.set, method].append(set(experiment.problems))
    sets = sorted(
        dict.fromkeys(name for name, _ in planned), key=lambda s: (s != MATHQ, s in RL_SETS)
    )
    order = sorted(planned, key=lambda key: (sets.index(key[0]), method_order(key[1])))
    return {key: planned[key] for key in order}


def _seen(record: Record) -> object:
    """The verdict that the method saw when it ran."""
    return record.notes.get("verdict_was", record.verdict)


def _tries(histories: Sequence[Sequence[Record]]) -> float:
    """How many tries a gated method allows: the most it spent on a problem that it gave up."""
    given_up = [h for h in histories if h and all(_seen(record) != "correct" for record in h)]
    return max((max(len(history), 2) for history in given_up), default=float("inf"))


def _grade(
    problem: StoredProblem,
    attempts: Sequence[Record],
    outcome: StoredOutcome,
    tries: float | None,
    sampled: bool,
) -> Grade:
    """`tries` is None for a method that never sees a verdict."""
    samples = tuple((r, int(n)) for r in attempts if sampled and (n := r.notes.get(SAMPLES)))
    attempts = attempts[:1] if sampled else attempts
    chosen = next((record for record in attempts if record.attempt == outcome.attempt), None)
    changed = any(_seen(record) != record.verdict for record in attempts)
    missed = False
    if changed and tries is not None:
        # Under the new verdicts the method would have stopped at its first right answer.
        chosen = next((record for record in attempts if record.verdict == "correct"), chosen)
        stopped_early = _seen(attempts[-1]) == "correct" and len(attempts) < tries
        missed = stopped_early and all(record.verdict != "correct" for record in attempts)
    verdict = chosen.verdict if changed and chosen else outcome.verdict
    accepted = verdict in ("correct", "approximate") or (
        tries is not None and any(record.verdict == "approximate" for record in attempts)
    )
    counts = not (is_replay(outcome.method) and problem.solved_by_hand)
    solved = counts and verdict == "correct"
    # A gated method would have stopped at whichever attempt its grader accepted.
    candidates = attempts if tries is not None else [chosen] if chosen else []
    unsettled = tuple(r for r in candidates if counts and not solved and OVERRULED not in r.notes)
    return Grade(
        problem,
        tuple(attempts),
        chosen,
        verdict,
        solved,
        counts and accepted,
        missed,
        unsettled,
        samples,
        outcome.confirmed,
    )
