"""Put a row's question together: its context, its text or chat messages, and its unit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeGuard

from reams.problems.published import public
from reams.problems.readers.benchmarks import benchmark_of
from reams.problems.readers.names import field_name
from reams.problems.readers.row import MAX_QUESTION, Fault, Row, text_of

_PICTURES = ("picture", "image", "images", "image 1")
# In some files these are half of the problem, and in others a note that gives the answer away.
_PERHAPS_CONTEXT = ("context", "table", "instruction")


def is_chat(value: object) -> TypeGuard[Sequence[Mapping[str, Any]]]:
    """A list of messages, as TRL and verl store a prompt, or with ShareGPT's names."""
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(item, dict) and _turn(item) for item in value)
    )


def _turn(message: Mapping[str, Any]) -> tuple[str, Any] | None:
    """Who speaks, and what they say."""
    for role, content in (("role", "content"), ("from", "value")):
        if {role, content} <= message.keys():
            return field_name(str(message[role])), message[content]
    return None


def question_of(row: Row) -> str:
    value = row.get("question")
    question = text_of(_asked(value) if is_chat(value) else value, "question", MAX_QUESTION)
    if not question:
        raise Fault("the question is missing. Fill it in, or delete the problem.")
    name = _context_name(row)
    context = text_of(row.fields[name], name, MAX_QUESTION) if name else ""
    if context and not question.startswith(context):
        is_body = name == "body"
        question = public.svamp_question(context, question) if is_body else f"{context}\n{question}"
    has_unit = (benchmark := benchmark_of(row)) and benchmark.has_unit
    if has_unit and (unit := text_of(row.fields.get("unit"), "unit")):
        question += f"\nThe unit of the answer is {unit}."
    return _with_numbers(question, row.fields.get("numbers"))


def parts_unread(row: Row) -> Iterator[str]:
    """What the row holds that may belong to its problem, and that no model will be shown."""
    if any(row.fields.get(name) for name in _PICTURES):
        yield "with a picture, which no model is shown"
    if is_chat(messages := row.get("question")) and len(messages) > 1:
        yield "with several messages, of which only the user's last is read"
    for name in unread_context(row):
        yield f"with an unread `{name}` (--field context={name} puts it before the question)"


def unread_context(row: Row) -> list[str]:
    """The fields that may be half of the problem, where the user has not said which is."""
    read = (_context_name(row), row.name_of("question"))
    unread = [name for name in _PERHAPS_CONTEXT if row.fields.get(name) and name not in read]
    return [] if "context" in row.names.chosen else unread


def _context_name(row: Row) -> str | None:
    has_context = (benchmark := benchmark_of(row)) and benchmark.has_context
    if has_context and "context" in row.fields and "context" not in row.names.chosen:
        return "context"
    return row.name_of("context")


def _asked(messages: Sequence[Mapping[str, Any]]) -> object:
    """The user's last message. Earlier ones are examples, and a later one may be the answer."""
    asked = [said for who, said in filter(None, map(_turn, messages)) if who in ("user", "human")]
    if not asked:
        raise Fault("none of its messages has the role `user`. Give the question that role.")
    if not isinstance(asked[-1], list):
        return asked[-1]
    texts = [part.get("text") if isinstance(part, dict) else part for part in asked[-1]]
    if not all(isinstance(text, str) for text in texts):
        raise Fault("the user's message holds more than text. Leave the problem out.")
    return "\n".join(map(str, texts))


def _with_numbers(question: str, numbers: object) -> str:
    """SVAMP's training file has `number0` in the text, and the values in a column of their own."""
    if numbers is None:
        return question
    values = {
        f"number{index}": value.removesuffix(".0")
        for index, value in enumerate(re.findall(r"[-+.\deE]{1,40}", str(numbers)))
    }
    return re.sub(r"\bnumber\d+\b", lambda slot: values.get(slot[0], slot[0]), question)
