"""SQL that reads a cell of any stored type as `/predict` would, and is NULL where that refuses it.

A column's type is not known here, so each cell is judged by its text, which every type has. It is
cast only once it has passed: DuckDB and PostgreSQL abort the query at a failed cast, and SQLite
reads any text as 0, and the quoted name of an absent column as text.
"""

import re

from app.design.expression import Column, Lookup
from app.report.exports import spellings
from app.report.exports import sql_syntax as sql
from app.report.exports.spellings import GAP
from app.report.exports.sql_dates import DIGITS, IsoDate
from app.tables.table import Field
from app.tables.types.numerals import GAPS, PLAIN

# PostgreSQL aborts where a double underflows or overflows. The upper end leaves room for a slope.
_SMALLEST_EXPONENT, _LARGEST_EXPONENT = -323, 289
_STORED_NAN = ("NaN", "nan")  # as PostgreSQL and DuckDB write it; SQLite stores NULL


def column_value(column: Column) -> str:
    """The value of a number, true/false or date column."""
    field, gap_value = column.field, sql.number(column.gap_value)
    text = f"LOWER({_text(field)})"
    results = {}
    if column.gap_value is not None:
        results[f"{text} IN {sql.strings([GAP, *sorted(GAPS)])}"] = gap_value
    if field.na_values:
        results[f"{_text(field)} IN {sql.strings(spellings.na_texts(field))}"] = gap_value

    if field.type == "boolean":
        is_valid = f"{_without_final_zeros(text)} IN {sql.strings(spellings.TRUTH_VALUES)}"
        value = sql.by_text(_without_final_zeros(text), spellings.TRUTH_VALUES)
    elif field.type == "date":
        spellings.refuse_false_iso_dates(field)
        is_valid, value = IsoDate(text).is_valid(), IsoDate(text).days()
    elif field.decimal == ",":
        results[f"{text} LIKE '%.___' AND {_is_stored_as_text(field)}"] = sql.NULL  # 1.250
        with_point = f"REPLACE({text}, ',', '.')"
        is_valid = _is_number(with_point)
        value = sql.first_true(
            {f"{text} LIKE '%,%'": sql.as_double(with_point), "TRUE": _stored_number(field)}
        )
    else:
        is_valid, value = _is_number(text), _stored_number(field)

    if na_numbers := spellings.na_numbers(field):
        is_na = f"{value} IN ({', '.join(map(sql.number, na_numbers))})"
        value = sql.first_true({is_na: gap_value, "TRUE": value})
    return sql.first_true(results | {is_valid: value})


def lookup_value(lookup: Lookup) -> str:
    """The value of a category's level: as it is spelt, else as a number, else as it folds."""
    text = _text(lookup.field)
    exact: dict[str, float | None] = {**spellings.values_by_spelling(lookup)}
    exact |= dict.fromkeys(spellings.na_texts(lookup.field), lookup.gap_value)

    # Levels that are numbers may be stored as numbers: 1.5 is then 1.50 in a `numeric(5,2)`.
    by_level = spellings.values_by_level(lookup)
    numeric = {level: value for level, value in by_level.items() if PLAIN.fullmatch(level)}
    if numeric and lookup.gap_value is not None:
        numeric |= dict.fromkeys(_STORED_NAN, lookup.gap_value)

    otherwise = sql.by_text(_without_final_zeros(text), numeric, _folded_value(lookup))
    return sql.by_text(text, exact, otherwise)


def _folded_value(lookup: Lookup) -> str:
    """Matches without letter case, and without spaces unless `1 2` would then pass for `12`."""
    if not lookup.field.folds_levels:
        return sql.NULL
    with_spaces, without_spaces = {}, {}
    for spelling, value in {**lookup.values, **spellings.values_by_variant(lookup)}.items():
        # SQLite's LOWER changes only ASCII letters.
        for lower in (spelling.lower(), spelling.encode().lower().decode()):
            joined = lower.replace(" ", "")
            if re.search(r"\d\d", joined):
                with_spaces[lower] = value
            else:
                without_spaces[joined] = value
    text = f"LOWER({_text(lookup.field)})"
    return sql.by_text(f"REPLACE({text}, ' ', '')", without_spaces, sql.by_text(text, with_spaces))


def _text(field: Field) -> str:
    return f"COALESCE(TRIM(CAST({sql.identifier(field.name)} AS TEXT), ' '), '')"


def _stored_number(field: Field) -> str:
    """Cast from the cell itself, because SQLite's text of a double has only 15 digits."""
    return sql.as_double(sql.identifier(field.name))


def _without_final_zeros(text: str) -> str:
    """1.50 as 1.5, and 10.00 as 10."""
    return f"CASE WHEN {text} LIKE '%.%0' THEN RTRIM(RTRIM({text}, '0'), '.') ELSE {text} END"


def _is_number(text: str) -> str:
    """The test that lower-case text is a finite number, since no regular expression is shared."""
    # A space marks the start, so that one sign there is removed, and no second one.
    unsigned = f"SUBSTR(REPLACE(REPLACE(' ' || {text}, ' -', '_'), ' +', '_'), 2)"
    mantissa = f"RTRIM(RTRIM({unsigned}, '{DIGITS}'), 'e+-')"
    ending = f"LTRIM({unsigned}, '{DIGITS}.')"  # such as e-07
    has_exponent = f"RTRIM({ending}, '{DIGITS}') IN ('e', 'e+', 'e-') AND {_is_decimal(mantissa)}"
    exponent = sql.as_double(_unless_any_of(f"SUBSTR({ending}, 2)", "", "+", "-"))
    is_in_range = f"{exponent} BETWEEN {_SMALLEST_EXPONENT} AND {_LARGEST_EXPONENT}"
    return sql.first_true({_is_decimal(unsigned): "TRUE", has_exponent: is_in_range})


def _is_decimal(text: str) -> str:
    """The test that text is digits, with at most one point."""
    return f"TRIM({_unless_any_of(text, '', '.')}, '{DIGITS}') IN ('', '.')"


def _unless_any_of(text: str, *excluded: str) -> str:
    for each in excluded:
        text = f"NULLIF({text}, {sql.string(each)})"
    return text


def _is_stored_as_text(field: Field) -> str:
    """The test that a cell which looks like a number is text.

    DuckDB and PostgreSQL give a literal the type of the column beside it, so that '01' stays so
    only beside text. SQLite does not, but it sorts every number before any text.
    """
    cell = sql.identifier(field.name)
    keeps_literal = f"CAST(COALESCE(NULLIF({cell}, {cell}), '01') AS TEXT) = '01'"
    return f"{keeps_literal} AND COALESCE({cell}, {cell}) > '+0'"
