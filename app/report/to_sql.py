"""A model as one SQL expression, the same text for SQLite, DuckDB and PostgreSQL.

A row that `/predict` would refuse is NULL. Every cell is checked before it is used, because SQLite
reads any text as the number 0, and the quoted name of an absent column as text.
"""

from app.errors import InvalidError
from app.model.model import Model
from app.model.response import TwoClasses
from app.report.formula import Lookup, Slope, lookups, slopes, truth_lookup, with_spellings

_TERMS_IN_A_GROUP = 32
_DAYS_BEFORE_1970 = 719_469  # since the last day of February in the year 0


def export(model: Model) -> bytes:
    parts = [part for part in slopes(model) if part.slope]
    categories = [lookup for lookup in lookups(model) if any(lookup.effects.values())]
    _check_names(model)
    terms = [
        _float(model.baseline),
        *map(_slope_term, parts),
        *map(_lookup_term, categories),
    ]
    total = _sum(terms)
    return (
        f"(1 / (1 + EXP(-{total})))\n".encode()
        if isinstance(model.response, TwoClasses)
        else f"{total}\n".encode()
    )


def _check_names(model: Model) -> None:
    seen: dict[bytes, str] = {}
    for name in model.design.schema.names:
        twin = seen.setdefault(name.encode().lower(), name)  # databases fold only ASCII
        if twin != name:
            detail = f"SQL cannot tell the columns {twin!r} and {name!r} apart. Rename one."
            raise InvalidError("not_exportable", detail, "format", name)


def _sum(terms: list[str]) -> str:
    """Adds in groups, since databases refuse an expression that is 1,000 operators deep."""
    size = _TERMS_IN_A_GROUP
    if len(terms) > size:
        return _sum([_sum(terms[at : at + size]) for at in range(0, len(terms), size)])
    return "(" + "\n + ".join(terms) + ")"


def _slope_term(part: Slope) -> str:
    name = part.field.name
    if part.field.type == "boolean":
        return _lookup_term(truth_lookup(part))
    is_valid, value = _date(name) if part.field.type == "date" else _number(name)
    gap = f" WHEN {_text(name)} = '' THEN 0" if part.takes_gaps else ""
    product = f"{_float(part.slope)} * ({value} - {_float(part.mean)})"
    return f"CASE{gap} WHEN {is_valid} THEN {product} END"


def _lookup_term(lookup: Lookup) -> str:
    branches = (
        f"WHEN {_string(level)} THEN {_float(effect)}"
        for level, effect in with_spellings(lookup).effects.items()
    )
    return f"CASE {_text(lookup.name)} {' '.join(branches)} END"


def _number(name: str) -> tuple[str, str]:
    """The test that a cell is a number, and its value."""
    column = _column(name)
    return f"{column} = {_double(column)}", _double(column)


def _date(name: str) -> tuple[str, str]:
    """The test that a cell is a date or a UTC time, and its days since 1970.

    Databases share no date function, but all write dates as ISO 8601, so this counts from the text.
    """
    text = f"REPLACE(REPLACE(REPLACE({_text(name)}, 'Z', ''), '+00:00', ''), '+00', '')"

    def digits(place: str) -> str:
        return _double(f"'0' || SUBSTR({text}, {place})")

    is_valid = (
        f"({text} LIKE '____-__-__' OR {text} LIKE '____-__-_____:__%')"
        f" AND LTRIM(SUBSTR({text}, 12), '0123456789:.') = ''"
    )
    # Months count from March of the year 0, which puts each leap day at the end of its year.
    months = f"(12 * {digits('1, 4')} + {digits('6, 2')} - 3)"
    days = (
        f"{_floor(f'367 * {months} + 7', 12)} - 2 * {_floor(months, 12)}"
        f" + {_floor(months, 12 * 4)} - {_floor(months, 12 * 100)} + {_floor(months, 12 * 400)}"
        f" + {digits('9, 2')} - {_DAYS_BEFORE_1970}"
    )
    seconds = f"3600 * {digits('12, 2')} + 60 * {digits('15, 2')} + {digits('18')}"
    return is_valid, f"({days} + ({seconds}) / 86400)"


def _floor(whole: str, divisor: int) -> str:
    """A whole number's quotient, rounded down. Not every SQLite has FLOOR."""
    return f"ROUND(({whole} - {(divisor - 1) / 2}) / {divisor})"


def _text(name: str) -> str:
    return f"COALESCE(TRIM(CAST({_column(name)} AS TEXT)), '')"


def _double(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def _float(value: float) -> str:
    """With an exponent, or DuckDB would compute in decimals that overflow."""
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def _column(name: str) -> str:
    return _quote(name, '"')


def _string(text: str) -> str:
    return _quote(text, "'")


def _quote(text: str, mark: str) -> str:
    if "\0" in text:
        detail = f"SQL cannot hold the NUL character in {text[:80]!r}. Export as sklearn or onnx."
        raise InvalidError("not_exportable", detail, "format")
    return mark + text.replace(mark, mark * 2) + mark
