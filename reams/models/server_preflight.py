"""Find what would stop a served model, before anything long starts."""

import os
from contextlib import suppress

from reams.errors import InputError, ReamsError
from reams.models.model import Prompt, Request
from reams.models.spec import ModelSpec


def check_server(spec: ModelSpec) -> None:
    """Ask for one token, which tries the address, the key, the model's name and the prefill."""
    from reams.models.server import ServerModel

    key = os.environ.get(spec.key_variable or "")
    if spec.key_variable and not key:
        raise InputError(f"{spec.key_variable} is not set. Put the key of {spec.server} in it.")
    model = ServerModel(spec.model_copy(update={"retries": min(spec.retries, 1)}), key)
    try:
        model.answer(Request(Prompt("Count to three.", prefill="1,"), max_tokens=1))
    except ReamsError:
        # The model of the `embed` role writes no text.
        with suppress(ReamsError):
            model.embed(["Count to three."])
            return
        raise
