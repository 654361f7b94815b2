"""The quick searches of long text agree with Python's own."""

import pytest

from app.tables.formats.scanning import count_byte, has_word

PIECE = 1 << 17


@pytest.mark.parametrize("filler", [b"0", b"u", b"rue"])
def test_a_word_is_found_wherever_it_lies(filler):
    text = b"u" + filler * (2 * PIECE)
    assert not has_word(text, b"true", b"u")
    for at in (0, 1, *range(PIECE - 8, PIECE + 8), len(text)):
        assert has_word(text[:at] + b"true" + text[at:], b"true", b"u")


@pytest.mark.parametrize("text", [b"", b"[1]", b"1" * 3 * PIECE, b"[1]," * PIECE + b"["], ids=len)
def test_a_byte_is_counted(text):
    assert count_byte(text, b"[") == text.count(b"[")
