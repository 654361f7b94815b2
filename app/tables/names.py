"""How column names are matched, and how levels are spelt and ordered."""

import re
from collections.abc import Collection, Iterable

from app.errors import InvalidError, suggest

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)*")


def match_column(name: str, names: Collection[str], option: str | None = None) -> str:
    """The column called `name`, or the only one that differs in case or surrounding spaces."""
    if name in names:
        return name
    folded = name.strip().casefold()
    alike = [other for other in names if other.strip().casefold() == folded]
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
    """A value as a level: 7 and 7.0 are both `7`."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def sort_levels(levels: Iterable[str]) -> list[str]:
    """Numbers by value, then text by code point."""
    return sorted(
        levels, key=lambda text: (0, float(text), text) if _NUMBER.fullmatch(text) else (1, 0, text)
    )
