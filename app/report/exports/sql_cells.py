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


def column_value(column: Column, brief: bool) -> str:
    """The value of a number, true/false or date column.

    If `brief`, text in a number column is left to the database, which may abort at it.
    """
    return _cell(column.field, column.gap_value, brief, has_value=True)


def zero_in_gap(field: Field) -> str:
    """0 where a number, true/false or date column has a gap, and elsewhere NULL."""
    return sql.as_double(_cell(field, 0.0, brief=False, has_value=False))


def _cell(field: Field, in_gap: float | None, brief: bool, has_value: bool) -> str:
    gap_value, text = sql.number(in_gap), f"LOWER({_text(field)})"
    cell, stored = sql.identifier(field.name), _stored_number(field)
    na_numbers = spellings.na_numbers(field)

    def unless_na(value: str) -> str:
        result = value if has_value else sql.NULL
        if na_numbers:
            is_na = f"{value} IN ({', '.join(map(sql.number, na_numbers))})"
            return sql.first_true({is_na: gap_value, "TRUE": result})
        return result

    # A plain test comes first. DuckDB looks for repeats in the first condition of each CASE, in a
    # time that grows with the square of the columns.
    results = {f"{cell} IS NULL": gap_value}
    if field.na_values:
        results[f"{_text(field)} IN {sql.strings(spellings.na_texts(field))}"] = gap_value
    if brief and field.type == "number" and field.decimal != ",":
        if in_gap is not None:
            results[_is_one_of(text, [GAP, *sorted(GAPS)])] = gap_value
        results[f"{cell} = {stored} AND {_is_finite(field)}"] = unless_na(stored)
        return sql.first_true(results)
    # The usual cells are spared the tests of their text.
    if field.type == "number":
        results[_is_stored_as_finite_number(field)] = unless_na(stored)
    if field.type == "boolean":
        for spelling, value in spellings.TRUTH_VALUES.items():
            if spelling in ("0", "1", "false", "true"):
                results[f"CAST({cell} AS TEXT) = '{spelling}'"] = unless_na(sql.number(value))
    if in_gap is not None:
        results[_is_one_of(text, [GAP, *sorted(GAPS)])] = gap_value
    if has_value or na_numbers:
        for is_valid, reading in _readings(field, text).items():
            results[is_valid] = unless_na(reading)
    return sql.first_true(results)


def _readings(field: Field, text: str) -> dict[str, str]:
    """Tests of a cell's lower-case text, in order, each with the value of a cell that passes."""
    if field.type == "boolean":
        return {"TRUE": sql.by_text(_without_final_zeros(text), spellings.TRUTH_VALUES)}
    if field.type == "date":
        spellings.refuse_false_iso_dates(field)
        date = IsoDate(text)
        return {date.is_valid(): date.days()}
    readings = {_is_number(text): _stored_number(field)}
    if field.decimal != ",":
        return readings
    with_point = f"REPLACE({text}, ',', '.')"
    may_be_thousands = f"{text} LIKE '%.___' AND {_is_stored_as_text(field)}"  # 1.250
    has_comma = f"{text} LIKE '%,%' AND {_is_number(with_point)}"
    return {may_be_thousands: sql.NULL, has_comma: sql.as_double(with_point)} | readings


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
    """The test that lower-case text is a finite number, since no regular expression is shared.

    It uses no IN or NULLIF. DuckDB makes copies of their operands, and then plans a wide model
    many times more slowly.
    """
    ending = f"LTRIM(LTRIM({text}, '+-'), '{DIGITS}.')"  # nothing, or such as e-07
    first_two = f"SUBSTR(REPLACE({text}, '.', ''), 1, 2)"
    tests = [
        _is_one_of(f"RTRIM({ending}, '{DIGITS}')", ["", "e", "e+", "e-"]),
        f"LTRIM({first_two}, '+-') BETWEEN '0' AND '9z'",  # a digit, after at most one sign
        f"{text} NOT LIKE '%.%.%'",
        f"RTRIM({text}, '+-') NOT LIKE '%e'",
    ]
    exponent = sql.as_double(f"SUBSTR({ending}, 2) || '.0'")
    is_in_range = f"{exponent} BETWEEN {_SMALLEST_EXPONENT} AND {_LARGEST_EXPONENT}"
    return sql.first_true({" AND ".join(tests): is_in_range})


def _is_one_of(text: str, choices: list[str]) -> str:
    """IN for lower-case text, as a search in one string. A capital X parts the choices."""
    listed = f"X{'X'.join(choices)}X"
    return f"LENGTH(REPLACE({sql.string(listed)}, 'X' || {text} || 'X', '')) < {len(listed)}"


def _is_number_column(field: Field) -> str:
    """The test that a column has a type of number. It never holds in SQLite.

    DuckDB and PostgreSQL give a literal the type of the column beside it, so '00' stays as it is
    only beside text.
    """
    cell = sql.identifier(field.name)
    return f"CAST(CASE WHEN {cell} IS NULL THEN {cell} ELSE '00' END AS TEXT) <> '00'"


def _is_finite(field: Field) -> str:
    return f"ABS({_stored_number(field)}) < 1e{_LARGEST_EXPONENT + 1}"


def _is_stored_as_finite_number(field: Field) -> str:
    """Only SQLite's LIKE ignores case, so the others drop its test while they plan.

    SQLite sorts every number before any text, once COALESCE has hidden the column's type. No text
    sorts both before + and after -. A number passes the second test at once in a column of
    numbers, unless it is below PostgreSQL's smallest `smallint`; else by its text.
    """
    cell, is_finite = sql.identifier(field.name), _is_finite(field)
    in_sqlite = (
        f"COALESCE({cell}, {cell}) < '+0' AND ({cell} >= '-32767' OR CAST({cell} AS TEXT) >= '-')"
    )
    return sql.first_true(
        {"'a' LIKE 'A'": f"{in_sqlite} AND {is_finite}", _is_number_column(field): is_finite}
    )


def _is_stored_as_text(field: Field) -> str:
    """The test that a cell which looks like a number is text.

    SQLite sorts every number before any text, once COALESCE has hidden the column's type.
    """
    cell = sql.identifier(field.name)
    return f"NOT ({_is_number_column(field)}) AND COALESCE({cell}, {cell}) > '+0'"
