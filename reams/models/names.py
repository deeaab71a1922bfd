"""Whether two names are one model's, as hubs, files and servers each spell it."""

import re

# A revision, a date, a file's ending, Ollama's default tag, or a precision of 8 bits or more.
_PACKAGING = re.compile(
    r"(@.*|-\d{4}-?\d\d-?\d\d|(-\d+-of-\d+)?\.gguf|:latest|[-_.:](b?f16|fp16|f32|fp8|q8_0))$"
)


def short_name(model: str) -> str:
    """A model's name without its owner or its parent folders."""
    return re.split(r"[/\\]", model.rstrip("/\\"))[-1]


def plain_name(model: str) -> str:
    """The letters and digits of the short name, less what only says how the model is packed."""
    name = short_name(model).lower()
    while ending := _PACKAGING.search(name, 1):
        name = name[: ending.start()]
    return re.sub("[^a-z0-9]", "", name)
