"""A model behind an OpenAI-compatible server: vLLM, SGLang, llama.cpp, Ollama or a hosted API."""

import math
import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from queue import SimpleQueue
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

import openai
from pydantic import BaseModel, Field, ValidationError

from reams.errors import InputError, MachineryError
from reams.models.model import Completion, Finish, Prompt, Request
from reams.models.prompting import as_messages, as_text, reply_end, shortened
from reams.models.spec import ModelSpec
from reams.models.thoughts import split_thoughts
from reams.progress import say

CONNECT_SECONDS = 10
# The client retries failed requests. A reply that arrives, but unusable, is asked for this often.
TRIES_FOR_A_WHOLE_REPLY = 3
EMBEDDINGS_PER_REQUEST = 32

_FINISHES: dict[str | None, Finish] = {
    **dict.fromkeys(("stop", "eos", "eos_token", "stop_sequence", "end_turn"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
}
# Servers agree on no code for this, so their wordings have to do.
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|model's context|maximum model length|max.model.len"
    r"|(prompt|input) is too long",
    re.IGNORECASE,
)


class _Message(BaseModel):
    content: str | None = None
    # Where servers put the thoughts, if they take them out of the content.
    reasoning_content: str | None = None
    reasoning: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    text: str | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Answer(BaseModel):
    """What the kit reads of a reply. The client itself checks nothing."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class _TooLong(MachineryError):
    """The prompt and the longest reply do not fit in the server's context."""


class ServerModel:
    def __init__(self, spec: ModelSpec, key: str | None = None) -> None:
        self.spec = spec
        self._key = key.strip() if key else None
        self._limit_field = "max_tokens"
        self._thinking = spec.enable_thinking

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def identity(self) -> str:
        """The URL is no part of it, so that a server may come back at another address."""
        spec = self.spec
        form = "text" if not self.chat else "chat, prefilled" if spec.prefill else "chat"
        if self.chat and spec.thinking != "default":
            form += ", thinking" if spec.thinking else ", not thinking"
        return f"server {spec.name} {spec.revision} {form}"

    @property
    def chat(self) -> bool:
        return self.spec.chat is not False

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Completion]]:
        """After a failure nothing new is sent, and the replies in flight are still delivered."""
        waiting = deque(enumerate(requests))
        results: SimpleQueue[tuple[int, Completion] | Exception | None] = SimpleQueue()
        workers = min(self.spec.concurrency, len(requests))

        def work() -> None:
            with suppress(IndexError):
                while True:
                    index, request = waiting.popleft()
                    try:
                        reply = self.answer(request)
                        results.put((index, replace(reply, seconds=reply.seconds / workers)))
                    except Exception as error:
                        waiting.clear()
                        results.put(error)
            results.put(None)

        for _ in range(workers):
            # Daemons, unlike a pool's threads, do not make Ctrl-C wait for a slow server.
            Thread(target=work, daemon=True).start()
        failures = []
        unanswered = 0
        try:
            for _ in range(workers):
                for result in iter(results.get, None):
                    if isinstance(result, Exception):
                        failures.append(result)
                        continue
                    unanswered += result[1].finish != "stop" and not result[1].text.strip()
                    yield result
        finally:
            waiting.clear()
        if failures:
            raise failures[0]
        if unanswered:
            say(
                f"{self.name} ran out of tokens before it wrote anything for {unanswered} of "
                f"{len(requests)} prompts. For a model that thinks first, start a new run with "
                "higher program_tokens and reasoning_tokens."
            )

    def close(self) -> None:
        """The server keeps its weights."""

    def answer(self, request: Request) -> Completion:
        """One reply. To fit the context, examples go first, then the room for the reply."""
        tries = [replace(request, prompt=prompt) for prompt in shortened(request.prompt)]
        while tries[-1].max_tokens > 1:
            tries.append(replace(tries[-1], max_tokens=tries[-1].max_tokens // 2))
        for shorter in tries:
            with suppress(_TooLong):
                reply = self._ask(shorter)
                if reply.finish == "stop" or shorter.max_tokens == request.max_tokens:
                    return reply
                break
        # The server's set-up is at fault, so this must not count against the model.
        raise MachineryError(
            f"The server at {self.spec.server} has too short a context for a question and its "
            "reply. Give it a longer one, then run again: finished work is kept."
        )

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        vectors: list[list[float]] = []
        for start in range(0, len(texts), EMBEDDINGS_PER_REQUEST):
            some = list(texts[start : start + EMBEDDINGS_PER_REQUEST])
            with self._explained():
                found = self._client.embeddings.create(
                    model=self.name, input=some, encoding_format="float"
                )
            items = getattr(found, "data", None) or ()
            if len(items) != len(some) or not all(any(item.embedding or ()) for item in items):
                raise MachineryError(f"{self.spec.server} sent no embedding for some of the texts.")
            vectors += [item.embedding for item in sorted(items, key=lambda item: item.index)]
        lengths = [math.hypot(*vector) for vector in vectors]
        return [[x / n for x in vector] for vector, n in zip(vectors, lengths, strict=True)]

    def _ask(self, request: Request) -> Completion:
        for _ in range(TRIES_FOR_A_WHOLE_REPLY):
            started = time.perf_counter()
            with self._explained():
                body = self._post(request)
            try:
                answer = _Answer.model_validate_json(body)
            except ValidationError:
                fault = "something that is not a completion; check that the URL ends in /v1"
                continue
            choice, usage = answer.choices[0], answer.usage or _Usage()
            text = choice.text or choice.message.content or ""
            if (finish := _FINISHES.get(choice.finish_reason)) is None:
                fault = f"a reply that it broke off (finish_reason: {choice.finish_reason})"
            elif not text and not usage.completion_tokens:
                # With tokens counted, it is the model that chose to write nothing.
                fault = "an empty reply"
            else:
                thoughts = choice.message.reasoning_content or choice.message.reasoning or ""
                if not thoughts and not self._prefill(request.prompt):
                    # The server's template may have opened thoughts that the limit then cut off.
                    opened = self.spec.thinking is True and finish == "length"
                    thoughts, text = split_thoughts(text, opened)
                return Completion(
                    self._shown(request.prompt),
                    self._whole(request, text),
                    usage.prompt_tokens,
                    usage.completion_tokens,
                    finish,
                    time.perf_counter() - started,
                    len(request.prompt.examples),
                    thoughts.strip(),
                )
        raise MachineryError(
            f"The server at {self.spec.server} keeps sending {fault}. "
            "See its log, then run again: finished work is kept."
        )

    def _post(self, request: Request) -> bytes:
        prompt = request.prompt
        options: dict[str, Any] = {"model": self.name, "temperature": request.temperature}
        if request.temperature:
            options |= {"seed": request.seed, "top_p": 1}
        # A reply that starts afresh has its own opening fence, at which the stop would cut it.
        if request.stop and not self._starts_afresh(prompt):
            options["stop"] = list(request.stop)
        if not self.chat:
            return self._client.completions.with_raw_response.create(
                prompt=as_text(prompt), max_tokens=request.max_tokens, **options
            ).content
        extra = options["extra_body"] = {}
        if self._prefill(prompt):
            extra |= {"continue_final_message": True, "add_generation_prompt": False}
        if self._thinking is not None:
            extra["chat_template_kwargs"] = {"enable_thinking": self._thinking}
        options["messages"] = self._messages(prompt)
        field = self._limit_field
        options[field] = request.max_tokens
        try:
            return self._client.chat.completions.with_raw_response.create(**options).content
        except openai.BadRequestError as error:
            if "chat_template_kwargs" in extra and "chat_template_kwargs" in error.response.text:
                # A hosted model has no template to switch.
                self._thinking = None
                return self._post(request)
            # Some hosted models take only the newer name, which older servers ignore.
            unsupported = (error.param, error.code) == (field, "unsupported_parameter")
            if field != "max_tokens" or not unsupported:
                raise
            self._limit_field = "max_completion_tokens"
            return self._post(request)

    def _starts_afresh(self, prompt: Prompt) -> bool:
        return bool(prompt.prefill) and not self._prefill(prompt)

    def _prefill(self, prompt: Prompt) -> str:
        """The start of the reply that is sent. Chat templates would trim it anyway."""
        if not self.chat:
            return prompt.prefill
        return prompt.prefill.rstrip() if self.spec.prefill else ""

    def _messages(self, prompt: Prompt) -> list[dict[str, str]]:
        prefill = self._prefill(prompt)
        return as_messages(prompt) + [{"role": "assistant", "content": prefill}] * bool(prefill)

    def _shown(self, prompt: Prompt) -> str:
        """The prompt for the record. The server's own template is not known here."""
        if not self.chat:
            return as_text(prompt)
        return "\n\n".join(f"[{m['role']}]\n{m['content']}" for m in self._messages(prompt))

    def _whole(self, request: Request, text: str) -> str:
        """The reply with its prefill, up to the stop, which some servers leave in."""
        prefill = self._prefill(request.prompt)
        # Some servers repeat the prefill.
        text = prefill + text.removeprefix(prefill)
        return text[: reply_end(text, request, prefill)]

    @cached_property
    def _client(self) -> openai.OpenAI:
        loopback = urlsplit(self.spec.server or "").hostname in ("localhost", "127.0.0.1", "::1")
        if self._key and not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{self.spec.key_variable} holds characters that no key has.")
        return openai.OpenAI(
            base_url=self.spec.server,
            # Never None: the client would send the user's OPENAI_API_KEY to this other server.
            api_key=self._key or "none",
            max_retries=self.spec.retries,
            timeout=openai.Timeout(self.spec.timeout, connect=CONNECT_SECONDS),
            # A cluster's proxy cannot reach this machine's loopback.
            http_client=openai.DefaultHttpxClient(trust_env=not loopback),
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        server = f"The server at {self.spec.server}"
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
                where = self.spec.key_variable or "a variable, and name that in `key_variable`"
                raise InputError(
                    f"{server} refuses access ({said}). Put its key in {where}."
                ) from None
            if status < 500 and _TOO_LONG.search(words):
                raise _TooLong(f"{server} has too short a context ({said}).") from None
            if status in (400, 404, 422):
                raise InputError(
                    f"{server} refuses the request for {self.name} ({said}). Check the model's "
                    "name, that the URL ends in /v1, and the settings `chat` and `prefill`."
                ) from None
            raise MachineryError(f"{server} failed ({said}). See its log, {resume}") from None
