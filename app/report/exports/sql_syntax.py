"""Literals, names and CASE, written so that SQLite, DuckDB and PostgreSQL read them alike."""

from collections.abc import Iterable, Mapping

from app.errors import InvalidError

NULL = "NULL"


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


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        detail = f"SQL cannot hold the NUL character in {text[:80]!r}. Export as sklearn or onnx."
        raise InvalidError("not_exportable", detail, "format")
    return mark + text.replace(mark, mark * 2) + mark
