"""The host's side of a run: lock the folder, store the plan, fetch, launch and report."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import SecretStr

from reams.base.errors import InputError, ReamsError
from reams.base.progress import say
from reams.models import hub, preflight
from reams.problems import sets
from reams.problems.published.sources import Unreachable
from reams.sandbox import Limits
from reproduce.config.job import Isolation, Job
from reproduce.config.profile import Profile, with_overrides
from reproduce.host import merge as merging
from reproduce.host.launch import launch, settle
from reproduce.host.planning.plan import (
    TRAINING_DATA,
    Plan,
    fetch_inputs,
    make_plan,
    shard_of,
    stored_plan,
)
from reproduce.host.planning.served import (
    say_what_decides_no_claim,
    served_names,
    with_stated_precisions,
)
from reproduce.store import provenance
from reproduce.store.folder import (
    BESIDE_THE_RECORDS,
    COMPLETIONS,
    MANIFEST,
    PROBLEMS,
    SAVES,
    TRAINING,
    copy_files,
    load_run,
    read_lines,
    read_manifest,
    write_lines,
    write_manifest,
)
from reproduce.store.records import AS_SERVED, Manifest, ModelFacts, Shard, StoredProblem
from reproduce.store.resume import (
    fixed_inputs,
    fixed_settings,
    has_begun,
    is_finished,
    refuse_changes,
    with_more_steps,
)

LOCK = ".lock"


def reproduce(
    profile: Profile, out: Path, isolation: Isolation, shard: tuple[int, int] | None = None
) -> None:
    """Run the profile into `out`, or go on from where an earlier start stopped.

    `shard` is the part to run, counted from 1, and the number of parts.
    """
    with locked_run(out) as earlier:
        if earlier is None:
            plan = make_plan(profile)
            _run(plan, None, out, isolation, shard_of(plan, *shard) if shard else None)
        else:
            stored = _stored_profile(out, earlier)
            began = earlier.shard and f"{earlier.shard.index}/{earlier.shard.count}"
            refuse_changes(out, {"--shard": began}, {"--shard": shard and f"{shard[0]}/{shard[1]}"})
            refuse_changes(out, fixed_settings(stored), fixed_settings(profile))
            now = make_plan(profile, earlier)
            planned = now.manifest.model_copy(update={"models": earlier.models})
            refuse_changes(out, fixed_inputs(earlier), fixed_inputs(planned))
            near = [*now.files.values(), *(Path(spec.name) for spec in now.models.values())]
            _go_on(out, earlier, _reached_as(stored, profile), isolation, near)
        report(out)


def resume(out: Path, overrides: Sequence[str] = ()) -> None:
    """Finish a run on the settings, problems and isolation that are stored in it."""
    read_manifest(out)
    with locked_run(out):
        earlier = read_manifest(out)
        profile = with_overrides(
            earlier.profile.model_dump(mode="json"), overrides, "with these --set"
        )
        stated = with_stated_precisions(earlier, profile.models)
        stored = _stored_profile(out, stated)
        refuse_changes(out, fixed_settings(stored), fixed_settings(profile))
        if stated != earlier:
            write_manifest(out, earlier := stated)
        isolation: Isolation = "auto"
        if earlier.isolation:
            isolation = "docker" if earlier.isolation.containerized else "local"
        _go_on(out, earlier, _reached_as(stored, profile), isolation, any_libraries=True)
        report(out)


def copy_to_resume(source: Path, out: Path, overrides: Sequence[str] = ()) -> None:
    """Begin a run with another's settings, problems, replies and trainings, but no records."""
    manifest, problems = read_manifest(source), read_lines(source / PROBLEMS, StoredProblem)
    stored = _stored_profile(source, manifest)
    now = with_overrides(stored.model_dump(mode="json"), overrides, "with these --set")
    manifest = manifest.model_copy(update={"profile": with_more_steps(stored, now)})
    with locked_run(out) as earlier:
        if earlier:
            raise InputError(f"{out} holds a run. Resume that, or give --out a new folder.")
        _begin(out, manifest.model_copy(update={"resumed_with": ()}), problems)
        copy_files(source, out, (COMPLETIONS, SAVES))
        if (source / TRAINING).is_dir():
            shutil.copytree(source / TRAINING, out / TRAINING, dirs_exist_ok=True)


def merge(shards: Sequence[Path], out: Path) -> None:
    # Resolved first, since it may be the current folder, which is replaced.
    whole = out.resolve()
    merging.merge(shards, out)
    report(whole)


def regrade(
    source: Path,
    out: Path,
    isolation: Isolation,
    with_report: bool = True,
    brief_seconds: float | None = None,
) -> None:
    run = load_run(source)
    if not is_finished(source):
        raise InputError(f"The run in {source} is not finished. `reams resume` finishes it.")
    profile = run.manifest.profile
    if run.manifest.migrated_from == 1:
        # It made no allowance for a slow machine, and today's grading does.
        limits = profile.sandbox.model_copy(update={"max_slowdown": Limits().max_slowdown})
        profile = profile.model_copy(update={"sandbox": limits})
    begun = f", begun {run.manifest.created}"
    origin = {"regraded_from": source.resolve().name + begun, "profile": profile}
    with locked_run(out) as earlier:
        # Not by the source's name, which may have changed since.
        if earlier and not (
            (earlier.regraded_from or "").endswith(begun)
            and (fixed_inputs(earlier), earlier.shard)
            == (fixed_inputs(run.manifest), run.manifest.shard)
        ):
            raise InputError(f"{out} holds another run. Give --out a new or empty folder.")
        if not earlier:
            _begin(out, run.manifest.model_copy(update=origin), _with_todays_answers(run.problems))
        if not is_finished(out):
            copy_files(source, out, BESIDE_THE_RECORDS)
            job = Job(
                task="regrade",
                out=out.resolve(),
                inputs={"run": source.resolve()},
                commit=provenance.commit(),
                brief_seconds=brief_seconds,
            )
            launch(job, isolation, profile.sandbox, profile.images)
        if with_report:
            report(out)


