"""Which model plays a role, and how it is run: a `[models.ROLE]` table of a profile."""

import ipaddress
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from reams.base.config_table import ConfigTable

Precision = Literal["float32", "bfloat16", "float16", "int8"]

_LOCAL_ONLY = ("adapter", "precision", "device", "engine", "batch", "memory_gb")
_SERVER_ONLY = (
    *("key_variable", "prefill", "concurrency", "retries", "timeout"),
    *("extra_body", "served_precision"),
)
# The records say what was asked, so `extra_body` may not change it.
_THE_KITS_FIELDS = (
    *("model", "messages", "prompt", "input", "n", "stream", "stop", "seed", "temperature"),
    *("max_tokens", "max_completion_tokens"),
)


class ModelSpec(ConfigTable):
    name: str = Field(min_length=1, description="a hub name, a folder, or the server's model")
    revision: str | None = Field(None, min_length=1, description="a commit, tag or branch")
    chat: bool | None = Field(None, description="use the chat template; by default, if it has one")
    thinking: bool | Literal["default"] = Field(
        False, description="think before each reply; `default` leaves it to the chat template"
    )
    thinking_tokens: int = Field(8192, ge=0, description="more for each reply, if it thinks")

    context: int | None = Field(None, gt=1, description="in tokens; by default, the model's own")

    adapter: Path | None = Field(None, description="the folder of a PEFT adapter")
    precision: Precision = "float32"
    device: Literal["cpu", "cuda"] = "cpu"
    engine: Literal["auto", "generate"] = Field("auto", description="auto prefers the fast loop")
    batch: int = Field(64, gt=0, description="most replies written at once")
    memory_gb: float = Field(4.0, gt=0, description="for a batch's keys and values, on the CPU")

    server: str | None = Field(None, description="the base URL of an OpenAI-compatible server")
    key_variable: str | None = Field(
        None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", description="the variable that holds its key"
    )
    served_precision: Literal[Precision, "float8", "int4"] | None = Field(
        None, description="of the server's weights, where its name for them does not say"
    )
    prefill: bool = Field(False, description="the server can continue a reply, as vLLM can")
    concurrency: int = Field(16, gt=0, le=1000, description="most requests in flight")
    retries: int = Field(10, ge=0, description="after a rate limit, a time-out or a server error")
    timeout: float = Field(600, gt=0, description="seconds to wait for one reply")
    extra_body: dict[str, JsonValue] = Field({}, description="further fields of each request")

    def __hash__(self) -> int:
        """The default would hash `extra_body`, which is a dict."""
        return hash((self.name, self.revision, self.server))

    @property
    def is_8_bit_on_a_cpu(self) -> bool:
        """It asks for the fast loop in 8 bits, by which a CPU runs models of the paper's size."""
        return (self.precision, self.device, self.engine) == ("int8", "cpu", "auto")

    @property
    def enable_thinking(self) -> bool | None:
        """The switch that chat templates take, or None where it is left alone."""
        return None if self.thinking == "default" else self.thinking

    @field_validator("server")
    @classmethod
    def _is_a_base_url(cls, server: str | None) -> str | None:
        if server is None:
            return None
        url = urlsplit(server)
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
            raise ValueError("give a base URL, such as http://127.0.0.1:8000/v1")
        # The URL goes into the manifest and the report, which people share.
        if url.username or url.password or url.query:
            raise ValueError("keep credentials out of the URL: name the key in key_variable")
        return server.rstrip("/")

    @field_validator("extra_body")
    @classmethod
    def _leaves_the_kits_fields(cls, fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := [name for name in fields if name in _THE_KITS_FIELDS]:
            raise ValueError(f"the kit sets `{taken[0]}` itself")
        return fields

    @model_validator(mode="after")
    def _has_no_idle_setting(self) -> Self:
        """A setting that did nothing would make the manifest lie about what ran."""
        for key in _LOCAL_ONLY if self.server else _SERVER_ONLY:
            if getattr(self, key) != type(self).model_fields[key].default:
                needs = "is for a local model, not a server" if self.server else "needs `server`"
                raise ValueError(f"`{key}` {needs}")
        if self.thinking is True and (self.chat is False or self.prefill):
            raise ValueError("`thinking` needs the chat template, and cannot go with `prefill`")
        return self


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    # Servers print 0.0.0.0 as their address, and on Linux it reaches them.
    return address.is_loopback or address.is_unspecified
