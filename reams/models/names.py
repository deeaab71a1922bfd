"""Whether two names are one model's, as hubs, files and servers each spell it."""

import re

# An ending that says that the weights have 8 bits or more. Together's "Turbo" models are FP8.
_PRECISION = (
    r"[-_.:](b?f16|fp16|f32|fp32|fp8([-_]dynamic)?|q8_0|int8|8bit|(quantized[._-])?w8a(8|16))"
    r"|(?<=instruct)-turbo"
)
# That, a revision, a date, a file's ending or Ollama's default tag.
_PACKAGING = re.compile(rf"(@.*|-\d{{4}}-?\d\d-?\d\d|(-\d+-of-\d+)?\.gguf|:latest|{_PRECISION})$")


def short_name(model: str) -> str:
    """A model's name without its owner or its parent folders."""
    return re.split(r"[/\\]", model.rstrip("/\\"))[-1]


def plain_name(model: str) -> str:
    """The letters and digits of the short name, less what only says how the model is packed."""
    name = short_name(model).lower()
    while ending := _PACKAGING.search(name, 1):
        name = name[: ending.start()]
    return re.sub("[^a-z0-9]", "", name)


def says_8_bits_or_more(model: str) -> bool:
    return bool(re.search(rf"({_PRECISION})\b", short_name(model).lower()))
