"""The host's side of an audit: fetch the run's models, and hand the run to the runner."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from reams.base.errors import InputError
from reams.models import preflight
from reams.problems.sets import SETS, load_problems
from reproduce.config.job import Isolation, Job
from reproduce.config.profile import with_overrides
from reproduce.config.registry import uses_policy
from reproduce.host.launch import launch
from reproduce.host.planning.plan import fetch_inputs, stored_plan
from reproduce.store.audit import AUDIT, Audit
from reproduce.store.folder import PROBLEMS, parsed, read_lines, read_manifest, write_manifest
from reproduce.store.records import StoredProblem
from reproduce.store.resume import is_finished


def audit(
    run: Path, sample: int | None, seed: int, isolation: Isolation, overrides: Sequence[str] = ()
) -> Audit:
    """`overrides` may run the models in another way, such as on a CPU. The run is not changed."""
    manifest = read_manifest(run)
    if not is_finished(run):
        raise InputError(f"The run in {run} is not finished. `reams resume` finishes it.")
    profile = with_overrides(
        manifest.profile.model_dump(mode="json"), overrides, "with these --set"
    )
    methods = {n: facts for n, facts in manifest.methods.items() if not uses_policy(n, profile)}
    manifest = manifest.model_copy(update={"methods": methods})
    plan = stored_plan(profile, manifest, [run.resolve(), Path.cwd()])
    local = [spec for spec in plan.models.values() if not spec.server]
    preflight.check(local)
    changed = _changed_questions(run)
    with TemporaryDirectory() as out:
        write_manifest(Path(out), plan.manifest)
        job = Job(
            task="audit",
            out=Path(out),
            inputs=fetch_inputs(plan) | {"run": run.resolve()},
            gpu=any(spec.device == "cuda" for spec in local),
            sample=sample,
            seed=seed,
        )
        launch(job, isolation, profile.sandbox, plan.located.images)
        found = parsed(Path(out, AUDIT).read_bytes(), Audit, AUDIT)
    return found.model_copy(update={"faults": (*changed, *found.faults)})


def _changed_questions(run: Path) -> list[str]:
    stored = read_lines(run / PROBLEMS, StoredProblem)
    own = {
        (name, entry.problem.id): entry.problem.question
        for name in sorted({problem.set for problem in stored} & SETS.keys())
        for entry in load_problems(name)
    }
    return [
        f"{p.id}: the question is not the one in {p.set}"
        for p in stored
        if p.set in SETS and own.get((p.set, p.id)) != p.question
    ]
