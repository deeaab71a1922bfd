"""Finishes the study from its parts: `keep RUN` saves one, and `join OUT` joins those kept."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from reproduce.config.profile import load_profile
from reproduce.host import merge, session
from reproduce.host.planning.plan import make_plan
from reproduce.host.references.archive import export, restore
from reproduce.store import provenance
from reproduce.store.folder import PROBLEMS, REFERENCES, Run, load_run, write_lines
from reproduce.store.resume import fixed_settings, fixed_software, is_finished

PARTS = Path(__file__).parent / "halves"
# What a part may have chosen for itself.
OWN = ("name", "experiments", "comparisons", "primary", "arms", "rl", "models")


def keep(run: Path) -> None:
    """Its programs run in containers first, as those of the other parts did."""
    isolation = load_run(run).manifest.isolation
    with TemporaryDirectory(dir=run.parent) as scratch:
        again = run
        if not (isolation and isolation.containerized):
            session.regrade(run, again := Path(scratch, run.name), "docker", with_report=False)
        export(again, PARTS / run.name)


def join(out: Path) -> None:
    plan = make_plan(load_profile("study"))
    with TemporaryDirectory() as scratch:
        parts: list[Run] = []
        for packed in (REFERENCES / "study", *sorted(PARTS.iterdir())):
            restore(packed, Path(scratch, packed.name))
            parts.append(load_run(Path(scratch, packed.name)))
        first, whole = parts[0].manifest, fixed_settings(plan.manifest.profile)
        for part in (part.manifest for part in parts):
            own = fixed_settings(part.profile)
            assert all(own[key] == whole[key] for key in whole if key not in OWN)
            assert all(own["models"][role] == whole["models"][role] for role in part.models)
            assert part is first or (own["rl"], own["arms"]) == (whole["rl"], whole["arms"])
            assert part.data.items() <= plan.manifest.data.items()
            assert fixed_software(part) == fixed_software(first)
        machine = ("created", "version", "packages", "hardware", "isolation")
        joined = {name: getattr(first, name) for name in machine} | {
            "commit": provenance.commit(),
            "models": {role: facts for p in parts for role, facts in p.manifest.models.items()},
            "merged_from": tuple(
                p.manifest.hardware | {"commit": (p.manifest.commit or "")[:7], **_sandbox(p)}
                for p in parts
            ),
        }
        out.mkdir()
        merge._write(parts, plan.manifest.model_copy(update=joined), out)
    write_lines(out / PROBLEMS, plan.problems)
    assert is_finished(out)


def _sandbox(part: Run) -> dict[str, str]:
    assert part.manifest.isolation
    return {"sandbox": part.manifest.isolation.images["sandbox"].partition("@")[0]}


if __name__ == "__main__":
    {"keep": keep, "join": join}[sys.argv[1]](Path(sys.argv[2]))
