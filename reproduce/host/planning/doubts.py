"""What only the user can settle, before a run begins. A stored run goes on as it began."""

import json
from collections.abc import Collection, Iterable

from reams.base.errors import InputError
from reams.problems.readers.read import LoadedSet
from reproduce.config.profile import Profile


def refuse_doubts(
    profile: Profile, methods: Collection[str], readings: Iterable[LoadedSet]
) -> None:
    for reading in readings:
        if reading.doubt:
            raise InputError(reading.doubt)
    for name, method in profile.methods.items():
        # The kit keeps a training's settings beside its adapter.
        path = method.adapter and method.adapter.parent / "settings.json"
        if name not in methods or not path or not path.is_file():
            continue
        trained = json.loads(path.read_bytes())
        for key in sorted({"prompt", "preamble"} - profile.rl.model_fields_set):
            if key in trained and trained[key] != getattr(profile.rl, key):
                raise InputError(
                    f"{name} was trained with rl.{key} = {json.dumps(trained[key])}, which is not "
                    "the default. Put that in the profile, or the value that you mean."
                )
