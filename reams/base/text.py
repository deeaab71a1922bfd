"""Read a user's text file as it was really saved: any usual encoding, any line ending."""

import math
import re
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes

from reams.base.errors import InputError

# Given every code page, the library takes Windows-1252's `3 × 4` for another's letters.
_NARROW, _WIDE = ["utf_8", "cp1252"], ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# UTF-8's mark, accented letters, Greek, mathematical signs and Chinese.
_UTF8 = re.compile(rb"\xef\xbb\xbf|[\xc2\xc3\xce\xcf][\x80-\xbf]|[\xe2-\xe8][\x80-\xbf]{2}")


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
    # Mathematics looks like noise to the library, which would rank valid UTF-8 low or drop it.
    matches = from_bytes(
        content, cp_isolation=_WIDE if b"\0" in content else _NARROW, threshold=math.inf
    )
    best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if best is None or "\0" in str(best):
        raise InputError(f"{name} is damaged, holds NUL bytes or is not text. Save it as UTF-8.")
    if best.encoding == "cp1252" and _UTF8.search(content):
        raise InputError(f"{name} mixes UTF-8 with another encoding. Save it all as UTF-8.")
    # Ctrl-Z ends a file that Windows' `copy` joined. CR CR LF is CRLF written in text mode.
    return re.sub("\r\r\n|\r\n?", "\n", str(best).lstrip("\ufeff").removesuffix("\x1a"))
