import codecs

import pytest

from reams.base.errors import InputError
from reams.base.text import decode, read_text

TEXT = "question,answer\nZoë’s café has 3 × 4 cups,12\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_way_of_saving_reads_alike(encoding, newline):
    assert decode(TEXT.replace("\n", newline).encode(encoding), "f") == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("signs", ["√2×π≈?", "∫∑∏∂≤≥≠∞" * 5, "求x²", "5°"])
def test_mathematics_is_not_taken_for_another_encoding(signs, encoding):
    text = f"question,answer\n{signs},1\n"
    assert decode(text.encode(encoding), "f") == text


def test_windows_1252_with_a_chance_utf8_sequence():
    text = "“CAFÉ” costs £3, or 4 €"
    assert decode(text.encode("cp1252"), "f") == text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("π\n".encode() + "é".encode("cp1252"), "mixes UTF-8 with another"),
        (codecs.BOM_UTF16_LE + b"a\0b", "is damaged"),
        (b"GIF89a\0\0\0\0", "NUL bytes"),
    ],
)
def test_what_is_not_text_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        decode(content, "f")


def test_the_limit_is_on_bytes(tmp_path):
    file = tmp_path / "f"
    file.write_bytes(b"x" * 10)
    assert read_text(file, 10) == "x" * 10
    with pytest.raises(InputError, match="limit of 9 bytes"):
        read_text(file, 9)


def test_a_folder_or_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="it is a folder"):
        read_text(tmp_path, 10)
    with pytest.raises(InputError, match="absent: No such file"):
        read_text(tmp_path / "absent", 10)
