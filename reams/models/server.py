"""A model behind an OpenAI-compatible server: vLLM, SGLang, llama.cpp, Ollama or a hosted API."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from reams.errors import MachineryError
from reams.models.endpoint import FALLBACKS, Endpoint, OutOfTokens, TooLong
from reams.models.model import Completion, Finish, Prompt, Request
from reams.models.prompting import as_messages, as_text, reply_end, shortened
from reams.models.server_context import ContextGauge
from reams.models.spec import ModelSpec
from reams.models.thoughts import split_thoughts
from reams.progress import say
from reams.threads import DaemonPool

# The client retries failed requests. A reply that arrives, but unusable, is asked for this often.
TRIES_FOR_A_WHOLE_REPLY = 3
EMBEDDINGS_PER_REQUEST = 32
# The least limit on a reply that hosted reasoning models accept.
PROBE_TOKENS = 16
# Servers differ on whether the first and the last token of a reply count.
MISCOUNTED_TOKENS = 2
# What a chat template puts around one message, at most.
TURN_TOKENS = 16
# Servers have samplers of their own, and these turn them off. SGLang takes no other top_k.
WHOLE_VOCABULARY = {"top_p": 1, "top_k": -1, "min_p": 0}

_FINISHES: dict[str | None, Finish] = {
    **dict.fromkeys(("stop", "eos", "eos_token", "stop_sequence", "end_turn"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
}


class _Message(BaseModel):
    content: str | None = None
    # Where servers put the thoughts, if they take them out of the content.
    reasoning_content: str | None = None
    reasoning: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    text: str | None = None
    finish_reason: str | None = None


class _Details(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int | None = None
    completion_tokens_details: _Details | None = None

    @property
    def written(self) -> int:
        """Some servers count hidden thoughts only in the total."""
        return max(self.completion_tokens, (self.total_tokens or 0) - self.prompt_tokens)

    @property
    def hides_thoughts(self) -> bool:
        details = self.completion_tokens_details or _Details()
        uncounted = self.written - self.completion_tokens
        return bool(details.reasoning_tokens) or uncounted > MISCOUNTED_TOKENS


class _Answer(BaseModel):
    """What the kit reads of a reply. The client itself checks nothing."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    model: str | None = None
    system_fingerprint: Any = None


class _Embedding(BaseModel):
    index: int = 0
    embedding: list[float]


class _Embeddings(BaseModel):
    data: list[_Embedding] = []
    model: str | None = None


