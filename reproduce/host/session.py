"""The host's side of a run: claim the folder, pin the plan, fetch, launch and report."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from reams.errors import InputError, ReamsError
from reams.files import write_atomically
from reams.models import hub, preflight
from reams.problems import sets
from reams.problems.sources import Unreachable
from reams.progress import say
from reproduce.config.job import Isolation, Job
from reproduce.config.profile import Profile
from reproduce.host.launch import launch
from reproduce.host.plan import TRAINING_DATA, Plan, fetch_inputs, make_plan
from reproduce.report import summary, write_report
from reproduce.store import provenance
from reproduce.store.folder import (
    BESIDE_THE_RECORDS,
    MANIFEST,
    PROBLEMS,
    copy_files,
    load_run,
    read_manifest,
    write_manifest,
)
from reproduce.store.records import Manifest, ModelFacts, StoredProblem
from reproduce.store.resume import fixed_settings, has_begun, is_finished, refuse_changes

LOCK = ".lock"


def reproduce(profile: Profile, out: Path, isolation: Isolation) -> None:
    """Run the profile into `out`, or go on from where an earlier start stopped."""
    with locked_run(out) as earlier:
        if earlier:
            if earlier.regraded_from:
                raise InputError(f"{out} holds a regraded run. Choose another --out.")
            refuse_changes(
                out,
                fixed_settings(Profile.model_validate(earlier.profile)),
                fixed_settings(profile),
            )
        plan = make_plan(profile, earlier)
        if earlier:
            refuse_changes(out, {"data": earlier.data}, {"data": plan.data})
        _say_what_is_omitted(plan, resumed=earlier is not None)
        if earlier and is_finished(out):
            say(f"{out} is finished already.")
        else:
            _run(plan, earlier, out, isolation)
        _report(out)


def _run(plan: Plan, earlier: Manifest | None, out: Path, isolation: Isolation) -> None:
    specs = plan.models
    preflight.check(specs.values())
    inputs = fetch_inputs(plan)
    models = {
        role: ModelFacts(
            name=spec.name,
            revision=hub.revision_of(spec, None if spec.server else inputs[spec.name]),
            precision="as served" if spec.server else spec.precision,
        )
        for role, spec in specs.items()
    }
    manifest = Manifest(
        profile=plan.profile.model_dump(mode="json"),
        experiments=plan.experiments,
        methods=plan.methods,
        models=models,
        seeds=plan.profile.seeds,
        data=plan.data,
        omitted=plan.omitted,
    )
    if earlier:
        pinned = {"models", "methods", "experiments"}
        refuse_changes(out, earlier.model_dump(include=pinned), manifest.model_dump(include=pinned))
        write_manifest(out, earlier.model_copy(update={"profile": manifest.profile}))
    else:
        _begin(out, manifest, plan.problems)
    with _key_files([spec.key_variable for spec in specs.values() if spec.key_variable]) as keys:
        job = Job(
            task="reproduce",
            out=out.resolve(),
            inputs=inputs,
            keys=keys,
            servers=tuple({spec.server: None for spec in specs.values() if spec.server}),
            gpu=any(spec.device == "cuda" for spec in specs.values()),
        )
        launch(job, isolation, plan.profile.sandbox, plan.profile.images)


def regrade(source: Path, out: Path, isolation: Isolation) -> None:
    run = load_run(source)
    if not is_finished(source):
        raise InputError(f"The run in {source} is not finished. Resume it first.")
    profile = Profile.model_validate(run.manifest.profile)
    origin = f"{source.resolve().name}, begun {run.manifest.created}"
    with locked_run(out) as earlier:
        if earlier and earlier.regraded_from != origin:
            raise InputError(f"{out} holds another run. Give --out a new or empty folder.")
        if not earlier:
            manifest = run.manifest.model_copy(update={"regraded_from": origin})
            _begin(out, manifest, _with_todays_answers(run.problems))
        if not is_finished(out):
            copy_files(source, out, BESIDE_THE_RECORDS)
            job = Job(task="regrade", out=out.resolve(), inputs={"run": source.resolve()})
            launch(job, isolation, profile.sandbox, profile.images)
        _report(out)


def _with_todays_answers(problems: Sequence[StoredProblem]) -> list[StoredProblem]:
    """Take the kit's own keys as they now stand, for each question that has not changed."""
    today: dict[tuple[str, str, str], StoredProblem] = {}
    for name in {problem.set for problem in problems} & set(sets.NAMES):
        try:
            current = [StoredProblem.of(name, entry) for entry in sets.load_problems(name)]
        except Unreachable as error:
            say(f"The answers stored with the run stand for {name}. {error}")
        else:
            today |= {(name, problem.id, problem.question): problem for problem in current}
    return [today.get((p.set, p.id, p.question), p) for p in problems]


def _begin(out: Path, manifest: Manifest, problems: Sequence[StoredProblem]) -> None:
    """The manifest is written last, since it is what makes a folder a run."""
    write_atomically(out / PROBLEMS, "".join(p.model_dump_json() + "\n" for p in problems))
    stamp = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "version": provenance.version(),
        "commit": provenance.commit(),
    }
    write_manifest(out, manifest.model_copy(update=stamp))


def _report(out: Path) -> None:
    say("Writing the report")
    page = write_report(out)
    say(f"\n{summary(out)}\n")
    print(f"Report: {page.resolve()}")


@contextmanager
def locked_run(out: Path) -> Iterator[Manifest | None]:
    """Lock a run's folder, and yield its manifest if work there has begun."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. --out takes a folder.")
    if (out / MANIFEST).exists():
        read_manifest(out)  # Another program's file of that name is refused, not replaced.
    elif out.is_dir():
        # A start that was killed before its manifest leaves the lock beside what it wrote.
        ours = {LOCK, PROBLEMS} if (out / LOCK).exists() else set()
        if any(p.name not in ours and p.suffix != ".partial" for p in out.iterdir()):
            raise InputError(
                f"{out} holds files and is not a run. Give --out a new or empty folder."
            )
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / LOCK).acquire(blocking=False)
    except Timeout:
        raise ReamsError(
            f"Another run is using {out}. Wait for it, or choose another --out."
        ) from None
    with lock:
        yield read_manifest(out) if has_begun(out) else None


def _say_what_is_omitted(plan: Plan, resumed: bool) -> None:
    for name, reason in plan.omitted.items():
        effect = "Training" if name == TRAINING_DATA else "This run"
        began = "It could not be had when the run began; a new --out would try again."
        say(f"{effect} goes on without {name}. {began if resumed else reason}")


@contextmanager
def _key_files(variables: Sequence[str]) -> Iterator[dict[str, Path]]:
    """A key reaches the runner as a file: `docker inspect` would show a variable."""
    with tempfile.TemporaryDirectory(prefix="reams-keys-") as folder:
        files = {variable: Path(folder, variable) for variable in variables}
        for variable, path in files.items():
            path.write_text(os.environ[variable])
        yield files
