"""Dates as people write them, as days since 1970-01-01 UTC."""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from app.errors import InvalidError
from app.tables.types.periods import MONTHS, full_year, period_start

Order = Literal["dmy", "mdy"]

DAY = timedelta(days=1)
ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?", re.ASCII)

_EPOCH = datetime(1970, 1, 1)
_ORDERS: dict[str, Order] = {"dmy": "dmy", "mdy": "mdy"}
_TWO_DIGITS = re.compile(r"\d\d")  # every date has them, and most other text does not
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:T|,? {1,2})(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?(?:[ \u202f]?(?P<half>[ap])m)?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<side>[+-])(?P<hours>[01]\d)(?::?(?P<minutes>[0-5]\d))?)?)?"
)
# `a` and `b` are the day and the month, in either order.
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _TIME, re.ASCII | re.IGNORECASE)
    for date in (
        r"(?P<year>\d{4})(?P<by>[-/.])(?P<month>\d\d?|[a-z]{3})(?P=by)(?P<day>\d\d?)",
        # 1.2.10 is a version, not a date.
        rf"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)(?P<a>\d\d?)(?P<by>[-/.])(?P<b>\d\d?)(?P=by){_YEAR}",
        rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}",
    )
]


class Moment(NamedTuple):
    """A date's value if the day comes first, and if the month does."""

    dmy: float | None
    mdy: float | None

    @property
    def order(self) -> Order | None:
        """The order that this spelling proves."""
        if self.dmy is None:
            return "mdy"
        return "dmy" if self.mdy is None else None

    @property
    def is_ambiguous(self) -> bool:
        """Whether both orders give a date, and not the same one, as for 03/02/2021."""
        return self.order is None and self.dmy != self.mdy


def parse_moment(value: str | float, date_format: str | None = None) -> Moment | None:
    """Both readings of a cell, or None if it is no date. `date_format` is tried first."""
    if date_format and (days := _by_format(str(value).removesuffix(".0"), date_format)) is not None:
        return Moment(days, days)
    if not isinstance(value, str) or not _TWO_DIGITS.search(value):
        return None
    if ISO.fullmatch(value):
        try:
            days = days_of(datetime.fromisoformat(value))
        except ValueError:
            return None
        return Moment(days, days)
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(value):
            if moment := _from_parts(match.groupdict("")):
                return moment
            break
    start = period_start(value)
    return None if start is None else Moment(days_of(start), days_of(start))


def days_of(moment: datetime) -> float:
    """A moment as days since 1970-01-01. One without a time zone is in UTC."""
    return (moment - (_EPOCH.replace(tzinfo=UTC) if moment.tzinfo else _EPOCH)) / DAY


def is_all_digits(date_format: str | None) -> bool:
    """Whether dates in this format look like numbers, as 20210131 does."""
    return date_format is not None and re.fullmatch("(%[a-zA-Z])+", date_format) is not None


def format_order(date_format: str) -> Order | None:
    """The order of day and month that the option `date_format` gives, once it is checked."""
    sample = datetime(2001, 2, 3, tzinfo=UTC)
    try:
        usable = datetime.strptime(sample.strftime(date_format), date_format).year == sample.year
    except ValueError, re.error:
        usable = False
    if not usable:
        detail = f"{date_format[:80]!r} is no date format with a year, such as %d/%m/%Y."
        raise InvalidError("invalid_option", detail, "date_format")
    fields = "".join(re.findall("%([dmyY])", date_format)).lower()
    return _ORDERS.get(fields)


def _by_format(text: str, date_format: str) -> float | None:
    try:
        moment = datetime.strptime(text, date_format)
    except ValueError:
        return None
    # strptime would take the price 199911 for a date in %Y%m%d.
    return None if text.isdigit() and moment.strftime(date_format) != text else days_of(moment)


def _from_parts(parts: dict[str, str]) -> Moment | None:
    if "a" in parts:
        dmy, mdy = (
            _assemble(parts, parts["a"], parts["b"]),
            _assemble(parts, parts["b"], parts["a"]),
        )
    else:
        dmy = mdy = _assemble(parts, parts["day"], parts["month"])
    return None if dmy is None and mdy is None else Moment(dmy, mdy)


def _assemble(parts: dict[str, str], day: str, month: str) -> float | None:
    year = full_year(parts["year"])
    hour, minute, second, hours, minutes = (
        int(parts[name] or 0) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    if parts["half"] and hour <= 12:
        hour %= 12
        if parts["half"].lower() == "p":
            hour += 12
    microsecond = int(parts["fraction"][:6].ljust(6, "0"))
    offset = timedelta(hours=hours, minutes=minutes)
    if parts["side"] == "-":
        offset = -offset
    try:
        number = MONTHS.get(month.lower()) or int(month)
        return days_of(datetime(year, number, int(day), hour, minute, second, microsecond) - offset)
    except ValueError, OverflowError:
        return None
