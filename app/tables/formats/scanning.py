"""Searches of long text, several times as fast as the methods of `bytes`."""

import numpy as np

_SHORT_BYTES = 1 << 13  # in so little, numpy would take longer to start
_PIECE_BYTES = 1 << 17  # which stays in the processor's cache


def count_byte(text: bytes, sign: bytes) -> int:
    """How often the text has this byte."""
    if len(text) <= _SHORT_BYTES:
        return text.count(sign)
    codes = np.frombuffer(text, np.uint8)[text.find(sign) : text.rfind(sign) + 1]
    pieces = (codes[at : at + _PIECE_BYTES] for at in range(0, len(codes), _PIECE_BYTES))
    return sum(int(np.count_nonzero(piece == ord(sign))) for piece in pieces)


def has_word(text: bytes, word: bytes, rare_letter: bytes) -> bool:
    """Only the stretch between the first and the last `rare_letter` of the word is searched."""
    first = text.find(rare_letter)
    if first < 0:
        return False
    start, stop = max(first - len(word), 0), text.rfind(rare_letter) + len(word)
    if stop - start <= _SHORT_BYTES:
        return text.find(word, start, stop) >= 0
    for at in range(start, stop, _PIECE_BYTES):
        end = at + _PIECE_BYTES + len(word)
        codes = np.frombuffer(text, np.uint8)[at:end]
        has_ending = (codes[:-2] == word[-3]) & (codes[1:-1] == word[-2]) & (codes[2:] == word[-1])
        if has_ending.any() and text.find(word, at, end) >= 0:
            return True
    return False
