"""A model behind an OpenAI-compatible server: vLLM, SGLang, llama.cpp, Ollama or a hosted API."""

import json
import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from reams.base.errors import MachineryError
from reams.base.progress import say
from reams.base.threads import DaemonPool
from reams.models.cache import Formerly
from reams.models.model import Completion, Finish, Prompt, Request
from reams.models.prompting import as_messages, as_text, reply_end, shortened
from reams.models.server.context import ContextGauge
from reams.models.server.endpoint import Endpoint
from reams.models.server.errors import (
    ABOUT_THINKING,
    FALLBACKS,
    FILTERED,
    Filtered,
    Hiccup,
    LimitTooHigh,
    OutOfTokens,
    TooLong,
)
from reams.models.server.name import HARMLESS, PROBE_TOKENS, ServerName
from reams.models.server.schema import MISCOUNTED_TOKENS, Answer, Choice, Embeddings, Usage
from reams.models.spec import ModelSpec
from reams.replies.thoughts import MARKS, split_thoughts

EMBEDDINGS_PER_REQUEST = 32
# What a chat template puts around one message, at most.
TURN_TOKENS = 16
# Servers have samplers of their own, and these turn them off. SGLang takes no other top_k.
WHOLE_VOCABULARY = {"top_p": 1, "top_k": -1, "min_p": 0}
# What a record has for thoughts that the server counted, but did not send.
HIDDEN_THOUGHTS = "[hidden by the server]"

