"""Checks a run's replies against its methods, and a sample of them against the weights.

Each method runs again on the stored replies and outputs, and must make the stored attempts. That
also recovers each reply's request, whose seed and limits a record does not hold.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import lru_cache

from reams.base.files import write_atomically
from reams.base.progress import progress, quietly
from reams.methods.blind import REAMS_BLIND
from reams.methods.interface import Attempt, Call, Outcome, Tools
from reams.models.cache import CompletionCache
from reams.models.load import open_embedder, open_model
from reams.models.local.backend import LocalModel
from reams.models.local.retrace import retrace
from reams.models.model import Completion, Model, Request
from reams.models.wrapped import Wrapped
from reams.sandbox.execution import Execution, Figure
from reproduce.config.job import Job
from reproduce.config.registry import find_method, is_replay, uses_policy
from reproduce.store.audit import AUDIT, Audit
from reproduce.store.folder import COMPLETIONS, MANIFEST, Run, load_run
from reproduce.store.records import Manifest, Record
from reproduce.store.steps import MethodRun, own_steps

_UNKNOWN = Completion("", "", 0, 1, "stop", 0)
_OPEN = None, None


def audit(job: Job) -> None:
    """The job's own manifest says how to run the models."""
    run = load_run(job.inputs["run"])
    profile = Manifest.model_validate_json((job.out / MANIFEST).read_bytes()).profile
    specs = {role: profile.models[role] for role in run.manifest.models.keys() - {"codet5"}}
    opened = {
        spec: open_model(
            spec.model_copy(update={"adapter": job.inputs.get(str(spec.adapter))}),
            job.inputs.get(spec.name),
        )
        for role, spec in specs.items()
        if role != "embed"
    }
    models = {role: opened[spec] for role, spec in specs.items() if role != "embed"}
    faults = [
        f"the report credits {facts.name}, and the run's profile names another {role} model"
        for role, facts in run.manifest.models.items()
        if facts.name != run.manifest.profile.models[role].name
    ]
    replies: dict[tuple[Model, Request, Completion], str] = {}
    attempts, unchecked = 0, set()
    # Earlier releases had another method under this name, which confirmed nothing.
    flags = {o.confirmed for o in run.outcomes if o.method == REAMS_BLIND.name}
    has_earlier_solver = run.manifest.migrated_from is not None and flags == {None}
    for step in own_steps(run.manifest, run.problems):
        needs = [specs.get(role) for role in run.manifest.methods[step.method].roles]
        is_embedded_there = "embed" in specs and specs["embed"] in needs and specs["embed"].server
        is_gone = step.method == REAMS_BLIND.name and has_earlier_solver
        is_no_writer = is_replay(step.method) or uses_policy(step.method, profile)
        if is_no_writer or is_embedded_there or is_gone:
            unchecked.add(step.method)
            continue
        with quietly():
            replay = _Replay(run, step, job, models)
            faults += replay.faults()
        attempts += len(replay.records)
        replies = replay.replies | replies
    _renderings.cache_clear()

    local = [key for key in replies if _needs_the_weights(*key)]
    drawn = random.Random(job.seed).sample(local, min(job.sample or len(local), len(local)))
    gaps = []
    with progress("  replies against the weights", len(drawn)) as advance:
        for model in opened.values():
            own = [key for key in drawn if key[0] is model]
            if isinstance(model, LocalModel):
                with closing(model):
                    for reply in retrace(model, [key[1:] for key in own]):
                        if reply.fault:
                            faults.append(f"{replies[own[reply.index]]}: {reply.fault}")
                        gaps.append(reply.largest_gap)
                        advance(1)
    found = Audit(
        seed=job.seed,
        attempts=attempts,
        replies=len(local),
        drawn=len(drawn),
        largest_gap=max(gaps, default=0),
        served=sum(not isinstance(model, LocalModel) for model, _, _ in replies),
        unchecked=tuple(sorted(unchecked)),
        faults=tuple(faults),
    )
    write_atomically(job.out / AUDIT, found.model_dump_json())


def _needs_the_weights(model: Model, request: Request, stored: Completion) -> bool:
    """A question that does not fit gets no reply. A record's own word on that is not taken."""
    if not isinstance(model, LocalModel):
        return False
    return bool(stored.text or stored.thoughts or not model.start(0, request).finish)