def _stored_profile(out: Path, earlier: Manifest) -> Profile:
    if earlier.regraded_from:
        raise InputError(
            f"{out} holds a regraded run. To finish it, give its `reams regrade` command again. "
            "To start a new run, choose another --out."
        )
    return earlier.profile


def _reached_as(stored: Profile, now: Profile) -> Profile:
    """The stored profile, with today's way of reaching each model. It keeps the stored paths."""
    models = {
        role: now.models[role].model_copy(update={"name": spec.name, "adapter": spec.adapter})
        for role, spec in stored.models.items()
    }
    return stored.model_copy(update={"models": models})


def _go_on(
    out: Path,
    earlier: Manifest,
    profile: Profile,
    isolation: Isolation,
    near: Sequence[Path] = (),
    any_libraries: bool = False,
) -> None:
    if is_finished(out):
        say(f"{out} is finished already.")
        return
    plan = stored_plan(profile, earlier, [*near, out.resolve(), Path.cwd()])
    _run(plan, earlier, out, isolation, earlier.shard, any_libraries)


def _run(
    plan: Plan,
    earlier: Manifest | None,
    out: Path,
    isolation: Isolation,
    shard: Shard | None,
    any_libraries: bool = False,
) -> None:
    specs, profile = plan.models, plan.manifest.profile
    for name, reason in plan.manifest.omitted.items():
        effect = "Training" if name == TRAINING_DATA else "This run"
        began = "It could not be had when the run began; a new --out would try again."
        say(f"{effect} goes on without {name}. {began if earlier else reason}")
    preflight.check(specs.values())
    served = served_names(specs, earlier)
    job = Job(
        task="reproduce",
        out=out.resolve(),
        servers=tuple({spec.server: None for spec in specs.values() if spec.server}),
        gpu=any(spec.device == "cuda" for spec in specs.values()),
        commit=provenance.commit(),
        any_libraries=any_libraries,
    )
    if any(map(hub.download_size, specs.values())):
        isolation = settle(job, isolation, profile.sandbox, plan.located.images)
    inputs = fetch_inputs(plan)
    names = {role: profile.models[role].name for role in specs}
    models = {
        role: ModelFacts(
            name=names[role],
            revision=hub.revision_of(spec, None if spec.server else inputs[names[role]]),
            precision=AS_SERVED if spec.server else spec.precision,
            served=served.get(role),
            stated_precision=spec.served_precision,
        )
        for role, spec in specs.items()
    }
    say_what_decides_no_claim(models)
    manifest = plan.manifest.model_copy(update={"models": models, "shard": shard})
    if earlier:
        refuse_changes(out, fixed_inputs(earlier), fixed_inputs(manifest))
        write_manifest(out, plan.manifest)
    else:
        _begin(out, manifest, plan.problems)
    variables = [spec.key_variable for spec in specs.values() if spec.key_variable]
    keys = {variable: SecretStr(os.environ[variable]) for variable in variables}
    job = job.model_copy(update={"inputs": inputs, "keys": keys})
    launch(job, isolation, profile.sandbox, plan.located.images)


def _with_todays_answers(problems: Sequence[StoredProblem]) -> list[StoredProblem]:
    """Take the kit's own keys as they now stand, for each question that has not changed."""
    today: dict[tuple[str, str, str], StoredProblem] = {}
    for name in sorted({problem.set for problem in problems} & sets.SETS.keys()):
        try:
            current = [StoredProblem.of(name, entry) for entry in sets.load_problems(name)]
        except Unreachable as error:
            say(f"The answers stored with the run stand for {name}. {error}")
        else:
            today |= {(name, problem.id, problem.question): problem for problem in current}
    return [today.get((p.set, p.id, p.question), p) for p in problems]


def _begin(out: Path, manifest: Manifest, problems: Sequence[StoredProblem]) -> None:
    """The manifest is written last, since it is what makes a folder a run."""
    write_lines(out / PROBLEMS, problems)
    stamp = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "version": provenance.version(),
        "commit": provenance.commit(),
    }
    write_manifest(out, manifest.model_copy(update=stamp))


def report(out: Path) -> None:
    if shard := read_manifest(out).shard:
        say(
            f"Shard {shard.index}/{shard.count} is finished. When all are, "
            "`reams merge RUN... --out DIR` joins them and writes the report."
        )
        return
    say("Writing the report")
    # SciPy and matplotlib take a second to import, which a dry run need not pay.
    from reproduce.report.build import write_report

    print(f"Report: {write_report(out).resolve()}")


@contextmanager
def locked_run(out: Path) -> Iterator[Manifest | None]:
    """Lock a run's folder, and yield its manifest if work there has begun."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. --out takes a folder.")
    if (out / MANIFEST).exists():
        read_manifest(out)  # Another program's file of that name is refused, not replaced.
    elif out.is_dir():
        # A start that was killed before its manifest leaves the lock beside what it wrote.
        # A cache alone is another run's, put here so that its replies are used again.
        ours = {COMPLETIONS, *((LOCK, PROBLEMS) if (out / LOCK).exists() else ())}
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
        yield read_manifest(out) if (out / MANIFEST).exists() and has_begun(out) else None
