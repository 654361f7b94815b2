"""Literals, names and CASE, written so that SQLite, DuckDB and PostgreSQL read them alike."""

import math
from collections.abc import Iterable, Mapping, Sequence

from app.errors import InvalidError

NULL = "NULL"
BRANCHES = 32  # a database tries a CASE's branches one by one, so more are put in groups


def number(value: float | None) -> str:
    """A double, or NULL. It has an exponent, or DuckDB would compute in decimals that overflow."""
    if value is None:
        return NULL
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def string(text: str) -> str:
    """A user's text as a literal."""
    return _quoted(text, "'")


def strings(texts: Iterable[str]) -> str:
    """A list for IN."""
    return f"({', '.join(map(string, texts))})"


def identifier(name: str) -> str:
    """A user's name for a column."""
    return _quoted(name, '"')


def as_double(expression: str) -> str:
    """A cast, which aborts the query in DuckDB and PostgreSQL at text that is no number."""
    return f"CAST({expression} AS DOUBLE PRECISION)"


def first_true(results: Mapping[str, str]) -> str:
    """The result of the first condition that holds, or NULL. No other result is computed."""
    branches = " ".join(f"WHEN {test} THEN {result}" for test, result in results.items())
    return f"CASE {branches} END"


def by_text(subject: str, values: Mapping[str, float | None], otherwise: str = NULL) -> str:
    """The value that belongs to the subject's text."""
    if not values:
        return otherwise
    branches = (f"WHEN {string(text)} THEN {number(value)}" for text, value in values.items())
    return f"CASE {subject} {' '.join(branches)} ELSE {otherwise} END"


def by_position(position: str, values: Sequence[float | None], first: int = 0) -> str:
    """The value at a position, which counts from `first`."""
    if len(values) > BRANCHES:
        size = max(math.ceil(len(values) / BRANCHES), BRANCHES)
        return first_true(
            {
                f"{position} < {first + at + size}": by_position(
                    position, values[at : at + size], first + at
                )
                for at in range(0, len(values), size)
            }
        )
    branches = (f"WHEN {at} THEN {number(value)}" for at, value in enumerate(values, first))
    # The cast makes PostgreSQL read the literals as doubles once, and not as decimals in each row.
    return f"CASE {position} {' '.join(branches)} ELSE {as_double(NULL)} END"


def rank(x: str, edges: Sequence[float], first: int = 0) -> str:
    """`first`, plus the count of rising edges that x has reached."""
    size = math.ceil(len(edges) / BRANCHES)  # of a group, whose last edge is tested here
    branches = []
    for start in range(0, len(edges), size):
        *inner, last = edges[start : start + size]
        result = rank(x, inner, first + start) if inner else first + start
        branches.append(f"WHEN {x} < {number(last)} THEN {result}")
    return f"CASE {' '.join(branches)} WHEN {x} IS NOT NULL THEN {first + len(edges)} END"


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        detail = f"SQL cannot hold the NUL character in {text[:80]!r}. Export as sklearn or onnx."
        raise InvalidError("not_exportable", detail, "format")
    return mark + text.replace(mark, mark * 2) + mark
