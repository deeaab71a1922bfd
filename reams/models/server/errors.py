"""What a server's errors mean. Servers agree on few codes, so their wordings have to do."""

import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from reams.base.errors import InputError, MachineryError, ReamsError
from reams.base.progress import duration
from reams.models.spec import ModelSpec

# The fields that a request can do without, the least needed first, each with the name that takes
# its place. Some hosted models take only the token limit's newer name, which older servers ignore.
FALLBACKS: dict[str, str | None] = {
    **dict.fromkeys(("chat_template_kwargs", "reasoning_effort", "repetition_penalty")),
    **dict.fromkeys(("add_generation_prompt", "continue_final_message", "encoding_format")),
    **dict.fromkeys(("min_p", "top_k", "top_p", "seed", "stop", "temperature")),
    "max_tokens": "max_completion_tokens",
}

FILTERED = re.compile(
    r"content.?(filter|policy|management|exists risk)|moderation|flagged|usage polic"
    r"|data.?inspection|guardrail|^(refusal|safety|recitation|prohibited_content|sensitive)$",
    re.IGNORECASE,
)
ABOUT_THINKING = re.compile(r"reasoning|think", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|model's context|maximum model length|max.model.len"
    r"|(prompt|input) is too long|`inputs` (tokens|must have less)",
    re.IGNORECASE,
)
_LIMIT_TOO_HIGH = re.compile(r"max_\w*tokens\W* (is too large|must be (<|less))", re.IGNORECASE)
_UNSUPPORTED = re.compile(r"unsupported|not support", re.IGNORECASE)
_OUT_OF_TOKENS = re.compile(r"could not finish the message", re.IGNORECASE)
_RESUME = "then run again: finished work is kept."


class Hiccup(MachineryError):
    """A failure that may pass."""

    def __init__(
        self,
        spec: ModelSpec,
        what: str,
        fix: str = "See its log",
        status: int = 0,
        retry_after: float = 0,
    ) -> None:
        super().__init__(f"The server at {spec.server} {what}. {fix}, {_RESUME}")
        self.what, self.status, self.retry_after = what, status, retry_after


class Rejected(InputError):
    """The server will not take the request as it is."""

    def __init__(self, message: str, words: str) -> None:
        super().__init__(message)
        self.words = words


class TooLong(MachineryError):
    """The prompt and the longest reply do not fit in the server's context."""


class LimitTooHigh(TooLong):
    """The server allows no reply so long, whatever the prompt."""


class OutOfTokens(MachineryError):
    """OpenAI gives an error, not an empty reply, for a model that thought until the limit."""


class Filtered(MachineryError):
    """A content filter stopped the prompt or its reply."""


def explained(spec: ModelSpec, status: int, words: str, headers: Mapping[str, str]) -> ReamsError:
    server = f"The server at {spec.server}"
    said = f"HTTP {status}: {' '.join(words.split())[:300]}"
    wait = _retry_after(headers)
    if status == 429:
        fix = f"Wait {duration(wait)}" if wait else "Wait, check the quota, or lower `concurrency`"
        return Hiccup(spec, f"keeps limiting the rate ({said})", fix, status, wait)
    if status in (408, 409) or status >= 500:
        return Hiccup(spec, f"failed ({said})", status=status, retry_after=wait)
    if status != 401 and FILTERED.search(words):
        return Filtered(f"{server} filters the request ({said}).")
    if status in (401, 403):
        where = spec.key_variable or "a variable, and name that in `key_variable`"
        return InputError(f"{server} refuses access ({said}). Put its key in {where}.")
    if _TOO_LONG.search(words):
        return TooLong(f"{server} has too short a context ({said}).")
    if _LIMIT_TOO_HIGH.search(words):
        return LimitTooHigh(f"{server} has too low a limit on replies ({said}).")
    if _OUT_OF_TOKENS.search(words):
        return OutOfTokens(f"{server} ran out of tokens ({said}).")
    if status in (400, 404, 413, 422):
        message = f"{server} refuses the request for {spec.name} ({said}). {_advice(spec, words)}"
        return Rejected(message, words if status in (400, 422) else "")
    return MachineryError(f"{server} failed ({said}). Check it and your account, {_RESUME}")


def refused_field(error: Rejected, sent: Collection[str]) -> str | None:
    # A complaint about a field's value is not met by giving the field another name.
    spare = [
        field
        for field, other_name in FALLBACKS.items()
        if field in sent and (not other_name or _UNSUPPORTED.search(error.words))
    ]
    blamed = [field for field in spare if re.search(rf'"param": ?"{field}"', error.words)]
    # As in "Reasoning is mandatory for this endpoint".
    must_think = "reasoning_effort" in spare and ABOUT_THINKING.search(error.words)
    return _named(blamed or spare, error.words) or ("reasoning_effort" if must_think else None)


def _retry_after(headers: Mapping[str, str]) -> float:
    """In seconds, or 0 if the server does not say."""
    asked = headers.get("retry-after", "")
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(ValueError):
        return max(0, float(asked))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(asked).timestamp() - time.time())
    return 0


def _advice(spec: ModelSpec, words: str) -> str:
    if own := _named(spec.extra_body, words):
        return f"Change `{own}` in `extra_body`, or take it out."
    if _named(("max_tokens", "max_completion_tokens"), words):
        return "Change the token limits in `settings`, or the model's `thinking_tokens`."
    return (
        "Check the model's name, that the URL ends in /v1, and the settings `chat` and `prefill`."
    )


def _named(fields: Collection[str], words: str) -> str | None:
    return next((field for field in fields if re.search(rf"\b{re.escape(field)}\b", words)), None)