_FINISHES: dict[str | None, Finish] = {
    **dict.fromkeys(("stop", "eos", "eos_token", "stop_sequence", "end_turn"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
}


class ServerModel:
    """Any thread may ask it, and all of them share its `concurrency`."""

    def __init__(
        self,
        spec: ModelSpec,
        key: str | None = None,
        on_refusal: Callable[[str], None] | None = None,
        served: str | None = None,
    ) -> None:
        """`on_refusal` hears once of each field of a request that the server will not take.

        `served` is the model that the server was found to run. Every reply must come from it.
        """
        self.spec = spec
        self.endpoint = Endpoint(spec, key, on_refusal or partial(say_refused, spec.name))
        self.context = ContextGauge(lambda text: self.probe(Prompt(text)).prompt_tokens)
        self.naming = ServerName(spec, key)
        self.said: str | None = None
        """The model's name in the server's replies."""
        self._served = served
        self.is_ollama = False
        self._seen_thinking = spec.thinking is True
        # Replies that only close their thoughts, less those with none. A stray tag looks the same.
        self._closings = 0
        self._pool = DaemonPool(spec.concurrency)

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def identity(self) -> str:
        """The URL is no part of it, so that a server may come back at another address."""
        return _identity(self.spec) + (f" as {self._served}" if self._served else "")

    @property
    def former_identities(self) -> Formerly:
        former: dict[str, Callable[[Completion], bool]] = {_identity(self.spec): lambda _: True}
        if self.spec.thinking is False:
            # The first release had no such setting. Its replies will do where nothing was thought.
            former.setdefault(
                _identity(self.spec.model_copy(update={"thinking": "default"})),
                lambda old: bool(old.text) and not (old.thoughts or split_thoughts(old.text)[0]),
            )
        return former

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
                unanswered += reply.finish == "length" and not reply.text.strip()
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
            thought = self._thinks or reply.thoughts
            if reply.finish != "length" or not (thought and self.spec.thinking_tokens):
                return reply
        limit = request.max_tokens + self.spec.thinking_tokens
        return self._fitted(replace(request, max_tokens=limit))

    def renderings(self, request: Request) -> list[str]:
        """The prompts that a record of this request may hold, as examples are dropped to fit."""
        return list(map(self._shown, shortened(request.prompt)))

    def probe(self, prompt: Prompt) -> Completion:
        """The start of a reply, with nothing done to make it fit."""
        return self._ask(Request(prompt, PROBE_TOKENS))

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        vectors: list[list[float]] = []
        for start in range(0, len(texts), EMBEDDINGS_PER_REQUEST):
            some = list(texts[start : start + EMBEDDINGS_PER_REQUEST])
            fields = {"model": self.name, "input": some, "encoding_format": "float"}
            found = self.endpoint.post("/embeddings", fields, partial(self._embeddings, len(some)))
            self._note_the_name(found.model)
            vectors += [one.embedding for one in sorted(found.data, key=lambda one: one.index)]
        lengths = [math.hypot(*vector) for vector in vectors]
        return [[x / n for x in vector] for vector, n in zip(vectors, lengths, strict=True)]

    @property
    def _thinks(self) -> bool:
        return self._seen_thinking or self._closings > 1

    def _embeddings(self, count: int, reply: Any) -> Embeddings:
        with suppress(ValidationError):
            found = Embeddings.model_validate(reply)
            if len(found.data) == count and all(any(one.embedding) for one in found.data):
                return found
        raise Hiccup(self.spec, "sent no embedding for some of the texts")

    def _sharing_time(self, request: Request) -> Completion:
        at_first = self._pool.busy
        reply = self.answer(request)
        return replace(reply, seconds=reply.seconds / max(at_first, self._pool.busy, 1))

    def _fitted(self, request: Request) -> Completion:
        """To fit the context, examples go first, then the room for the reply."""
        shorter = request
        while shorter.max_tokens:
            examples = shorter.prompt.examples
            try:
                reply = self._ask(shorter)
            except TooLong as error:
                if isinstance(error, LimitTooHigh) or not examples:
                    shorter = replace(shorter, max_tokens=shorter.max_tokens // 2)
                    continue
            else:
                if reply.finish == "filtered":
                    return self._unless_all_are_filtered(reply)
                whole = reply.finish == "stop" or shorter.max_tokens == request.max_tokens
                if whole and not self._was_cut(shorter, reply):
                    return reply
                if not examples:
                    break
            shorter = replace(shorter, prompt=replace(shorter.prompt, examples=examples[1:]))
        # The server's set-up is at fault, so this must not count against the model.
        raise MachineryError(
            f"The server at {self.spec.server} has too short a context for a question and its "
            f"reply of up to {request.max_tokens:,} tokens, or a lower limit of its own on "
            "replies. Raise --max-model-len (vLLM), -c (llama.cpp, which may divide it among its "
            "slots) or OLLAMA_CONTEXT_LENGTH, then run again: finished work is kept."
        )

    def _unless_all_are_filtered(self, reply: Completion) -> Completion:
        """A suspended account can be refused in the same words as one prompt."""
        if self.probe(Prompt(HARMLESS)).finish == "filtered":
            raise MachineryError(
                f"The server at {self.spec.server} filters every prompt, even {HARMLESS!r}. "
                "Check your account, then run again: finished work is kept."
            )
        return reply

    def _was_cut(self, request: Request, reply: Completion) -> bool:
        """Whether the server made the reply or the prompt fit its context, with no error."""
        if reply.finish == "length" and 0 < reply.tokens < request.max_tokens - MISCOUNTED_TOKENS:
            return True
        # A text has no more tokens than bytes.
        read = reply.prompt_tokens or len(reply.prompt.encode()) + TURN_TOKENS
        if read + (reply.tokens or len(reply.text.encode())) > (self.spec.context or math.inf):
            return True
        if not reply.prompt_tokens:
            return False
        # Ollama drops early messages until the rest fits, and counts only the rest. So if it
        # dropped any, there was no room for one more.
        earlier = [text for pair in request.prompt.examples for text in pair if self.chat]
        one_more = max((len(text.encode()) + TURN_TOKENS for text in earlier), default=0)
        return self.context.may_have_cut(reply.prompt_tokens + max(one_more, reply.tokens))

    def _ask(self, request: Request) -> Completion:
        path = "/chat/completions" if self.chat else "/completions"
        started = time.perf_counter()
        blank = Completion(
            self._shown(request.prompt), "", 0, 0, "stop", 0, len(request.prompt.examples)
        )
        try:
            answer = self.endpoint.post(path, self._fields(request), self._usable)
        except OutOfTokens:
            self._seen_thinking = True
            reply = replace(blank, tokens=request.max_tokens, finish="length")
        except Filtered:
            reply = replace(blank, finish="filtered")
        else:
            self._note_the_name(answer.model)
            self.is_ollama = answer.system_fingerprint == "fp_ollama"
            choice, usage = answer.choices[0], answer.usage or Usage()
            thoughts, text = self._thoughts_and_text(request, choice, usage)
            reply = replace(
                blank,
                text=self._whole(request, text),
                prompt_tokens=usage.prompt_tokens,
                tokens=usage.written,
                finish=_FINISHES[choice.finish_reason],
                thoughts=thoughts,
            )
        return replace(reply, seconds=time.perf_counter() - started)

    def _usable(self, reply: Any) -> Answer:
        """Raise for anything that must not be scored as the model's reply."""
        try:
            answer = Answer.model_validate(reply)
        except ValidationError:
            fix = "Check that the URL ends in /v1"
            raise Hiccup(self.spec, "sends something that is not a completion", fix) from None
        choice, usage = answer.choices[0], answer.usage or Usage()
        refusal = choice.message and choice.message.refusal
        if FILTERED.search(choice.finish_reason or "") or (refusal and not choice.content):
            raise Filtered
        if choice.finish_reason not in _FINISHES:
            raise Hiccup(self.spec, f"breaks off replies (finish_reason: {choice.finish_reason})")
        # With a message and tokens counted, it is the model that chose to write nothing.
        if (choice.message, choice.text) == (None, None) or not (choice.content or usage.written):
            raise Hiccup(self.spec, "sends an empty reply")
        if not (usage.prompt_tokens or self.spec.context):
            what = "counts no tokens, so it could cut a prompt unnoticed"
            raise Hiccup(self.spec, what, f"Set `context` for {self.name} to the server's own")
        return answer

    def _thoughts_and_text(self, request: Request, choice: Choice, usage: Usage) -> tuple[str, str]:
        text, is_cut = choice.content, _FINISHES[choice.finish_reason] == "length"
        thoughts = choice.thoughts or HIDDEN_THOUGHTS * usage.hides_thoughts
        marked = text.lstrip().startswith(tuple(MARKS)) and split_thoughts(text)[0]
        if thoughts or marked or (is_cut and not text):
            self._seen_thinking = True
        if choice.thoughts or self._prefill(request.prompt):
            return thoughts, text
        # The server's template may have opened thoughts that the limit then cut off.
        shown, rest = split_thoughts(text, opened=self.spec.thinking is True and is_cut)
        if shown and not rest and not is_cut and not self._thinks:
            return "", shown  # A stray tag at the end of an answer.
        if shown or not is_cut:
            self._closings = max(0, self._closings + (1 if shown else -1))
        return shown or thoughts, rest

    def _note_the_name(self, name: str | None) -> None:
        self.said = self.said or name or None
        first, now = (self._served, self.naming.behind(name)) if self._served else (self.said, name)
        if now and now != first:
            raise MachineryError(
                f"The server at {self.spec.server} answered as {first!r}, and now answers as "
                f"{now!r}. A run keeps to one model: serve the first again, then resume."
            )

    def _fields(self, request: Request) -> dict[str, Any]:
        prompt = request.prompt
        fields: dict[str, Any] = {
            "model": self.name,
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            # vLLM and SGLang would take the checkpoint's, even for a greedy reply.
            "repetition_penalty": 1,
        }
        if request.temperature:
            fields |= {"seed": request.seed, **WHOLE_VOCABULARY}
        # A reply that starts afresh has its own opening fence, at which the stop would cut it.
        if request.stop and not self._starts_afresh(prompt):
            fields["stop"] = list(request.stop)
        if not self.chat:
            return fields | {"prompt": self._text(prompt)}
        if self._prefill(prompt):
            fields |= {"continue_final_message": True, "add_generation_prompt": False}
        if self.spec.enable_thinking is not None:
            fields["chat_template_kwargs"] = {"enable_thinking": self.spec.enable_thinking}
        # Hosted APIs and Ollama take only this switch, which must not undo one of the user's.
        own = ABOUT_THINKING.search(json.dumps(self.spec.extra_body))
        if self.spec.thinking is False and not own:
            fields["reasoning_effort"] = "none"
        return fields | {"messages": self._messages(prompt)}

    def _starts_afresh(self, prompt: Prompt) -> bool:
        return bool(prompt.prefill) and not self._prefill(prompt)

    def _prefill(self, prompt: Prompt) -> str:
        """The start of the reply that is sent.

        A server heals no token. So a last line or sentence is sent up to its last word, since the
        marks after that can share a token with the line break that follows them.
        """
        is_continued = self.spec.prefill or not self.chat
        return re.sub(r"(?:\W*\s|\.)\Z", "", prompt.prefill) if is_continued else ""

    def _text(self, prompt: Prompt) -> str:
        return as_text(replace(prompt, prefill=self._prefill(prompt)))

    def _messages(self, prompt: Prompt) -> list[dict[str, str]]:
        prefill = self._prefill(prompt)
        return as_messages(prompt) + [{"role": "assistant", "content": prefill}] * bool(prefill)

    def _shown(self, prompt: Prompt) -> str:
        """The prompt for the record. The server's own template is not known here."""
        if not self.chat:
            return self._text(prompt)
        return "\n\n".join(f"[{m['role']}]\n{m['content']}" for m in self._messages(prompt))

    def _whole(self, request: Request, text: str) -> str:
        """The reply with its prefill, up to the stop, which some servers leave in."""
        if self._starts_afresh(request.prompt) and request.prompt.prefill.startswith("```"):
            return text  # Its program may go on in a later block.
        prefill = self._prefill(request.prompt)
        # Some servers repeat the prefill.
        text = prefill + text.removeprefix(prefill)
        return text[: reply_end(text, request, prefill)]


def _identity(spec: ModelSpec) -> str:
    form = "text" if spec.chat is False else "chat, prefilled" if spec.prefill else "chat"
    if spec.chat is not False and spec.thinking != "default":
        form += ", thinking" if spec.thinking else ", not thinking"
    if spec.extra_body:
        form += f", {json.dumps(spec.extra_body, sort_keys=True)}"
    return f"server {spec.name} {spec.revision} {form}"


def say_refused(model: str, field: str) -> None:
    fix = f"have `{FALLBACKS[field]}` instead" if FALLBACKS[field] else "go without it"
    effect = " Its replies are sampled as the server chooses, never greedy."
    say(f"{model} refuses `{field}`, so requests {fix}.{effect * (field == 'temperature')}")