class _Replay:
    """One method under one seed, whose models and sandbox answer from the records."""

    def __init__(self, run: Run, step: MethodRun, job: Job, models: Mapping[str, Model]) -> None:
        self._run, self._step, self._job, self._models = run, step, job, models
        self.replies: dict[tuple[Model, Request, Completion], str] = {}
        """Each reply that the method asked for, and the first attempt that holds it."""
        self.records: dict[tuple[str, int], Record] = {}
        self._unclaimed: dict[str, dict[Completion, str]] = defaultdict(dict)
        self._executions: dict[str | None, Record] = {}
        self._judged: dict[tuple[str, str | None, str], Record] = {}
        names = {name: place for place, name in enumerate(step.problems)}
        near = [r for r in run.records if r.set == step.set and r.problem in names]
        near.sort(key=lambda record: (record.attempt, names[record.problem]))
        # A method may also ask for another's replies, as resample-tokens does for REAMS's.
        for record in sorted(near, key=lambda r: (r.method != step.method, r.seed != step.seed)):
            if (record.method, record.seed) == (step.method, step.seed):
                self.records[record.problem, record.attempt] = record
            self._executions.setdefault(record.program, record)
            self._judged.setdefault((record.problem, record.program, record.output), record)
            for call in record.calls:
                self._unclaimed[call.prompt].setdefault(_as_completion(call), _place(record))
        for completion in CompletionCache(run.folder / COMPLETIONS):
            self._unclaimed[completion.prompt].setdefault(completion, f"{step.method}'s cache")

    def faults(self) -> Iterator[str]:
        step, profile = self._step, self._run.manifest.profile
        problems = {p.id: p.without_answer() for p in self._run.problems if p.set == step.set}
        stored = {model: _StoredModel(model, self) for model in self._models.values()}
        tools = Tools(
            model=lambda role: stored[self._models[role]],
            sandbox=self,
            is_correct=self._was_correct,
            embed=self._embed,
            settings=profile.settings_of(step.method),
            seed=step.seed,
            first_seed=profile.seeds[0],
        )
        method, left = find_method(step.method, profile, self._job.inputs), dict(self.records)
        keys = set(step.outcome_keys())
        chosen = {o.problem: (o.attempt, o.confirmed) for o in self._run.outcomes if o.key in keys}
        for made in method.run([problems[name] for name in step.problems], tools):
            where = f"{step.method} on {made.problem.id}"
            if isinstance(made, Outcome):
                is_other = (made.attempt, made.confirmed) != chosen.get(made.problem.id, _OPEN)
                # Regrading makes an answer-gated method's choice again, which `verify` checks.
                if is_other and not (self._run.manifest.regraded_from and method.answer_gated):
                    yield f"{where}: the method submits another attempt, or trusts it otherwise"
            elif not (record := left.pop((made.problem.id, made.number), None)):
                yield f"{where}: attempt {made.number} is missing"
            elif _said(made.calls) != _said(record.calls) or not all(c.prompt for c in made.calls):
                yield f"{_place(record)}: the prompt is not the one that the method sends"
            elif made.program != record.program:
                yield f"{_place(record)}: the program is not the one in the reply"
            elif made.output != record.output:
                yield f"{_place(record)}: the output is not the reply's or the program's"
        yield from (f"{_place(record)}: the method does not make it" for record in left.values())

    def claim(self, model: Model, request: Request) -> Completion:
        """Samples have one prompt, and are taken in the order of their attempts."""
        greedy = replace(request, seed=0, temperature=0)
        for prompt in _renderings(model, greedy):  # type: ignore[arg-type]
            if stored := self._unclaimed.get(prompt):
                completion = next(iter(stored))
                self.replies[model, request, completion] = stored.pop(completion)
                return completion
        return _UNKNOWN

    def run(self, programs: Sequence[str]) -> list[Execution]:
        return [
            Execution(r.status, r.output, r.stderr, 0, tuple(Figure(f.data) for f in r.figures))
            if (r := self._executions.get(program)) and r.status
            else Execution("error")
            for program in programs
        ]

    def _was_correct(self, attempt: Attempt) -> bool:
        """As the method saw it, which was before any regrading."""
        record = self._judged.get((attempt.problem.id, attempt.program, attempt.output))
        notes = record.notes if record and self._run.manifest.regraded_from else {}
        return bool(record and notes.get("verdict_was", record.verdict) == "correct")

    def _embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        spec = self._run.manifest.profile.models["embed"]
        return open_embedder(spec, self._job.inputs.get(spec.name))(texts)


@dataclass(frozen=True)
class _StoredModel(Wrapped):
    replay: _Replay
    given: dict[Request, Completion] = field(default_factory=dict, compare=False)

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Completion]]:
        for index, request in enumerate(requests):
            if request not in self.given:
                self.given[request] = self.replay.claim(self.model, request)
            yield index, self.given[request]


@lru_cache(maxsize=2**14)
def _renderings(model: Model, request: Request) -> Sequence[str]:
    """Most prompts recur, among samples and among methods."""
    return model.renderings(request)  # type: ignore[attr-defined, no-any-return]


def _as_completion(call: Call) -> Completion:
    same = {name: getattr(call, name) for name in vars(_UNKNOWN).keys() - {"text"}}
    return Completion(text=call.completion, **same)


def _said(calls: Sequence[Call]) -> list[tuple[str, str]]:
    return [(call.prompt, call.completion) for call in calls]


def _place(record: Record) -> str:
    return f"{record.method} on {record.problem}, seed {record.seed}, attempt {record.attempt}"
