"""What a reader must know before any number."""

from collections.abc import Iterator

from reams.base.progress import duration
from reproduce.analysis import digits
from reproduce.analysis.grades.graded_run import STUDY, GradedRun
from reproduce.analysis.rehearsal import real_run
from reproduce.config.profile import load_profile
from reproduce.report.render.document import Paragraph
from reproduce.report.topics.failures import frequent_failures
from reproduce.report.writing import cells
from reproduce.store.checked import CHECKED
from reproduce.store.folder import Run


def cautions(graded: GradedRun) -> Iterator[Paragraph]:
    if graded.run.manifest.is_rehearsal:
        yield from _of_a_rehearsal(graded.run)
        return
    if names := sorted(cells.stand_ins(graded, graded.run.manifest.methods)):
        yield Paragraph(
            f"This run used {digits.listed(names)} in place of the paper's models. Its scores test "
            "the method, but can neither confirm nor refute what the paper reports for its own.",
            "Stand-in models.",
            "notice",
        )
    # The study's first page is full, so it has these in their own section.
    failures = [] if graded.is_study else frequent_failures(graded)
    if notes := [*_of_the_run(graded), *failures, *_of_the_replies(graded)]:
        yield Paragraph(" ".join(notes), "Note.", "notice")


def _of_a_rehearsal(run: Run) -> Iterator[Paragraph]:
    rehearsal = run.manifest.profile.rehearsal
    assert rehearsal
    text = (
        "Every model had random weights, and every step was cut short. This shows only that the "
        "profile runs here. Its scores mean nothing, and it gives no verdict on any claim."
    )
    if alike := rehearsal.look_alikes:
        text += f" Look-alikes stood in for the settings and tokenizer of {digits.listed(alike)}."
    yield Paragraph(text, "Rehearsal.", "notice")

    text = "Its memory and time are measured only at full size: on a GPU, or in 8 bits on a CPU."
    if real := real_run(run):
        models = run.manifest.profile.models.values()
        device = "GPU" if any(model.device == "cuda" for model in models) else "CPU"
        parts = {"write replies": real.writing_seconds, "train": real.training_seconds}
        times = (f"up to {duration(s)} to {work}" for work, s in parts.items() if s)
        text = (
            f"The peak of {device} memory was {real.peak_bytes / 1e9:.1f} GB. At the rates "
            f"measured here, the {device} would take {digits.listed(times)}, if every problem "
            "takes all of its retries and every reply runs to its limit. Downloads, loading, "
            "running the programs and scoring the policies come on top."
        )
    yield Paragraph(text, "The real run.", "notice")


def _of_the_run(graded: GradedRun) -> Iterator[str]:
    manifest = graded.run.manifest
    if graded.unfinished:
        left = digits.counted(len(graded.unfinished), "score")
        yield f"The run is unfinished, with {left} still to come. Run it again to resume it."
    if graded.is_study:
        planned = {(e.set, m) for e in load_profile(STUDY).experiments for m in e.methods}
        if lacking := len(planned - graded.grades.keys()):
            yield f"Of the {len(planned)} scores that the study plans, {lacking} have not been run."
    # The box of a checked run says so itself.
    is_checked = (graded.run.folder / CHECKED).exists()
    if manifest.isolation and not manifest.isolation.containerized and not is_checked:
        yield "The run was not containerized."
    if any(len(its.seeds) == 1 for m, its in manifest.methods.items() if graded.is_trained(m)):
        yield (
            "Two trainings of one algorithm can differ by many points, so an arm gets an interval "
            "and a test only with several seeds (rl.seeds)."
        )
    if manifest.omitted:
        yield f"It went without {digits.listed(manifest.omitted)}, whose download failed."
    for name, reading in manifest.readings.items():
        if left_out := len(reading.left_out):
            rows = f"{left_out:,} of the {left_out + reading.problems:,} rows of {name}"
            yield f"{rows} could not be used, and were left out."
    if graded.overrules:
        count = digits.counted(len(graded.overrules), "verdict")
        yield f"A reviewer set {count} in place of the judge's."
    if any(grade.missed_retry for key in graded.grades for grade in graded.every(*key)):
        yield (
            "An answer-gated method that stopped on an answer which no longer stands has missed a "
            "retry. Its score is then a range, and its intervals cover both ends."
        )


def _of_the_replies(graded: GradedRun) -> Iterator[str]:
    """What a server did, or is said to be, that the scores do not show."""
    calls = [call for record in graded.run.records for call in record.calls]
    for role, facts in graded.run.manifest.models.items():
        own = [call for call in calls if call.role == role]
        of_all = f"of the {role} model's {len(own):,} recorded replies"
        if filtered := sum(call.finish == "filtered" for call in own):
            yield (
                f"A content filter withheld {filtered:,} {of_all}. A problem that was then not "
                "solved counts as solved only under lenient grading."
            )
        if thought := sum(bool(call.thoughts) for call in own):
            yield f"In {thought:,} {of_all}, it thought before it answered."
        if facts.stated_precision:
            yield (
                f"The profile states that the {role} model was served in "
                f"{facts.stated_precision}, which the kit cannot check."
            )
