"""Finds out which model a server really runs, which need not be the one that it was asked for."""

from contextlib import closing, suppress
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ValidationError

from reams.base.errors import ReamsError
from reams.models.server.endpoint import Endpoint
from reams.models.spec import ModelSpec

# No hub has such a name, so a server that loads models on demand fetches nothing.
NO_MODEL = "no such model"
HARMLESS = "Reply with OK."
# The least limit on a reply that hosted reasoning models accept.
PROBE_TOKENS = 16
LONGEST_NAME = 200


class _Listed(BaseModel):
    id: str


class _Listing(BaseModel):
    data: list[_Listed]


class ServerName:
    def __init__(self, spec: ModelSpec, key: str | None) -> None:
        self._spec, self._key = spec, key

    def behind(self, said: str | None) -> str:
        """The model that wrote a reply with this name. It is empty if the server does not tell."""
        if not said or (said == self._spec.name and self._repeats_any_name):
            said = ""
            with closing(self._endpoint()) as endpoint, suppress(ReamsError, ValidationError):
                listed = endpoint.get("/models", _Listing.model_validate).data
                said = listed[0].id if len(listed) == 1 else ""
        # It goes to the terminal.
        return "".join(filter(str.isprintable, said))[-LONGEST_NAME:]

    @cached_property
    def _repeats_any_name(self) -> bool:
        fields: dict[str, Any] = {"model": NO_MODEL, "max_tokens": PROBE_TOKENS}
        if self._spec.chat is False:
            path, fields["prompt"] = "/completions", HARMLESS
        else:
            path, fields["messages"] = "/chat/completions", [{"role": "user", "content": HARMLESS}]
        with closing(self._endpoint()) as endpoint, suppress(ReamsError):
            reply = endpoint.post(path, fields, lambda reply: reply)
            return isinstance(reply, dict) and reply.get("model") == NO_MODEL
        return False

    def _endpoint(self) -> Endpoint:
        # Gateways answer 503 for a model that they lack, so only a rate limit is waited out.
        return Endpoint(self._spec, self._key, lambda field: None, waits_for={429})
