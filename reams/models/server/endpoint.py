"""Sends requests to an OpenAI-compatible server, and waits out its passing failures.

It does not use OpenAI's client, which sends whatever the user's OPENAI_ variables hold to any
server.
"""

import json
import time
import weakref
from collections.abc import Callable, Collection, Mapping
from random import SystemRandom
from threading import Lock
from typing import Any, TypeVar

import httpx2

from reams.base.errors import InputError
from reams.base.progress import say_once
from reams.models.server.errors import FALLBACKS, Hiccup, Rejected, explained, refused_field
from reams.models.spec import ModelSpec, is_loopback

CONNECT_SECONDS = 10
# Waits double from a second up to this, the window of most rate limits.
LONGEST_BACKOFF_SECONDS = 60
# A server that asks for more has a daily quota, and the user should decide what to do.
LONGEST_WAIT_SECONDS = 3600
# A wait this long would look like a hang.
NOTICED_SECONDS = 20

Read = TypeVar("Read")


class Endpoint:
    """Any thread may use it. It connects on first use, and again after `close`."""

    def __init__(
        self,
        spec: ModelSpec,
        key: str | None,
        on_refusal: Callable[[str], None],
        waits_for: Collection[int] | None = None,
    ) -> None:
        """`on_refusal` hears once of each field that the server will not take."""
        self.waits_for = waits_for
        """If set, only these statuses get all the retries. Any other failure gets one."""
        self._spec = spec
        self._key = key.strip() if key else None
        self._on_refusal = on_refusal
        self._refused: frozenset[str] = frozenset()
        self._lock = Lock()
        self._connected: httpx2.Client | None = None

    def post(self, path: str, fields: Mapping[str, Any], read: Callable[[Any], Read]) -> Read:
        """Send the fields with the user's `extra_body`, less those that the server refuses.

        `read` is given the reply's JSON. If it raises a Hiccup, the request is sent again.
        """
        refused = self._refused
        while True:
            names = {n: FALLBACKS[n] if n in refused else n for n in fields}
            body = {name: fields[n] for n, name in names.items() if name}
            try:
                reply = self._patiently(path, _merged(body, self._spec.extra_body), read)
                break
            except Rejected as error:
                ours = fields.keys() - refused - self._spec.extra_body.keys()
                if not (field := refused_field(error, ours)):
                    raise
                refused |= {field}
        # An error may only have mentioned a field. A reply without it shows that it was the cause.
        with self._lock:
            for field in sorted(refused - self._refused):
                self._on_refusal(field)
            self._refused |= refused
        return reply

    def get(self, path: str, read: Callable[[Any], Read]) -> Read:
        return self._patiently(path, None, read)

    def close(self) -> None:
        with self._lock:
            if self._connected:
                self._hang_up()
            self._connected = None

    def _patiently(self, path: str, body: Any, read: Callable[[Any], Read]) -> Read:
        retry = 0
        while True:
            try:
                return read(self._send(path, body))
            except Hiccup as hiccup:
                patient = self.waits_for is None or hiccup.status in self.waits_for
                # With jitter, the requests that failed together do not return together.
                backoff = min(2**retry, LONGEST_BACKOFF_SECONDS) * SystemRandom().uniform(1, 1.25)
                wait = hiccup.retry_after or backoff
                most = self._spec.retries if patient else min(self._spec.retries, 1)
                if retry >= most or wait > LONGEST_WAIT_SECONDS:
                    raise
                if wait >= NOTICED_SECONDS:
                    news = f"The server at {self._spec.server} {hiccup.what}. The run waits for it."
                    say_once(news, about=time.monotonic() // LONGEST_BACKOFF_SECONDS)
                time.sleep(wait)
                retry += 1

    def _send(self, path: str, body: Any) -> Any:
        spec = self._spec
        try:
            response = self._client().request("GET" if body is None else "POST", path, json=body)
        except httpx2.ReadTimeout:
            fix = "Check it, or lower `concurrency` or raise `timeout`"
            raise Hiccup(spec, "did not answer in time", fix) from None
        except httpx2.RequestError as error:
            raise Hiccup(
                spec, f"cannot be reached ({error})", "Start it or check its address"
            ) from None
        status, reply = response.status_code, _parsed(response.text)
        # A router sends its status before the model has begun, and any error in the body.
        if response.is_success and isinstance(reply, dict) and (fault := reply.get("error")):
            code = str(fault.get("code")) if isinstance(fault, dict) else ""
            status = int(code) if code.isdecimal() and 400 <= int(code) < 600 else 502
        elif response.is_success:
            return reply
        # Servers quote a wrong key back.
        words = response.text.replace(self._key or "\0", "[key]")
        raise explained(spec, status, words, response.headers)

    def _client(self) -> httpx2.Client:
        spec = self._spec
        with self._lock:
            if self._connected:
                return self._connected
            if self._key and not (self._key.isascii() and self._key.isprintable()):
                raise InputError(f"{spec.key_variable} holds characters that no key has.")
            limits = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
            is_local = is_loopback(spec.server or "")
            self._connected = httpx2.Client(
                base_url=spec.server or "",
                headers={"Authorization": f"Bearer {self._key or 'none'}"},
                timeout=httpx2.Timeout(spec.timeout, connect=CONNECT_SECONDS),
                limits=limits,
                follow_redirects=True,
                # A cluster's proxy cannot reach this machine's loopback, and this passes it by.
                transport=httpx2.HTTPTransport(limits=limits) if is_local else None,
            )
            # A caller that drops its model unclosed must not leave sockets open either.
            self._hang_up = weakref.finalize(self, self._connected.close)
            return self._connected


def _parsed(text: str) -> Any:
    """None if it is not JSON. Half of a surrogate pair, which no file can hold, becomes U+FFFD."""
    try:
        plain = json.dumps(json.loads(text), ensure_ascii=False)
    except ValueError:
        return None
    return json.loads(plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _merged(ours: Any, theirs: Any) -> Any:
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return theirs
    return ours | {name: _merged(ours.get(name), value) for name, value in theirs.items()}
