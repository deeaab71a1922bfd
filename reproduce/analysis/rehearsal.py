"""What a rehearsal at full size says of the real run: its memory, and how long it could take."""

import json
from dataclasses import dataclass

from reams.methods.interface import Call
from reproduce.config.rehearsal import SHORT_LIMITS
from reproduce.store.folder import REHEARSAL, TRAINING, Run
from reproduce.store.records import RehearsalFacts


@dataclass(frozen=True)
class RealRun:
    peak_bytes: int
    writing_seconds: float
    """If every problem takes all of its retries, and every reply runs to its limit."""
    training_seconds: float


def real_run(run: Run) -> RealRun | None:
    """None where nothing was measured, as with tiny models."""
    real, policy = run.manifest.profile.rehearsal, run.manifest.profile.models.get("codet5")
    if not (real and (path := run.folder / REHEARSAL).is_file()):
        return None
    facts = RehearsalFacts.model_validate_json(path.read_bytes())
    limits = {short: real.token_limits[name] for name, short in SHORT_LIMITS.items()}

    # Methods that share a reply have it from the cache, and only the first pays for it.
    repeats: dict[Call, float] = {}
    for record in run.records:
        for call in record.calls:
            repeats.setdefault(call, real.repeats[record.set][record.method])
    writing = sum(
        times * limits.get(call.tokens, call.tokens) * facts.seconds_per_token.get(call.role, 0)
        for call, times in repeats.items()
    )

    training = 0.0
    if policy and policy.device == "cuda":
        for file in run.folder.glob(f"{TRAINING}/*/*/summary.json"):
            summary = json.loads(file.read_bytes())
            each = summary["seconds"] / summary["steps"]
            training += each * real.training_steps[summary["method"]]
    return RealRun(facts.peak_bytes, writing, training)
