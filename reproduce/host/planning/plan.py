"""Resolve a profile into a plan: its problems, methods and models, and the files that they need."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic_core import to_json

from reams.base.errors import InputError
from reams.models import hub
from reams.models.spec import ModelSpec
from reams.problem import Entry
from reams.problems import sets
from reams.problems.published.sources import Unreachable, fetch_source
from reams.problems.published.sources import manifest as source_manifest
from reams.problems.readers.read import LoadedSet
from reams.problems.sample import sample
from reproduce.config.profile import SET_NAMES, PlannedExperiment, Profile, with_paths
from reproduce.config.registry import (
    check_name,
    check_own_names,
    find_method,
    is_replay,
    trained_arms,
    uses_policy,
)
from reproduce.host.planning.doubts import refuse_doubts
from reproduce.host.planning.moved import locate
from reproduce.store.records import (
    Experiment,
    Manifest,
    MethodFacts,
    ReadingFacts,
    Shard,
    StoredProblem,
)
from rl_codet5.data import sets as rl_sets
from rl_codet5.data.training_file import read_training_file

TRAINING_DATA = "gsm8k-train"


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    """It lacks the models until they are fetched."""
    located: Profile
    """The manifest's profile, with each path where it now is."""
    files: dict[str, Path]
    """The training data and the user's files, as the runner's inputs."""
    problems: tuple[StoredProblem, ...] = ()

    @property
    def models(self) -> dict[str, ModelSpec]:
        return models_of(self.located, self.manifest.methods.values())


def make_plan(profile: Profile, earlier: Manifest | None = None) -> Plan:
    """Downloads the data, but no model. An `earlier` start has settled which data is left out."""
    if earlier is None:
        check_own_names(profile)
    methods = method_facts(profile)
    omitted = dict(earlier.omitted) if earlier else {}
    loaded: dict[str, LoadedSet] = {}
    problems: dict[tuple[str, str], StoredProblem] = {}
    experiments = []
    for experiment in profile.experiments:
        name = set_name(experiment.set)
        if experiment.set not in loaded and name not in omitted:
            try:
                loaded[experiment.set] = read_set(experiment, profile)
            except Unreachable as error:
                required = any(
                    e.set == experiment.set and not e.optional for e in profile.experiments
                )
                if earlier or required:
                    raise
                omitted[name] = str(error)
        if name in omitted:
            continue
        pool = _in_categories(loaded[experiment.set].entries, experiment)
        entries = sample(pool, experiment.limit, profile.sample_seed)
        ids = tuple(entry.problem.id for entry in entries)
        experiments.append(
            Experiment(
                set=name, methods=experiment.methods, problems=ids, samples=experiment.samples
            )
        )
        problems |= {(name, entry.problem.id): StoredProblem.of(name, entry) for entry in entries}
    if not experiments:
        raise Unreachable(" ".join(omitted.values()))

    methods = {name: methods[name] for e in experiments for name in e.methods}
    data = {set_name(name): _digest_of_set(read.entries) for name, read in loaded.items()}
    files = {str(path): path for path in own_files(profile, methods)}
    data |= {name: _digest_of_file(path) for name, path in files.items()}
    for source in training_sources(profile, methods, omitted):
        try:
            files[source] = fetch_source(source)
            pins = source_manifest(source).files
            data[f"{source}-train"] = next(pins[p].sha256 for p in pins if "/train." in p)
        except Unreachable as error:
            # GSM8K only adds variety to the other sources.
            if earlier or source != "gsm8k":
                raise
            omitted[TRAINING_DATA] = str(error)
    readings = {set_name(name): reading for name, reading in loaded.items()}
    readings |= training_readings(profile, methods)
    if earlier is None:
        refuse_doubts(profile, methods, readings.values())
    manifest = Manifest(
        profile=profile,
        experiments=tuple(experiments),
        methods=methods,
        seeds=profile.seeds,
        data=data,
        omitted=omitted,
        readings=_told(readings),
    )
    return Plan(manifest, profile, files, tuple(problems.values()))


def _in_categories(entries: Sequence[Entry], experiment: PlannedExperiment) -> list[Entry]:
    known = {entry.problem.category for entry in entries}
    if unknown := set(experiment.categories) - known:
        raise InputError(f"{experiment.set} has no category {min(unknown)!r}.")
    return [
        entry for entry in entries if entry.problem.category in (experiment.categories or known)
    ]


