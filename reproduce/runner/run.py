"""The one entry point for a job's work, in the runner's container or on the host."""

from contextlib import closing
from functools import partial

from reams.base.progress import say
from reams.base.user_code import naming_the_line
from reams.methods.interface import Tools
from reams.problem import Entry
from reams.sandbox import Client
from reproduce.config.job import Job
from reproduce.config.registry import find_method
from reproduce.runner.forecast import with_forecast
from reproduce.runner.pipeline import run_method, still_open
from reproduce.runner.regrade import execute_again
from reproduce.runner.rehearsal import measured
from reproduce.runner.role_models import RoleModels
from reproduce.store import provenance
from reproduce.store.folder import PROBLEMS, read_lines, read_manifest, write_manifest
from reproduce.store.journal import Journal, RunOnce
from reproduce.store.records import IsolationFacts, Manifest, StoredProblem
from reproduce.store.resume import note_restart
from reproduce.store.steps import concurrency_of, own_steps


def run_job(job: Job, sandbox: Client, isolation: IsolationFacts) -> None:
    if job.task == "audit":
        from reproduce.runner.audit import audit

        audit(job)
        return
    journal = Journal(job.out)
    manifest = _noting_the_machine(job, isolation, begun=bool(journal.records))
    problems = {(p.set, p.id): p for p in read_lines(job.out / PROBLEMS, StoredProblem)}
    if job.task == "regrade":
        execute_again(job.inputs["run"], problems, sandbox, journal, job.brief_seconds)
        return

    profile, once = manifest.profile, RunOnce(sandbox, journal.executions())
    scored: dict[str, list[Entry]] = {}
    for each in problems.values():
        scored.setdefault(each.set, []).append(Entry(each.without_answer(), each.answer))
    steps = own_steps(manifest, list(problems.values()))
    with (
        measured(manifest, job),
        closing(RoleModels(profile, job, sandbox, scored, isolation.containerized)) as models,
    ):
        for number, step in enumerate(with_forecast(steps, manifest, job, journal.closed), 1):
            name, seed = step.method, step.seed
            batch = [problems[step.set, problem] for problem in step.problems]
            if not still_open(batch, name, seed, journal):
                continue
            seeded = f", seed {seed}" if len(manifest.methods[name].seeds) > 1 else ""
            say(f"[{number}/{len(steps)}] {name} on {step.set} ({len(batch)}){seeded}")
            if name in profile.every_arm():
                models.train(name, seed)
            tools = Tools(
                model=partial(models.model, seed=seed),
                sandbox=once,
                embed=models.embed,
                settings=profile.settings_of(name),
                seed=seed,
                first_seed=profile.seeds[0],
            )
            method = find_method(name, profile, job.inputs, step.samples)
            own = profile.methods.get(name)
            with naming_the_line(job.inputs[str(own.file)] if own and own.file else None):
                run_method(method, batch, tools, journal, concurrency_of(manifest, name))


def _noting_the_machine(job: Job, isolation: IsolationFacts, begun: bool) -> Manifest:
    manifest = read_manifest(job.out)
    machine = {
        "isolation": isolation,
        "packages": provenance.packages(),
        "hardware": provenance.hardware(job.gpu),
    }
    current = manifest.model_copy(update=machine)
    if begun:
        current = note_restart(job, manifest, current)
    write_manifest(job.out, current)
    return current