class ServerModel:
    """Any thread may ask it, and all of them share its `concurrency`."""

    def __init__(
        self,
        spec: ModelSpec,
        key: str | None = None,
        on_refusal: Callable[[str], None] | None = None,
    ) -> None:
        """`on_refusal` hears once of each field of a request that the server will not take."""
        self.spec = spec
        self.endpoint = Endpoint(spec, key, on_refusal or partial(say_refused, spec.name))
        self.context = ContextGauge(lambda text: self.probe(Prompt(text)).prompt_tokens)
        self.served: str | None = None
        """The model's name in the server's replies."""
        self.is_ollama = False
        self._thinks = spec.thinking is True
        self._pool = DaemonPool(spec.concurrency)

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
        if spec.extra_body:
            form += f", {json.dumps(spec.extra_body, sort_keys=True)}"
        return f"server {spec.name} {spec.revision} {form}"

    @property
    def chat(self) -> bool:
        return self.spec.chat is not False

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Completion]]:
        """After a failure nothing new is sent, and the replies in flight are still delivered."""
        futures = self._pool.submit_all([partial(self._sharing_time, r) for r in requests])
        indexes = {future: index for index, future in enumerate(futures)}
        failure = None
        unanswered = 0
        try:
            for future in as_completed(futures):
                if error := future.exception():
                    failure = failure or error
                    continue
                reply = future.result()
                unanswered += reply.finish != "stop" and not reply.text.strip()
                yield indexes[future], reply
        finally:
            for future in futures:
                future.cancel()
        if failure:
            raise failure
        if unanswered:
            say(
                f"{self.name} ran out of tokens before it wrote anything for {unanswered} of "
                f"{len(requests)} prompts. Start a new run with higher thinking_tokens for it."
            )

    def close(self) -> None:
        """Hang up. The server keeps its weights."""
        self._pool.abandon()
        self.endpoint.close()

    def answer(self, request: Request) -> Completion:
        """One reply. A model that is seen to think gets `thinking_tokens` more for each."""
        if not self._thinks:
            reply = self._fitted(request)
            if reply.finish == "stop" or not (self._thinks and self.spec.thinking_tokens):
                return reply
        limit = request.max_tokens + self.spec.thinking_tokens
        return self._fitted(replace(request, max_tokens=limit))

    def probe(self, prompt: Prompt) -> Completion:
        """The start of a reply, with nothing done to make it fit."""
        return self._ask(Request(prompt, PROBE_TOKENS))

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        vectors: list[list[float]] = []
        for start in range(0, len(texts), EMBEDDINGS_PER_REQUEST):
            some = list(texts[start : start + EMBEDDINGS_PER_REQUEST])
            fields = {"model": self.name, "input": some, "encoding_format": "float"}
            found = _Embeddings()
            with suppress(ValidationError):
                found = _Embeddings.model_validate_json(self.endpoint.post("/embeddings", fields))
            if len(found.data) != len(some) or not all(any(one.embedding) for one in found.data):
                raise MachineryError(f"{self.spec.server} sent no embedding for some of the texts.")
            self._note_the_name(found.model)
            vectors += [one.embedding for one in sorted(found.data, key=lambda one: one.index)]
        lengths = [math.hypot(*vector) for vector in vectors]
        return [[x / n for x in vector] for vector, n in zip(vectors, lengths, strict=True)]

    def _sharing_time(self, request: Request) -> Completion:
        at_first = self._pool.busy
        reply = self.answer(request)
        return replace(reply, seconds=reply.seconds / max(at_first, self._pool.busy, 1))

    def _fitted(self, request: Request) -> Completion:
        """To fit the context, examples go first, then the room for the reply."""
        tries = [replace(request, prompt=prompt) for prompt in shortened(request.prompt)]
        while tries[-1].max_tokens > 1:
            tries.append(replace(tries[-1], max_tokens=tries[-1].max_tokens // 2))
        for shorter in tries:
            try:
                reply = self._ask(shorter)
            except TooLong:
                continue
            whole = reply.finish == "stop" or shorter.max_tokens == request.max_tokens
            if whole and not self._was_cut(shorter, reply):
                return reply
            if not shorter.prompt.examples:
                break
        # The server's set-up is at fault, so this must not count against the model.
        raise MachineryError(
            f"The server at {self.spec.server} has too short a context for a question and its "
            f"reply of up to {request.max_tokens:,} tokens, or a lower limit of its own on "
            "replies. Give it a longer one, then run again: finished work is kept."
        )

    def _was_cut(self, request: Request, reply: Completion) -> bool:
        """Whether the server made the reply or the prompt fit its context, with no error."""
        if reply.finish == "length" and 0 < reply.tokens < request.max_tokens - MISCOUNTED_TOKENS:
            return True
        if not reply.prompt_tokens:
            return False
        # Ollama drops early messages until the rest fits, and counts only the rest. So if it
        # dropped any, there was no room for one more. A text has no more tokens than bytes.
        earlier = [text for pair in request.prompt.examples for text in pair if self.chat]
        one_more = max((len(text.encode()) + TURN_TOKENS for text in earlier), default=0)
        return self.context.may_have_cut(reply.prompt_tokens + max(one_more, reply.tokens))

    def _ask(self, request: Request) -> Completion:
        path = "/chat/completions" if self.chat else "/completions"
        shown, examples = self._shown(request.prompt), len(request.prompt.examples)
        for _ in range(TRIES_FOR_A_WHOLE_REPLY):
            started = time.perf_counter()
            try:
                answer = _Answer.model_validate_json(
                    self.endpoint.post(path, self._fields(request))
                )
            except ValidationError:
                fault = "something that is not a completion; check that the URL ends in /v1"
                continue
            except OutOfTokens:
                self._thinks = True
                seconds = time.perf_counter() - started
                return Completion(shown, "", 0, request.max_tokens, "length", seconds, examples)
            choice, usage = answer.choices[0], answer.usage or _Usage()
            text = choice.text or choice.message.content or ""
            if (finish := _FINISHES.get(choice.finish_reason)) is None:
                fault = f"a reply that it broke off (finish_reason: {choice.finish_reason})"
            elif not text and not usage.written:
                # With tokens counted, it is the model that chose to write nothing.
                fault = "an empty reply"
            else:
                self._note_the_name(answer.model)
                self.is_ollama = answer.system_fingerprint == "fp_ollama"
                thoughts = choice.message.reasoning_content or choice.message.reasoning or ""
                if not thoughts and not self._prefill(request.prompt):
                    # The server's template may have opened thoughts that the limit then cut off.
                    opened = self.spec.thinking is True and finish == "length"
                    thoughts, text = split_thoughts(text, opened)
                if thoughts.strip() or usage.hides_thoughts or (finish == "length" and not text):
                    self._thinks = True
                return Completion(
                    shown,
                    self._whole(request, text),
                    usage.prompt_tokens,
                    usage.written,
                    finish,
                    time.perf_counter() - started,
                    examples,
                    thoughts.strip(),
                )
        raise MachineryError(
            f"The server at {self.spec.server} keeps sending {fault}. "
            "See its log, then run again: finished work is kept."
        )

    def _note_the_name(self, name: str | None) -> None:
        self.served = self.served or name or None
        if name and name != self.served:
            raise MachineryError(
                f"The server at {self.spec.server} answered as {self.served!r}, and now answers "
                f"as {name!r}. A run keeps to one model: serve the first again, then resume."
            )

    def _fields(self, request: Request) -> dict[str, Any]:
        prompt = request.prompt
        fields: dict[str, Any] = {
            "model": self.name,
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
        }
        if request.temperature:
            fields |= {"seed": request.seed, **WHOLE_VOCABULARY}
        # A reply that starts afresh has its own opening fence, at which the stop would cut it.
        if request.stop and not self._starts_afresh(prompt):
            fields["stop"] = list(request.stop)
        if not self.chat:
            return fields | {"prompt": as_text(prompt)}
        if self._prefill(prompt):
            fields |= {"continue_final_message": True, "add_generation_prompt": False}
        if self.spec.enable_thinking is not None:
            fields["chat_template_kwargs"] = {"enable_thinking": self.spec.enable_thinking}
        return fields | {"messages": self._messages(prompt)}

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
        if self._starts_afresh(request.prompt) and request.prompt.prefill.startswith("```"):
            return text  # Its program may go on in a later block.
        prefill = self._prefill(request.prompt)
        # Some servers repeat the prefill.
        text = prefill + text.removeprefix(prefill)
        return text[: reply_end(text, request, prefill)]


def say_refused(model: str, field: str) -> None:
    mend = f"have `{FALLBACKS[field]}` instead" if FALLBACKS[field] else "go without it"
    effect = " Its replies are sampled as the server chooses, never greedy."
    say(f"{model} refuses `{field}`, so requests {mend}.{effect * (field == 'temperature')}")
