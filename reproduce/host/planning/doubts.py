"""What only the user can settle, before a run begins. A stored run goes on as it began."""

import json
from collections.abc import Collection, Iterable

from reams.base.errors import InputError
from reams.problems.readers.read import LoadedSet
from reproduce.config.profile import Profile
from reproduce.config.registry import trained_arms
from rl_codet5.arms import SEEN


def refuse_doubts(
    profile: Profile, methods: Collection[str], readings: Iterable[LoadedSet]
) -> None:
    for reading in readings:
        if reading.doubt:
            raise InputError(reading.doubt)
    adapters = {name: own.adapter for name, own in profile.methods.items() if name in methods}
    adapters |= {name: arm.adapter for name, arm in trained_arms(profile, methods).items()}
    for name, adapter in adapters.items():
        # The kit keeps a training's settings beside its adapter.
        if not adapter or not (path := adapter.parent / "settings.json").is_file():
            continue
        trained = json.loads(path.read_bytes())
        if trained.get("trained_on_scored") and not name.startswith(SEEN):
            raise InputError(f"{name}'s adapter was trained on a scored set. Call it {SEEN}{name}.")
        for key in sorted({"prompt", "preamble"} - profile.rl.model_fields_set):
            if (
                name in profile.methods
                and key in trained
                and trained[key] != getattr(profile.rl, key)
            ):
                raise InputError(
                    f"{name} was trained with rl.{key} = {json.dumps(trained[key])}, which is not "
                    "the default. Put that in the profile, or the value that you mean."
                )
