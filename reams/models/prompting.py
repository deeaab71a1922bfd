"""Put a prompt in a model's own format, and make it fit the context."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from reams.base.errors import InputError
from reams.models.model import Prompt, Request

# Some templates insert today's date, and the prompt would change from day to day. They get this
# one, which is Llama 3.1's own default.
TEMPLATE_DATE = date(2024, 7, 26)
# transformers gives every template a `strftime_now`, which only a macro can replace. A template
# is passed nothing but JSON, so the macro looks each directive up in a table.
_FIXED_CLOCK = (
    "{% macro strftime_now(form) %}{% for part in form.replace('%-', '%').split('%') %}"
    "{{ part if loop.first else date_parts[part[:1]] ~ part[1:] }}{% endfor %}{% endmacro %}"
)
_DATE_PARTS = {code: TEMPLATE_DATE.strftime(f"%{code}") for code in "aAbBcdFHIjmMpSTxXyYzZ"}

# Unicode's noncharacters, which are reserved for just such use inside a program.
_REPLY = "\ufdd0"
_QUOTE = "\ufdd1"


@dataclass(frozen=True)
class Encoded:
    text: str
    ids: list[int]
    examples: int
    prefill: str = ""
    """The start of the reply, with which the text ends."""


def shortened(prompt: Prompt) -> Iterator[Prompt]:
    """The prompt, then the prompt with ever fewer examples. The question is never cut."""
    for dropped in range(len(prompt.examples) + 1):
        yield replace(prompt, examples=prompt.examples[dropped:])


def as_messages(prompt: Prompt) -> list[dict[str, str]]:
    turns = [("system", prompt.system)] if prompt.system else []
    for request, reply in prompt.examples:
        turns += [("user", request), ("assistant", reply)]
    return [{"role": role, "content": text} for role, text in (*turns, ("user", prompt.request))]


def as_text(prompt: Prompt) -> str:
    """The form for a model with no chat template."""
    parts = [prompt.system] if prompt.system else []
    parts += [_continued(request, reply).rstrip("\n") for request, reply in prompt.examples]
    return "\n\n".join([*parts, _continued(prompt.request, prompt.prefill)])


def _continued(request: str, reply: str) -> str:
    return request + reply if not reply or request[-1:].isspace() else f"{request}\n{reply}"


def stop_at(text: str, stops: tuple[str, ...], prefilled: int) -> int | None:
    """Where a reply ends: at the first stop that reaches past its `prefilled` characters."""
    found = (text.find(stop, max(0, prefilled - len(stop) + 1)) for stop in stops)
    return min((max(place, prefilled) for place in found if place >= 0), default=None)


def reply_end(text: str, request: Request, prefilled: str) -> int | None:
    """Where a reply that began with `prefilled` ends, or None if it has not reached a stop.

    A reply that could not be given its prefill opens a code block of its own, and the stop that
    is meant to close the block counts only after that.
    """
    if prefilled or not request.prompt.prefill:
        return stop_at(text, request.stop, len(prefilled))
    opening = request.prompt.prefill.splitlines(keepends=True)[0]
    if opening not in text:
        return None
    return stop_at(text, request.stop, text.index(opening) + len(opening))


def fit(
    tokenizer: Any, prompt: Prompt, *, chat: bool, room: int, thinking: bool | None = False
) -> Encoded:
    """Encode the prompt with as many examples as fit in `room` tokens, or else with none.

    With `thinking=None`, the chat template decides whether the model thinks.
    """
    for shorter in shortened(prompt):
        encoded = (
            _encode_chat(tokenizer, shorter, thinking) if chat else _encode_text(tokenizer, shorter)
        )
        if len(encoded.ids) <= room:
            break
    return encoded


def _encode_text(tokenizer: Any, prompt: Prompt) -> Encoded:
    text = as_text(prompt)
    ids = tokenizer.encode(text, split_special_tokens=True, verbose=False)
    return Encoded(text, ids, len(prompt.examples), prompt.prefill)


def _encode_chat(tokenizer: Any, prompt: Prompt, thinking: bool | None) -> Encoded:
    # A question may hold `<s>`, the group that s generates. It must not become a control token.
    controls = [t.content for t in tokenizer.added_tokens_decoder.values() if t.special]
    pattern = re.compile("|".join(map(re.escape, controls)) or "(?!)")

    def quoted(text: str) -> str:
        text = text.replace(_REPLY, "").replace(_QUOTE, "")
        return pattern.sub(rf"{_QUOTE}\g<0>{_QUOTE}", text)

    messages = [{**turn, "content": quoted(turn["content"])} for turn in as_messages(prompt)]
    if prompt.prefill:
        # Templates trim a reply, and some put a space before it. A stand-in shows where it starts.
        messages.append({"role": "assistant", "content": _REPLY})
    text = _render(tokenizer, messages, thinking).partition(_REPLY)[0] + quoted(prompt.prefill)
    pieces = text.split(_QUOTE)
    ids = []
    for number, piece in enumerate(pieces):
        # The template has already written the BOS token.
        ids += tokenizer.encode(
            piece, add_special_tokens=False, split_special_tokens=number % 2 == 1, verbose=False
        )
    return Encoded("".join(pieces), ids, len(prompt.examples), prompt.prefill)


def _render(tokenizer: Any, messages: list[dict[str, str]], thinking: bool | None) -> str:
    from jinja2 import TemplateError

    try:
        text: str = tokenizer.apply_chat_template(
            messages,
            tokenize=False,
            add_generation_prompt=messages[-1]["role"] == "user",
            chat_template=_FIXED_CLOCK + tokenizer.get_chat_template(),
            date_parts=_DATE_PARTS,
            date_string=TEMPLATE_DATE.strftime("%d %b %Y"),
            **({} if thinking is None else {"enable_thinking": thinking}),
        )
    except TemplateError as error:
        if messages[0]["role"] != "system":
            raise InputError(
                f"The chat template in {tokenizer.name_or_path} fails ({error}). "
                "Fix it, or set chat = false."
            ) from error
        # Some templates refuse a system turn.
        system, first, *rest = messages
        merged = {"role": "user", "content": f"{system['content']}\n\n{first['content']}"}
        return _render(tokenizer, [merged, *rest], thinking)
    return text
