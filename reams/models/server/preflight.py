"""Find what would stop a served model, or spoil its score, before anything long starts."""

import os
import re
from contextlib import closing, suppress
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from reams.base.errors import InputError, ReamsError
from reams.base.progress import say
from reams.models.model import Prompt, Request
from reams.models.names import plain_name
from reams.models.spec import ModelSpec

# The client's library is slow to import, and most runs have no server.
if TYPE_CHECKING:
    from reams.models.server.backend import ServerModel

# A server that answers so is there, and is waited for. Any other failure is reported at once.
BUSY = (429, 502, 503, 504, 529)
# Longer than a probe's reply, so that a model that starts afresh cannot write it out again.
COUNTED = ", ".join(map(str, range(11, 24)))
# Ollama takes these from no request, and its penalty on repeats changes even a greedy program.
MODELFILE = ("top_k 0", "min_p 0", "repeat_penalty 1")


def check_server(spec: ModelSpec) -> None:
    """Try the address, the key and the prefill, and warn of what the server does unasked."""
    with closing(_opened(spec)) as model:
        writes = _ask_anything(model)
        if writes and spec.prefill and model.chat:
            _check_prefill(model)
        if model.is_ollama:
            _check_modelfile(model)
        served = model.naming.behind(model.said)
    where = f"Warning: the server at {spec.server}"
    if not served:
        say(f"{where} does not say which model it runs, so {spec.name} is unconfirmed.")
    elif plain_name(served) != plain_name(spec.name):
        say(f"{where} answers as {served}, not {spec.name}. The report goes by the server's name.")


def served_name(spec: ModelSpec) -> str:
    """What the server says that it runs. It is empty where the server does not say."""
    with closing(_opened(spec)) as model:
        _ask_anything(model)
        return model.naming.behind(model.said)


def _opened(spec: ModelSpec) -> "ServerModel":
    from reams.models.server.backend import ServerModel

    key = os.environ.get(spec.key_variable or "")
    if spec.key_variable and not key:
        raise InputError(f"{spec.key_variable} is not set. Put the key of {spec.server} in it.")
    # The run itself says and records which fields are refused.
    model = ServerModel(spec, key, on_refusal=lambda field: None)
    model.endpoint.waits_for = BUSY
    return model


def _ask_anything(model: "ServerModel") -> bool:
    """Whether the model writes text. That of the `embed` role only embeds it."""
    try:
        reply = model.probe(Prompt("Reply with OK."))
    except ReamsError:
        with suppress(ReamsError):
            model.embed(["Reply with OK."])
            return False
        raise
    if not reply.prompt_tokens and not reply.text and not model.said:
        # It thought until the limit, and an error that says so names no model.
        model.answer(Request(Prompt("Reply with OK."), reply.tokens))
    return True


def _check_prefill(model: "ServerModel") -> None:
    """No new turn starts with a comma, and a server that trims a reply would join two lines."""
    for prefill, rest in ((COUNTED, r"\s*,"), (f"{COUNTED},", r"\s")):
        text = model.probe(Prompt("Count from 11 to 40.", prefill=prefill)).text
        if not re.match(rest, written := text.removeprefix(prefill)):
            raise InputError(
                f"The server at {model.spec.server} does not continue a reply: after "
                f"'...{prefill[-11:]}' it wrote {written[:40]!r}. Set prefill = false for "
                f"{model.name}."
            )


def _check_modelfile(model: "ServerModel") -> None:
    show = urljoin(model.spec.server or "", "api/show")
    shown = model.endpoint.post(show, {"model": model.name}, lambda reply: reply or {})
    lines = {" ".join(line.split()) for line in shown.get("parameters", "").splitlines()}
    if not lines.issuperset(MODELFILE):
        modelfile = "\\nPARAMETER ".join([f"FROM {model.name}", *MODELFILE])
        raise InputError(
            f"Ollama runs {model.name} with samplers of its own, which change its replies. Turn "
            f"them off with `printf '{modelfile}' > reams.Modelfile && ollama create "
            f"{model.name} -f reams.Modelfile`."
        )
