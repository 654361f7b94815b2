"""How column names are matched, and how levels are spelt and ordered."""

import re
from collections.abc import Collection, Iterable
from unicodedata import normalize

from app.errors import InvalidError, suggest
from app.tables.limits import check_columns
from app.tables.types.numerals import PLAIN

TRUTHS = {"false": 0.0, "true": 1.0}
_WHOLE = re.compile(r"-?(0|[1-9][0-9]*+)\.0")
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)*")


def tidy(text: str) -> str:
    """Text without its padding, and with each accent spelt in one way."""
    return normalize("NFC", text.strip().strip("\0"))


def column_names(header: Collection[str]) -> tuple[str, ...]:
    """The names that a header gives its columns, no two alike."""
    check_columns(len(header))
    given = [tidy(cell) for cell in header]
    taken: set[str] = set()
    for name in filter(None, given):
        if name in taken:
            detail = f"Two columns are called {name[:200]!r}. Rename or remove one."
            raise InvalidError("duplicate_column", detail, column=name)
        taken.add(name)
    return tuple(name or _unnamed(at, taken) for at, name in enumerate(given))


def _unnamed(at: int, taken: Collection[str]) -> str:
    name = f"Unnamed: {at}"
    while name in taken:  # a table that went through pandas twice
        name += ".1"
    return name


def match_column(name: str, names: Collection[str], option: str | None = None) -> str:
    """The column called `name`, or the only one that differs in case or surrounding spaces."""
    if name in names:
        return name
    folded = tidy(name).casefold()
    alike = [other for other in names if tidy(other).casefold() == folded]
    if len(alike) == 1:
        return alike[0]
    if alike:
        detail = f"{name!r} could be any of the columns {alike}. Spell it as the table does."
        raise InvalidError("ambiguous_column", detail, option, name)
    detail = f"The table has no column {name!r}.{suggest(name, names)}"
    raise InvalidError("missing_column", detail, option, name)


def is_unnamed(name: str) -> bool:
    """Whether this is pandas' name for an empty header, which the readers use too."""
    return _UNNAMED.fullmatch(name) is not None


def level_text(value: str | bool | float) -> str:
    """A value as a level: 7 and 7.0 are both `7`, and True and TRUE are both `true`."""
    if isinstance(value, str):
        if value.endswith(".0") and _WHOLE.fullmatch(value):
            return value[:-2]
        return lower if (lower := value.lower()) in TRUTHS else value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def sort_levels(levels: Iterable[str]) -> list[str]:
    """Numbers by value, then text by code point."""
    return sorted(
        levels, key=lambda text: (0, float(text), text) if PLAIN.fullmatch(text) else (1, 0, text)
    )
