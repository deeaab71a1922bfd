"""The lines of a run's files. Every number and picture in a report is derived from them."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from reams.judge.verdict import Verdict
from reams.method import Call
from reams.problems.problem import Entry, Problem
from reams.sandbox.execution import Status


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class StoredProblem(Stored):
    """A line of problems.jsonl, which pins the run's problems."""

    set: str
    id: str
    category: str
    question: str
    answer: str | dict[str, Any]
    tags: dict[str, str | int | bool] = {}

    @classmethod
    def of(cls, set_name: str, entry: Entry) -> Self:
        return cls(
            set=set_name,
            id=entry.problem.id,
            category=entry.problem.category,
            question=entry.problem.question,
            answer=entry.answer if isinstance(entry.answer, str) else dict(entry.answer),
            tags=dict(entry.tags),
        )

    def without_answer(self) -> Problem:
        return Problem(self.id, self.question, self.category)


class StoredFigure(Stored):
    data: dict[str, Any]
    png: str | None = None
    """The picture's path in the run's folder."""


class Record(Stored):
    """A line of records.jsonl: one attempt."""

    set: str
    problem: str
    method: str
    seed: int
    attempt: int
    status: Status | None
    """None where no program ran."""
    verdict: Verdict
    reason: str = ""
    final: str | None = None
    """The part of the output that the judge took as the answer."""
    literal: bool = False
    """The program only prints a literal."""
    reasoning_states_answer: bool | None = None
    """The reasoning had the right answer already. None where there was no reasoning."""
    calls: tuple[Call, ...] = ()
    program: str | None = None
    output: str = ""
    stderr: str = ""
    seconds: float = 0.0
    """The program's time. Each call holds its own."""
    figures: tuple[StoredFigure, ...] = ()
    notes: dict[str, str | int | float | bool] = {}

    @property
    def key(self) -> tuple[str, str, str, int, int]:
        return self.set, self.problem, self.method, self.seed, self.attempt


class StoredOutcome(Stored):
    """A line of outcomes.jsonl: the attempt that a method stands by."""

    set: str
    problem: str
    method: str
    seed: int
    attempt: int | None
    """None where the method abstained."""
    verdict: Verdict

    @property
    def key(self) -> tuple[str, str, str, int]:
        return self.set, self.problem, self.method, self.seed


class ModelFacts(Stored):
    name: str
    revision: str
    """The hub's commit, a folder's hash, or the server's URL."""
    precision: str


class MethodFacts(Stored):
    roles: tuple[str, ...]
    """The roles in the manifest's `models` that the method uses."""
    answer_gated: bool
    contains: tuple[str, ...]
    seeds: tuple[int, ...]


class Experiment(Stored):
    """Methods that ran on the same problems of one set."""

    set: str
    methods: tuple[str, ...]
    problems: tuple[str, ...]


class IsolationFacts(Stored):
    containerized: bool
    protections: dict[str, bool] = {}
    """Which of the sandbox's guards were in force."""
    images: dict[str, str] = {}
    """The digest of each image."""
    network: bool = False
    """The runner could reach a model server."""


FORMAT = 1


class Manifest(Stored):
    """manifest.json: what was run, and on what."""

    format: int = FORMAT
    created: str = ""
    profile: dict[str, Any]
    """The resolved profile. Its `comparisons` is a list of tables with `a` and `b`."""
    experiments: tuple[Experiment, ...]
    methods: dict[str, MethodFacts]
    models: dict[str, ModelFacts] = {}
    """By role: `code`, `reason`, `embed` and `codet5`."""
    seeds: tuple[int, ...] = (0,)
    data: dict[str, str] = {}
    """The SHA-256 of each problem set and of each of the user's files."""
    omitted: dict[str, str] = {}
    """Each optional problem set that could not be had, with the reason."""
    regraded_from: str | None = None
    version: str = ""
    commit: str | None = None
    packages: dict[str, str] = {}
    hardware: dict[str, str | int | float] = {}
    isolation: IsolationFacts | None = None
