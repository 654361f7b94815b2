"""Columns that are not what most of their cells look like.

Each check here has one right reading, or is an error that names the option that settles it. Those
that need a column's typed values are beside this file: `gap_codes`, `row_labels` and `spellings`.
"""

import re
from collections.abc import Collection

from app.errors import InvalidError
from app.tables.names import level_text
from app.tables.types.evidence import MANY_VALUES, Evidence
from app.tables.types.numerals import Mark

_SEVERAL_VALUES = 4  # sizes such as 250 ml, 500 ml and 1000 ml are fine as levels
_FEW_UNITS = 3
_MEASURE = re.compile(r"[+-]?[\d.,]++ ?([^\W\d]{1,8}\.?(?:[/ ][^\W\d]\w{0,3})?|°[CF]?)")
_HAS_FRACTION = re.compile(r"[.,]\d")
# Padded with zeros so that they sort, and amounts all the same.
_CLOCK_OR_CALENDAR = re.compile(
    r"(?<![a-z])(age|year|yr|yy|month|mnth|mon|mo|mm|week|wk|day|dd|doy|hour|hr|hh|minute|min"
    r"|second|sec|time|hhmm)s?(?![a-z])"
)


def is_category_in_disguise(name: str, evidence: Evidence, other_marks: Collection[Mark]) -> bool:
    """Whether a column that reads as numbers, dates or gaps is a category nonetheless.

    `other_marks` are the decimal marks of the table's other columns.
    """
    if not evidence.rows.total():
        return len(evidence.gap_words) > 1  # one word is a gap, but NA beside None are two answers
    mixes_years_and_periods = "periods" in evidence.shapes and len(evidence.examples) > 1
    return (
        "seasons" in evidence.shapes
        or (mixes_years_and_periods and evidence.type == "date")
        or _has_leading_zeros(name, evidence)
        or _lists_choices(evidence, other_marks)
    )


def refuse_units(name: str, evidence: Evidence) -> None:
    """`12.5 kg` is neither safely a number nor likely to be meant as a level."""
    texts = sorted(map(str, evidence.examples.get("category", ())))
    matches = [_MEASURE.fullmatch(text) for text in texts]
    units = {match[1] for match in matches if match}
    if None in matches or not 0 < len(units) <= _FEW_UNITS:
        return
    # Beside other letters, whole numbers are more often codes, such as the classes 1a to 4c.
    most_levels = _SEVERAL_VALUES if len(units) == 1 else MANY_VALUES
    is_code = len(units) > 1 and not any(" " in text or len(max(units)) > 1 for text in texts)
    if not is_code and (len(texts) > most_levels or any(map(_HAS_FRACTION.search, texts))):
        detail = (
            f"{name!r} holds numbers with a unit, such as {texts[0][:80]!r}. Write them in one "
            "unit and move that to the header, or name the column in categorical or exclude."
        )
        count = evidence.rows["category"]
        raise InvalidError("unit_in_cells", detail, "categorical", name, count=count)


def _has_leading_zeros(name: str, evidence: Evidence) -> bool:
    """Postcodes, and other codes: all of one length, or so many with a zero that it is no slip."""
    if "digits" not in evidence.shapes or not evidence.zero_led_rows or evidence.rows["date"]:
        return False
    if _CLOCK_OR_CALENDAR.search(name.lower()):
        return False
    return len(evidence.digit_counts) == 1 or evidence.zero_led_rows >= evidence.rows.total() / 4


def _lists_choices(evidence: Evidence, other_marks: Collection[Mark]) -> bool:
    """A survey's `1,2` for two ticked boxes, where nothing else shows a decimal comma."""
    if "choices" not in evidence.shapes or "," in other_marks:
        return False
    answers = [level_text(v).split(",") for found in evidence.examples.values() for v in found]
    lists = [answer for answer in answers if len(answer) > 1]
    if not lists:
        return False
    if "." in other_marks or any(len(answer) > 2 for answer in lists):
        return True
    # Halves such as 1,5 and 2,5 all end alike, and the decimals of marks such as 1,7 exceed them.
    highest_alone = max((int(answer[0]) for answer in answers if len(answer) == 1), default=0)
    last_choices = {int(answer[-1]) for answer in lists}
    return len(last_choices) > 1 and max(last_choices) <= highest_alone
