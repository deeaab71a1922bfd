"""Read a user's text file as it was really saved: any usual encoding, any line ending."""

import codecs
import re
from pathlib import Path
from typing import BinaryIO

from reams.base.errors import InputError

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
# Accented letters, Greek, punctuation and mathematical signs. Windows-1252 text can hold a valid
# UTF-8 sequence by chance, as in `É”`, but hardly one of these.
_SURELY_UTF8 = re.compile("[\u00a0-\u00ff\u0391-\u03c9\u2000-\u22ff]")


def read_text(path: Path, limit_bytes: int) -> str:
    """The file's text, with no byte-order mark and with `\\n` ending its lines."""
    return decode(read_bytes(path, limit_bytes), str(path))


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            return read_limited(file, str(path), limit_bytes)
    except OSError as error:
        cause = "it is a folder, not a file" if path.is_dir() else error.strerror
        raise InputError(f"Cannot read {path}: {cause}. Check the path.") from error


def read_limited(file: BinaryIO, name: str, limit_bytes: int) -> bytes:
    # A pipe or a device has no size to ask for, so the limit is on what is read.
    content = file.read(limit_bytes + 1)
    if len(content) > limit_bytes:
        mib = limit_bytes / 2**20
        limit = f"{mib:g} MiB" if mib >= 1 else f"{limit_bytes:,} bytes"
        raise InputError(f"{name} is larger than the limit of {limit}. Use a smaller file.")
    return content


def decode(content: bytes, name: str) -> str:
    """As `read_text`, for bytes that came from `name`."""
    encoding = _encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{name}, line {line}: this is not valid {encoding.upper()} text. The file is damaged, "
            "mixes encodings or is not text; save it as UTF-8."
        ) from error
    if "\0" in text:
        raise InputError(f"{name} is not a text file: it holds NUL bytes. Save it as UTF-8 text.")
    # Ctrl-Z ends a file that Windows' `copy` joined. CR CR LF is CRLF written in text mode.
    return re.sub("\r\r\n|\r\n?", "\n", text.lstrip("\ufeff").removesuffix("\x1a"))


def _encoding(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows by the zero byte on one side of each Latin letter and digit.
    even, odd = content[0:4096:2].count(0), content[1:4096:2].count(0)
    if max(even, odd) > max(10 * min(even, odd), min(len(content), 4096) / 10):
        return "utf-16-be" if even > odd else "utf-16-le"
    # Damaged UTF-8 must not pass for Windows-1252, which would silently garble it.
    valid = content.decode("utf-8", "ignore")
    invalid_bytes = len(content) - len(valid.encode())
    sequences = len(valid) - len(valid.encode("ascii", "ignore"))
    is_utf8 = invalid_bytes <= sequences or _SURELY_UTF8.search(valid)
    return "utf-8" if is_utf8 else "windows-1252"
