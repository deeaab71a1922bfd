"""The lines of a run's files. Every number and picture in a report is derived from them."""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator

from reams.judge import Verdict
from reams.methods.interface import Call, ShardBy
from reams.models.names import short_name
from reams.problem import Entry, Problem, level_in
from reams.sandbox.execution import Status
from reproduce.config.profile import Profile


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
    published_program: str | None = None
    """The program of Codex's that came with a mathQ problem. Only the replay is given it."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, line: Any) -> Any:
        """Format 1 kept the published program among the tags."""
        tags = line.get("tags") if isinstance(line, dict) else None
        if not isinstance(tags, dict) or not {"codex_code", "codex_label"} <= tags.keys():
            return line
        others = {name: value for name, value in tags.items() if name != "codex_code"}
        return line | {"tags": others, "published_program": tags["codex_code"]}

    @classmethod
    def of(cls, set_name: str, entry: Entry) -> Self:
        return cls(
            set=set_name,
            id=entry.problem.id,
            category=entry.problem.category,
            question=entry.problem.question,
            answer=entry.answer if isinstance(entry.answer, str) else dict(entry.answer),
            tags=dict(entry.tags),
            published_program=entry.published_program,
        )

    @property
    def solved_by_hand(self) -> bool:
        """mathQ says that a person wrote or fixed its published program."""
        return self.tags.get("codex_label") == "manual"

    def without_answer(self) -> Problem:
        return Problem(self.id, self.question, self.category, level_in(self.tags))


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

    @property
    def last_error(self) -> str:
        """The last line of a failed program's errors, which names the exception."""
        return "" if self.status == "ok" else self.stderr.strip().rpartition("\n")[2]


class StoredOutcome(Stored):
    """A line of outcomes.jsonl: the attempt that counts for a method."""

    set: str
    problem: str
    method: str
    seed: int
    attempt: int | None
    """None where the method abstained."""
    verdict: Verdict
    manual: bool = False
    """It is the replay of a program that mathQ labels manual, which no score counts."""
    attempts: int = 0
    """How many records it rests on, so that a lost one is noticed. Earlier releases left it 0."""
    confirmed: bool | None = None
    """The method's own word, given without the key, on whether its answer can be trusted."""

    @property
    def key(self) -> tuple[str, str, str, int]:
        return self.set, self.problem, self.method, self.seed


# The precision of a served model, which the kit cannot see.
AS_SERVED = "as served"


class ModelFacts(Stored):
    name: str
    revision: str
    """The hub's commit, a folder's hash, or the profile's label for a served model."""
    precision: str
    served: str | None = None
    """The server's own name for it. It is empty if the server gave none, and None if none was
    asked: for a local model, and in format 1."""
    stated_precision: str | None = None
    """That of a served model, on the word of whoever ran it."""
    refused: tuple[str, ...] = ()
    """The fields of a request that the server refused, and that the run went without."""

    @property
    def known_as(self) -> str:
        """The name that the report goes by. A profile's word for a served model is no evidence."""
        if self.precision != AS_SERVED:
            return self.name
        return self.served or f"unconfirmed {short_name(self.name)}"

    def refusing(self, fields: Iterable[str]) -> Self:
        return self.model_copy(update={"refused": tuple(sorted({*self.refused, *fields}))})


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
    samples: int = 0
    """How many programs each policy sampled for a problem, besides its greedy one."""


class IsolationFacts(Stored):
    containerized: bool
    protections: dict[str, bool] = {}
    """Which of the sandbox's guards were in force."""
    images: dict[str, str] = {}
    """The digest of each image."""
    network: bool = False
    """The runner could reach a model server."""


class RehearsalFacts(Stored):
    """rehearsal.json: what a rehearsal measured at full size."""

    seconds_per_token: dict[str, float]
    """By role, over a full batch."""
    peak_bytes: int


class Shard(Stored):
    """One part of a run that is spread over processes or machines."""

    index: int
    """Counted from 1."""
    count: int
    by: dict[str, ShardBy]
    """What is dealt out for each method. One that is not here runs whole in one shard."""


FORMAT = 3


class ReadingFacts(Stored):
    """What the reader had to say about one of the user's files."""

    problems: int
    left_out: tuple[str, ...] = ()
    """Each row that gave no problem, with the reason."""
    notices: tuple[str, ...] = ()


class Manifest(Stored):
    """manifest.json: what was run, and on what."""

    format: int = FORMAT
    created: str = ""
    profile: Profile
    """With every default written out."""
    experiments: tuple[Experiment, ...]
    methods: dict[str, MethodFacts]
    models: dict[str, ModelFacts] = {}
    """By role: `code`, `reason`, `embed` and `codet5`."""
    seeds: tuple[int, ...] = (0,)
    data: dict[str, str] = {}
    """The SHA-256 of each problem set and of each of the user's files."""
    omitted: dict[str, str] = {}
    """Each optional problem set that could not be had, with the reason."""
    readings: dict[str, ReadingFacts] = {}
    """By the set's name, or `NAME (training)`. A file that was read without remark has none."""
    shard: Shard | None = None
    merged_from: tuple[dict[str, str | int | float], ...] = ()
    """The hardware and the kit's commit of each shard that this run was joined from."""
    regraded_from: str | None = None
    migrated_from: int | None = None
    """The format in which the run was first stored, if that was an earlier one."""
    resumed_with: tuple[dict[str, str | int | float], ...] = ()
    """For each later start on other software or hardware: what differed from the first start."""
    version: str = ""
    commit: str | None = None
    packages: dict[str, str] = {}
    hardware: dict[str, str | int | float] = {}
    isolation: IsolationFacts | None = None

    @property
    def is_rehearsal(self) -> bool:
        return self.profile.rehearsal is not None
