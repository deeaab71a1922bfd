"""The host's side of an audit: fetch the run's models, and hand the run to the runner."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from reams.base.errors import InputError
from reams.models import preflight
from reproduce.config.job import Isolation, Job
from reproduce.config.profile import with_overrides
from reproduce.config.registry import uses_policy
from reproduce.host.launch import launch
from reproduce.host.planning.plan import fetch_inputs, stored_plan
from reproduce.store.audit import AUDIT, Audit
from reproduce.store.folder import parsed, read_manifest, write_manifest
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
        return parsed(Path(out, AUDIT).read_bytes(), Audit, AUDIT)
