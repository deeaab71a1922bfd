"""Sends requests to an OpenAI-compatible server, and says what its errors mean."""

import re
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

import openai

from reams.errors import InputError, MachineryError
from reams.models.spec import ModelSpec

CONNECT_SECONDS = 10

# The fields that a request can do without, the least needed first, each with the name that takes
# its place. Some hosted models take only the token limit's newer name, which older servers ignore.
FALLBACKS: dict[str, str | None] = {
    **dict.fromkeys(("chat_template_kwargs", "add_generation_prompt", "continue_final_message")),
    **dict.fromkeys(("encoding_format", "min_p", "top_k", "top_p", "seed", "stop", "temperature")),
    "max_tokens": "max_completion_tokens",
}

# Servers agree on no code for these, so their wordings have to do.
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|model's context|maximum model length|max.model.len"
    r"|(prompt|input) is too long",
    re.IGNORECASE,
)
_UNSUPPORTED = re.compile(r"unsupported|not support", re.IGNORECASE)
_OUT_OF_TOKENS = re.compile(r"could not finish the message", re.IGNORECASE)


class TooLong(MachineryError):
    """The prompt and the longest reply do not fit in the server's context."""


class OutOfTokens(MachineryError):
    """OpenAI gives an error, not an empty reply, for a model that thought until the limit."""


class Endpoint:
    """Any thread may use it. It connects on first use, and again after `close`."""

    def __init__(self, spec: ModelSpec, key: str | None, on_refusal: Callable[[str], None]) -> None:
        """`on_refusal` hears once of each field that the server will not take."""
        self._spec = spec
        self._key = key.strip() if key else None
        self._on_refusal = on_refusal
        self._refused: frozenset[str] = frozenset()
        self._lock = Lock()
        self._connected: openai.OpenAI | None = None

    def post(self, path: str, fields: Mapping[str, Any]) -> bytes:
        """Send the fields with the user's `extra_body`, less those that the server refuses."""
        refused = self._refused
        with self._explained():
            while True:
                names = {n: FALLBACKS[n] if n in refused else n for n in fields}
                body = {name: fields[n] for n, name in names.items() if name}
                try:
                    reply = self._client().post(
                        path, cast_to=bytes, body=_merged(body, self._spec.extra_body)
                    )
                    break
                except openai.APIStatusError as error:
                    ours = fields.keys() - refused - self._spec.extra_body.keys()
                    if not (field := _refused_field(error, ours)):
                        raise
                    refused |= {field}
        # An error may only have mentioned a field. A reply without it shows that it was the cause.
        with self._lock:
            for field in sorted(refused - self._refused):
                self._on_refusal(field)
            self._refused |= refused
        return reply

    def get(self, path: str) -> bytes:
        with self._explained():
            return self._client().get(path, cast_to=bytes)

    def close(self) -> None:
        with self._lock:
            if self._connected:
                self._hang_up()
            self._connected = None

    def _client(self) -> openai.OpenAI:
        spec = self._spec
        with self._lock:
            if self._connected:
                return self._connected
            if self._key and not (self._key.isascii() and self._key.isprintable()):
                raise InputError(f"{spec.key_variable} holds characters that no key has.")
            loopback = urlsplit(spec.server or "").hostname in ("localhost", "127.0.0.1", "::1")
            self._connected = openai.OpenAI(
                base_url=spec.server,
                # Never None: the client would send the user's OPENAI_API_KEY to this other server.
                api_key=self._key or "none",
                max_retries=spec.retries,
                timeout=openai.Timeout(spec.timeout, connect=CONNECT_SECONDS),
                # A cluster's proxy cannot reach this machine's loopback.
                http_client=openai.DefaultHttpxClient(trust_env=not loopback),
            )
            # A caller that drops its model unclosed must not leave sockets open either.
            self._hang_up = weakref.finalize(self, self._connected.close)
            return self._connected

    @contextmanager
    def _explained(self) -> Iterator[None]:
        spec = self._spec
        server = f"The server at {spec.server}"
        resume = "then run again: finished work is kept."
        try:
            yield
        except openai.APITimeoutError:
            raise MachineryError(
                f"{server} did not answer in time. Check it, or lower `concurrency` or raise "
                f"`timeout`, {resume}"
            ) from None
        except openai.APIConnectionError:
            raise MachineryError(f"{server} cannot be reached. Start it, {resume}") from None
        except openai.APIStatusError as error:
            status = error.status_code
            # Servers quote a wrong key back.
            words = error.response.text.replace(self._key or "\0", "[key]")
            said = f"HTTP {status}: {' '.join(words.split())[:300]}"
            if status == 429:
                raise MachineryError(
                    f"{server} keeps limiting the rate ({said}). Wait, check the quota, or lower "
                    f"`concurrency`, {resume}"
                ) from None
            if status in (401, 403):
                where = spec.key_variable or "a variable, and name that in `key_variable`"
                raise InputError(
                    f"{server} refuses access ({said}). Put its key in {where}."
                ) from None
            if status < 500 and _TOO_LONG.search(words):
                raise TooLong(f"{server} has too short a context ({said}).") from None
            if status < 500 and _OUT_OF_TOKENS.search(words):
                raise OutOfTokens(f"{server} ran out of tokens ({said}).") from None
            if status in (400, 404, 413, 422):
                raise InputError(
                    f"{server} refuses the request for {spec.name} ({said}). {self._advice(words)}"
                ) from None
            raise MachineryError(f"{server} failed ({said}). See its log, {resume}") from None

    def _advice(self, words: str) -> str:
        if own := _named(self._spec.extra_body, words):
            return f"Change `{own}` in `extra_body`, or take it out."
        if _named(("max_tokens", "max_completion_tokens"), words):
            return "Change the token limits in `settings`, or the model's `thinking_tokens`."
        return (
            "Check the model's name, that the URL ends in /v1, and the settings `chat` and "
            "`prefill`."
        )


def _refused_field(error: openai.APIStatusError, sent: Collection[str]) -> str | None:
    words = error.response.text
    if error.status_code not in (400, 422) or _TOO_LONG.search(words):
        return None
    # A complaint about a field's value is not met by giving the field another name.
    spare = [
        field
        for field, other_name in FALLBACKS.items()
        if field in sent and (not other_name or _UNSUPPORTED.search(words))
    ]
    return error.param if error.param in spare else _named(spare, words)


def _named(fields: Collection[str], words: str) -> str | None:
    return next((field for field in fields if re.search(rf"\b{re.escape(field)}\b", words)), None)


def _merged(ours: Any, theirs: Any) -> Any:
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return theirs
    return ours | {name: _merged(ours.get(name), value) for name, value in theirs.items()}
