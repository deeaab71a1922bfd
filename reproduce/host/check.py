"""The default run: generate a sample, recompute the study, audit it, and end on its paper."""

import secrets
import shutil
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from reams.base.errors import InputError, ReamsError
from reams.base.files import write_atomically
from reams.base.progress import say
from reams.models.preflight import holds_the_capable_model
from reams.problems.published.sources import Unreachable
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import STUDY, grade_run
from reproduce.config.job import Isolation
from reproduce.config.profile import Profile, load_profile
from reproduce.host import session
from reproduce.host.audit import audit
from reproduce.host.references.archive import restore
from reproduce.host.references.verification import disagreements
from reproduce.report.writing import cells, prose
from reproduce.store.checked import CHECKED, Checked
from reproduce.store.folder import MANIFEST, REFERENCES, load_run, read_manifest

# As many as fit in the 20 minutes on 2 slow cores.
AUDITED_REPLIES = 12
# For a program that ran out of time before. At their whole limit, those few take most of the check.
BRIEF_SECONDS = 0.3

_PAPERS_RL = "the policies' training and replies, and the figures from the run rl-real"


def sample_profile(has_data: bool = True) -> Profile:
    profile = load_profile("sample")
    if not holds_the_capable_model():
        profile = profile.model_copy(update={"models": load_profile("quick").models})
    bundled = profile.experiments[0].model_copy(update={"set": "starter"})
    return profile if has_data else profile.model_copy(update={"experiments": (bundled,)})


def check(out: Path, isolation: Isolation) -> None:
    if (out / MANIFEST).exists():
        raise InputError(f"{out} holds a run. Name its --profile, or give --out a new folder.")
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out, prefix=".") as scratch:
        stored, again = Path(scratch, STUDY), Path(scratch, "again")
        try:
            restore(REFERENCES / STUDY, stored)
        except Unreachable as error:
            say(f"The study cannot be checked without its problems. {error}")
        sample = out / ("sample" if stored.exists() else "sample-of-bundled-problems")
        say("Step 1 of 4: the three systems on a small sample")
        session.reproduce(sample_profile(stored.exists()), sample, isolation)
        if stored.exists():
            found, paper = _of_the_study(sample, stored, again, isolation), out / STUDY
            # A reviewer's overrules there stay, and have had no part in the comparison.
            shutil.copytree(again, paper, dirs_exist_ok=True)
        else:
            found, paper = _without_the_study(sample), sample
    say("Step 4 of 4: the paper")
    write_atomically(paper / CHECKED, found.model_dump_json(indent=1))
    session.report(paper)
    if found.faults:
        raise ReamsError("The stored study is not confirmed:\n" + "\n".join(found.faults[:20]))


def _of_the_study(sample: Path, stored: Path, again: Path, isolation: Isolation) -> Checked:
    say("Step 2 of 4: the study's programs, executed and judged again")
    faults = disagreements(REFERENCES / STUDY, stored, again, isolation, BRIEF_SECONDS)
    records = load_run(again).records
    programs = {record.program for record in records if record.status}
    slow = {record.program for record in records if record.status == "timeout"}
    recomputed = (
        f"The study's {len(programs):,} distinct programs ran again, and its {len(records):,} "
        f"attempts were judged again. {len(faults) or 'None'} of the verdicts, scores and tests "
        "disagreed with the stored ones. This paper is made from the new verdicts."
    )
    audited = "Nothing, since this machine has too little memory for the study's model."
    trusted = f"That the stored replies are the model's, {_PAPERS_RL}."
    if holds_the_capable_model():
        seed = secrets.randbelow(10**9)
        say(f"Step 3 of 4: an audit of the stored replies, with --seed {seed}")
        found = audit(stored, AUDITED_REPLIES, seed, isolation)
        faults += found.faults
        audited = " ".join(found.findings())
        trusted = f"The replies that were not drawn, {_PAPERS_RL}."
    if slow:
        trusted += (
            f" That {len(slow)} programs ran out of time, since here they got {BRIEF_SECONDS:g} s."
        )
    return Checked(
        where=_where(again),
        generated=_generated(sample),
        recomputed=recomputed,
        audited=audited,
        trusted=trusted,
        faults=tuple(faults),
    )


def _without_the_study(sample: Path) -> Checked:
    say(f"Steps 2 and 3 are left out. The study's own paper is {REFERENCES / STUDY / 'report.pdf'}")
    return Checked(
        where=_where(sample),
        generated=_generated(sample),
        recomputed="Nothing of the study, since its public problems could not be downloaded.",
        audited="Nothing, for the same reason.",
        trusted=f"All of the study, whose paper is results/{STUDY}/report.pdf.",
    )


def _where(run: Path) -> str:
    manifest = read_manifest(run)
    is_contained = manifest.isolation and manifest.isolation.containerized
    return (
        f"on {datetime.now(UTC):%Y-%m-%d}, on {manifest.hardware['processor']}, "
        f"{'in' if is_contained else 'without'} containers"
    )


def _generated(sample: Path) -> str:
    graded = grade_run(load_run(sample))
    [name] = graded.sets
    methods = ("reams", "codex-few-shot", "codet5-ppo")
    solved = (
        f"{prose.method(graded, m)} {sum(grade.solved for grade in graded.each(name, m))}"
        for m in methods
    )
    return (
        f"{prose.on(len(graded.problems[name]), name)}, too few to rank them, the systems solved: "
        f"{digits.listed(solved)}. The models were {cells.models_of(graded, methods)}."
    )
