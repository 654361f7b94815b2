"""Months, quarters, half-years and weeks, each read as its first day."""

import re
from datetime import datetime

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_CENTURY_PIVOT = 69  # as POSIX and strptime have it

# With so few digits to go by, 4711-01 is a part's number and no month.
_YEAR = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
_ANY_YEAR = r"(?P<year>(?:1[6-9]|2[01])?\d\d)"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_SPELLINGS = [
    re.compile(spelling, re.ASCII | re.IGNORECASE)
    for spelling in (
        rf"{_YEAR}(?:[-/]|[- ]?M)(?P<month>\d\d?)",  # 2015-01, 2015M01
        rf"(?P<month>\d\d?)[-/]{_YEAR}",  # 01/2015
        rf"{_NAME},?[-/ ]?{_YEAR}",  # Jan 2015
        rf"{_NAME}(?:[-/]| ?')(?P<year>\d\d)",  # Jan-15; but Jan 15 is a day
        rf"{_YEAR}[-/ ]?{_NAME}",  # 2015 Jan
        rf"{_YEAR}[-/ :.]?Q(?P<quarter>[1-4])",  # 2015Q1
        rf"Q(?P<quarter>[1-4]),?[-/ ]?{_YEAR}",  # Q1 2015
        r"Q(?P<quarter>[1-4])(?:[-/ ]| ?')(?P<year>\d\d)",  # Q1-15
        rf"(?P<quarter>[1-4])Q[-/ ]?{_ANY_YEAR}",  # 1Q15
        rf"{_YEAR}[-/ ]?H(?P<half>[12])",  # 2015H1
        rf"H(?P<half>[12])[-/ ]{_YEAR}",  # H1 2015
        rf"{_YEAR}[- ]?W(?P<week>\d\d?)",  # 2015-W05
    )
]
_TERM = re.compile(r"\d{4}[-/][1-4]", re.ASCII)
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)", re.ASCII)


def full_year(digits: str) -> int:
    """The year that two or four digits stand for."""
    year = int(digits)
    if len(digits) > 2:
        return year
    return year + (2000 if year < _CENTURY_PIVOT else 1900)


def period_start(text: str) -> datetime | None:
    """The first day of the period that this text names, if it names one."""
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(text):
            try:
                return _start(match.groupdict())
            except ValueError:
                return None
    return None


def may_be_season(text: str) -> bool:
    """Whether this may be a school year such as 2010-11, or a term such as 2010-2."""
    if _TERM.fullmatch(text):
        return True
    match = _SEASON.fullmatch(text)
    return match is not None and (int(match[1]) + 1) % 100 == int(match[2])


def is_period_or_year(text: str) -> bool:
    """Whether this is a period such as 2015Q1, or four digits."""
    return (len(text) == 4 and text.isdigit()) or period_start(text) is not None


def _start(parts: dict[str, str]) -> datetime:
    year = full_year(parts["year"])
    if "week" in parts:
        return datetime.fromisocalendar(year, int(parts["week"]), 1)
    if "quarter" in parts:
        return datetime(year, 3 * int(parts["quarter"]) - 2, 1)
    if "half" in parts:
        return datetime(year, 6 * int(parts["half"]) - 5, 1)
    return datetime(year, MONTHS.get(parts["month"].lower()) or int(parts["month"]), 1)