def stored_plan(profile: Profile, manifest: Manifest, near: Sequence[Path]) -> Plan:
    """The plan of a run that has begun. A file that has moved is looked for `near` these places."""
    files = {
        str(path): locate(path, partial(_has_digest, manifest.data.get(str(path))), near)
        for path in own_files(profile, manifest.methods)
    }
    places, pinned = dict(files), {}
    for role, spec in models_of(profile, manifest.methods.values()).items():
        # An adapter's digest follows the plus sign.
        revision = manifest.models[role].revision.partition("+")[0]
        if Path(spec.name).is_absolute() and not spec.server:
            places[spec.name] = locate(Path(spec.name), partial(_has_revision, revision), near)
        elif not spec.server:
            pinned[role] = revision
    for path in (profile.images.runner_requirements, profile.images.sandbox_requirements):
        if path and manifest.isolation and manifest.isolation.containerized:
            places[str(path)] = locate(path, Path.is_file, near)
    table = with_paths(profile.model_dump(mode="json"), lambda name, _: str(places.get(name, name)))
    for role, revision in pinned.items():
        # A branch of the hub may have moved on.
        table["models"][role]["revision"] = revision
    for source in training_sources(profile, manifest.methods, manifest.omitted):
        files[source] = fetch_source(source)
    return Plan(
        manifest.model_copy(update={"profile": profile}), Profile.model_validate(table), files
    )


def shard_of(plan: Plan, index: int, count: int) -> Shard:
    units = {name: find_method(name, plan.located, {}).shard_by for name in plan.manifest.methods}
    return Shard(index=index, count=count, by={name: by for name, by in units.items() if by})


def fetch_inputs(plan: Plan) -> dict[str, Path]:
    """Download the models, and say where everything that the runner reads lies."""
    inputs = dict(plan.files)
    for role, spec in plan.models.items():
        folder = hub.fetch_model(spec)
        if folder and inputs.setdefault(plan.manifest.profile.models[role].name, folder) != folder:
            raise InputError(
                f"Two roles ask for different revisions of {spec.name}. Give both the same "
                "revision, or save one to a folder and name that."
            )
    return inputs


def method_facts(profile: Profile) -> dict[str, MethodFacts]:
    """Check the profile's methods against its sets and models, before anything is downloaded."""
    served = {(m.name, m.revision, m.server) for m in profile.models.values() if m.server}
    if len({model[:2] for model in served}) < len(served):
        raise InputError(
            "Two servers give their models one name. Use one server, or tell the models apart "
            "with `revision`, since replies are cached by name."
        )
    for comparison in filter(None, (profile.primary, *profile.comparisons)):
        check_name(comparison.a, profile)
        check_name(comparison.b, profile)
    facts, seen, origins = {}, set(), dict[str, PlannedExperiment]()
    for experiment in profile.experiments:
        scored = set_name(experiment.set)
        first = origins.setdefault(scored, experiment)
        if first.set != experiment.set:
            raise InputError(f"Two files of problems are called {scored}. Rename one.")
        if (first.fields, first.skip_unreadable) != (experiment.fields, experiment.skip_unreadable):
            raise InputError(
                f"Give each experiment on {scored} the same fields and skip_unreadable."
            )
        for name in experiment.methods:
            if (scored, name) in seen:
                raise InputError(f"The profile runs {name} on {scored} twice. Keep one.")
            seen.add((scored, name))
            if is_replay(name) and experiment.set != "mathq":
                raise InputError(f"{name} runs the programs published with mathq, not {scored}.")
            if experiment.samples and not uses_policy(name, profile):
                raise InputError(f"`samples` is for the codet5 model's methods, and not {name}.")
            facts[name] = _facts(name, profile)
    return facts


def models_of(profile: Profile, methods: Iterable[MethodFacts]) -> dict[str, ModelSpec]:
    return {role: profile.models[role] for method in methods for role in method.roles}


