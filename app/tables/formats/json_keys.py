"""Finds a key that an object has twice, of which orjson keeps the last value without a word."""

import re
from contextlib import suppress

import orjson

from app.tables.names import column_names

# A brace, or a string with the colon that makes it a key.
_TOKEN = re.compile(rb'([{}])|("(?:[^"\\]++|\\.)*+(?:"|\\?\Z))\s*+(:)?', re.DOTALL)


def refuse_repeated_keys(text: bytes) -> None:
    """`text` is valid JSON, but may be cut off anywhere."""
    open_objects: list[list[str]] = []  # the keys so far of each
    for token in _TOKEN.finditer(text):
        brace, string, colon = token.groups()
        if brace == b"{":
            open_objects.append([])
        elif brace and open_objects:
            keys = open_objects.pop()
            if len(set(keys)) < len(keys):
                column_names(keys)
        elif colon and open_objects:
            with suppress(orjson.JSONDecodeError):
                open_objects[-1].append(orjson.loads(string))
