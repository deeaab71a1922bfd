"""What the kit reads of an OpenAI-compatible server's replies."""

from typing import Any

from pydantic import BaseModel, Field

# Servers differ on whether the first and the last token of a reply count.
MISCOUNTED_TOKENS = 2


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    # Where servers put the thoughts, if they take them out of the content.
    reasoning_content: str | None = None
    reasoning: str | None = None


class Choice(BaseModel):
    message: _Message | None = None
    text: str | None = None
    finish_reason: str | None = None

    @property
    def content(self) -> str:
        return self.text or (self.message and self.message.content) or ""

    @property
    def thoughts(self) -> str:
        message = self.message or _Message()
        return (message.reasoning_content or message.reasoning or "").strip()


class _Details(BaseModel):
    reasoning_tokens: int | None = None


class Usage(BaseModel):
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


class Answer(BaseModel):
    """What the kit reads of a reply."""

    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None
    model: str | None = None
    system_fingerprint: Any = None


class _Embedding(BaseModel):
    index: int = 0
    embedding: list[float]


class Embeddings(BaseModel):
    data: list[_Embedding] = []
    model: str | None = None
