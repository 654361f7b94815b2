"""ISO 8601 text as days since 1970-01-01 UTC, in SQL.

The databases share no date function, but all write dates in this form, so this reads the text:

    2021-02-03 10:20:30.5+02:00
    1    6  9  12             the position of each part; the time and the zone are optional
"""

from app.report.exports.sql_syntax import as_double, first_true

DIGITS = "0123456789"
_DAYS_BEFORE_1970 = 719_469  # since the last day of February in the year 0
_SECONDS_IN_A_DAY = 86_400


class IsoDate:
    """The parts of an SQL expression that gives lower-case text, each as an SQL expression."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._year = f"SUBSTR({text}, 1, 4)"
        self._month = f"SUBSTR({text}, 6, 2)"
        self._day = f"SUBSTR({text}, 9, 2)"
        self._hour = f"SUBSTR({text}, 12, 2)"
        self._minute = f"SUBSTR({text}, 15, 2)"
        self._zone = f"LTRIM(SUBSTR({text}, 17), '{DIGITS}:.')"
        self._colon_and_second = f"REPLACE(SUBSTR({text}, 17), {self._zone}, '')"
        self._second = f"SUBSTR({self._colon_and_second}, 2)"
        self._offset = f"REPLACE(SUBSTR({self._zone}, 2), ':', '')"  # hh, hhmm or hhmmss

    def is_valid(self) -> str:
        """The test that the text is such a date, and one that the calendar has."""
        return first_true({self._is_well_formed(): self._is_in_calendar()})

    def days(self) -> str:
        """The days since 1970, with the time as a fraction. Only for valid text."""
        # Months count from March of the year 0, which puts each leap day at the end of its year.
        # Twelve months of 367 days in all give each its length but February, which has 30: so
        # two days come off for each whole year, and the leap days go back on.
        months = f"(12 * {_value(self._year)} + {_value(self._month)} - 3)"
        days = (
            f"{_quotient(f'367 * {months} + 7', 12)} - 2 * {_quotient(months, 12)}"
            f" + {_quotient(months, 12 * 4)} - {_quotient(months, 12 * 100)}"
            f" + {_quotient(months, 12 * 400)} + {_value(self._day)} - {_DAYS_BEFORE_1970}"
        )
        clock = _seconds(self._hour, self._minute, self._second)
        offset = _seconds(*(f"SUBSTR({self._offset}, {start}, 2)" for start in (1, 3, 5)))
        sign = f"CASE WHEN {self._zone} LIKE '-%' THEN -1 ELSE 1 END"
        return f"({days} + ({clock} - {sign} * {offset}) / {_SECONDS_IN_A_DAY})"

    def _is_well_formed(self) -> str:
        parts = [self._year, self._month, self._day, self._hour, self._minute, self._offset]
        tests = [
            f"({self._text} LIKE '____-__-__' OR {self._text} LIKE '____-__-_____:__%')",
            f"LTRIM({' || '.join(parts)}, '{DIGITS}') = ''",
            f"SUBSTR({self._colon_and_second}, 1, 1) IN ('', ':')",
            f"TRIM({self._second}, '{DIGITS}') IN ('', '.')",
            f"({self._zone} IN ('', 'z') OR SUBSTR({self._zone}, 1, 1) IN ('+', '-')"
            f" AND LENGTH({self._offset}) IN (2, 4, 6))",
        ]
        return " AND ".join(tests)

    def _is_in_calendar(self) -> str:
        year = f"CAST({self._year} AS INTEGER)"
        is_leap = f"{year} % 4 = 0 AND ({year} % 100 > 0 OR {year} % 400 = 0)"
        last_day = (
            f"CASE WHEN {self._month} IN ('04', '06', '09', '11') THEN '30'"
            f" WHEN {self._month} <> '02' THEN '31' WHEN {is_leap} THEN '29' ELSE '28' END"
        )
        return (
            f"{self._month} BETWEEN '01' AND '12' AND {self._day} BETWEEN '01' AND {last_day}"
            f" AND {self._hour} < '24' AND {self._minute} < '60' AND {_value(self._second)} < 60"
        )


def _value(digits: str) -> str:
    """A part as a number. One that is absent is 0."""
    return as_double(f"'0' || {digits}")


def _seconds(hour: str, minute: str, second: str) -> str:
    return f"(3600 * {_value(hour)} + 60 * {_value(minute)} + {_value(second)})"


def _quotient(whole: str, divisor: int) -> str:
    """A whole number's quotient, rounded down. Not every SQLite has FLOOR."""
    return f"ROUND(({whole} - {(divisor - 1) / 2}) / {divisor})"