def training_sources(
    profile: Profile, methods: Iterable[str], omitted: Collection[str] = ()
) -> list[str]:
    """The downloads that these methods are trained on."""
    used = [arm.config.data for arm in trained_arms(profile, methods).values()]
    weights = {
        "gsm8k": sum(data.gsm8k_weight for data in used),
        "mawps-asdiv": sum(data.mawps_asdiv_weight for data in used),
    }
    return [name for name in weights if weights[name] and f"{name}-train" not in omitted]


def training_readings(profile: Profile, methods: Iterable[str]) -> dict[str, LoadedSet]:
    arms = trained_arms(profile, methods).values()
    by_file = {arm.config.data.file: arm.config.data for arm in arms}
    return {
        f"{path.name} (training)": read_training_file(path, data).reading
        for path, data in by_file.items()
        if path
    }


def read_set(experiment: PlannedExperiment, profile: Profile) -> LoadedSet:
    if experiment.set in rl_sets.RL_SETS:
        return LoadedSet(experiment.set, rl_sets.load_set(experiment.set, profile.rl))
    return sets.read_set(experiment.set, experiment.fields, experiment.skip_unreadable)


def _told(readings: dict[str, LoadedSet]) -> dict[str, ReadingFacts]:
    """Show what the reader has to say about each file, and keep it for the manifest."""
    facts = {}
    for name, reading in readings.items():
        reading.tell()
        if reading.left_out or reading.notices:
            facts[name] = ReadingFacts(
                problems=len(reading.entries),
                left_out=tuple(reading.left_out),
                notices=tuple(reading.notices),
            )
    return facts


def set_name(name_or_path: str) -> str:
    """What the records call a set. The user's file never passes for a set of the kit's."""
    if name_or_path in SET_NAMES:
        return name_or_path
    name = Path(name_or_path).name
    return f"own-{name}" if name in SET_NAMES else name


def _facts(name: str, profile: Profile) -> MethodFacts:
    method = find_method(name, profile, {})
    policy = uses_policy(name, profile)
    roles = ("codet5",) if policy else tuple(method.roles)
    for role in roles:
        if role not in profile.models:
            raise InputError(
                f"{name} needs a {role} model. Add [models.{role}] to the profile, or give "
                f"--model {role}=NAME, or {role}=NAME@URL for a server."
            )
        if profile.models[role].server and role == "codet5":
            raise InputError(f"The {role} model needs its weights here, so it cannot be a server.")
    seeds = profile.rl.seeds if policy else profile.seeds
    return MethodFacts(
        roles=roles,
        answer_gated=method.answer_gated,
        contains=method.contains,
        seeds=seeds if method.sampled else seeds[:1],
    )


def own_files(profile: Profile, methods: dict[str, MethodFacts]) -> list[Path]:
    own = [method for name, method in profile.methods.items() if name in methods]
    arms = trained_arms(profile, methods).values()
    paths = [
        *(method.file or method.adapter for method in own),
        *(spec.adapter for spec in models_of(profile, methods.values()).values()),
        *(profile.rl.files() if arms else ()),
        *(path for arm in arms for path in (arm.adapter, *arm.config.files())),
    ]
    return [path for path in dict.fromkeys(paths) if path]


def check_exists(path: Path) -> None:
    if not path.exists():
        raise InputError(f"The profile names {path}, which does not exist.")


def _digest_of_set(entries: Sequence[Entry]) -> str:
    """Stored runs depend on these names and their order, whatever a problem comes to hold."""

    def line(entry: Entry) -> bytes:
        problem = StoredProblem.of("", entry)
        code = {} if entry.published_program is None else {"codex_code": entry.published_program}
        fields = {
            "set": "",
            "id": problem.id,
            "category": problem.category,
            "question": problem.question,
            "answer": problem.answer,
            "tags": code | problem.tags,
        }
        return to_json(fields, inf_nan_mode="strings")

    return hashlib.sha256(b"\n".join(map(line, entries))).hexdigest()


def _has_digest(digest: str | None, path: Path) -> bool:
    return _digest_of_file(path) == digest


def _has_revision(revision: str, folder: Path) -> bool:
    spec = ModelSpec(name=str(folder))
    return folder.is_dir() and hub.revision_of(spec, hub.fetch_model(spec)) == revision


def _digest_of_file(path: Path) -> str:
    check_exists(path)
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()
