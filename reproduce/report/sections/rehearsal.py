"""The notices at the head of a rehearsal's report."""

from collections.abc import Iterator

from reams.base.progress import duration
from reproduce.analysis import digits
from reproduce.analysis.rehearsal import real_run
from reproduce.store.folder import Run


def rehearsal_notices(run: Run) -> Iterator[tuple[str, str]]:
    if not (rehearsal := run.manifest.profile.rehearsal):
        return
    text = (
        "Every model had random weights, and every step was cut short. This shows only that the "
        "profile runs here. Its scores mean nothing, and it gives no verdict on any claim."
    )
    if alike := rehearsal.look_alikes:
        text += f" Look-alikes stood in for the settings and tokenizer of {digits.listed(alike)}."
    yield "Rehearsal.", text

    if (real := real_run(run)) is None:
        yield (
            "The real run.",
            "Its memory and time are measured only at full size: on a GPU, or in 8 bits on a CPU.",
        )
        return
    parts = {
        "up to {} to write replies, if every problem takes all of its retries and every reply runs "
        "to its limit": real.writing_seconds,
        "up to {} to train": real.training_seconds,
    }
    models = run.manifest.profile.models.values()
    device = "GPU" if any(model.device == "cuda" for model in models) else "CPU"
    times = [part.format(duration(seconds)) for part, seconds in parts.items() if seconds]
    yield (
        "The real run.",
        f"The peak of {device} memory was {real.peak_bytes / 1e9:.1f} GB. At the rates measured "
        f"here, the {device} would take {', and '.join(times)}. Downloads, loading, running the "
        "programs and scoring the policies come on top.",
    )
