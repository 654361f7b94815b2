"""The ways in which a level, a truth value, a gap or a date may be written in an export's input.

`/predict` tidies each cell with code. An export holds no code of ours, so it lists the spellings.
"""

from datetime import UTC, datetime
from unicodedata import normalize

from app.design.expression import Lookup
from app.errors import InvalidError
from app.tables.levels import fold_all
from app.tables.names import TRUTHS, level_text, tidy
from app.tables.table import Field
from app.tables.types.dates import ISO, parse_moment
from app.tables.types.numerals import PLAIN

GAP = ""  # as text; no level is empty
TRUTH_VALUES = TRUTHS | {"0": 0.0, "1": 1.0}
_TO_FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("!"), ord("~") + 1)}

# No two of its parts are equal, and each could be another, so any mix-up of them shows.
_SAMPLE_DATE = datetime(2001, 2, 3, 4, 5, 6, tzinfo=UTC)


def spellings(level: str) -> list[str]:
    """The level, and what else stands for it: `7.0` in a column of floats, `True` in pandas."""
    candidates = dict.fromkeys([level, f"{level}.0", level.title(), level.upper()])
    return [text for text in candidates if text == level or level_text(text) == level]


def values_by_level(lookup: Lookup) -> dict[str, float]:
    """A lookup's value for each level. If it takes gaps, GAP and `na_values` are levels too."""
    values = dict(lookup.values)
    if lookup.gap_value is not None:
        values |= dict.fromkeys([GAP, *_na_levels(lookup.field)], lookup.gap_value)
    return values


def values_by_spelling(lookup: Lookup) -> dict[str, float]:
    """A lookup's value for each text that is one of its levels without folding."""
    by_level = values_by_level(lookup)
    return {text: value for level, value in by_level.items() for text in spellings(level)}


def values_by_variant(lookup: Lookup) -> dict[str, float]:
    """For a column whose levels fold: the value for each of their usual other spellings.

    There is no end to the texts that fold alike, so an export that cannot fold takes only these.
    """
    if not lookup.field.folds_levels:
        return {}
    values = {text: value for level, value in lookup.values.items() for text in _variants(level)}
    taken = {*values_by_spelling(lookup), *na_texts(lookup.field)}
    return {text: value for text, value in values.items() if text not in taken}


def _variants(level: str) -> list[str]:
    stem = normalize("NFKC", level).removesuffix(".")
    forms = [level, stem, f"{stem}.", stem.replace(" ", ""), stem.translate(_TO_FULL_WIDTH)]
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    candidates = dict.fromkeys(in_case(form) for form in forms for in_case in cases)
    folds = fold_all(candidates)  # of which the first is the level's own
    return [text for text, folded in zip(candidates, folds, strict=True) if folded == folds[0]]


def na_texts(field: Field) -> list[str]:
    """The texts that the field's `na_values` make gaps of."""
    return [text for level in _na_levels(field) for text in spellings(level)]


def na_numbers(field: Field) -> list[float]:
    """The values that the field's `na_values` make gaps of: -999, or the day of 1900-01-01."""
    if field.type != "date":
        return [float(text) for text in _na_levels(field) if PLAIN.fullmatch(text)]
    days = (_days(text, field.date_order, field.date_format) for text in _na_levels(field))
    return [day for day in days if day is not None]


def sample_date(date_format: str) -> str:
    """A date as this format spells it."""
    return _SAMPLE_DATE.strftime(date_format)


def needs_date_format(field: Field) -> bool:
    """Whether the field's dates would be misread, or not read, without its `date_format`."""
    if field.type != "date" or not field.date_format:
        return False
    text = sample_date(field.date_format)
    return _days(text, field.date_order) != _days(text, field.date_order, field.date_format)


def refuse_false_iso_dates(field: Field) -> None:
    """Stops an export that would have to tell `%Y-%d-%m` text from a stored date's own text."""
    if needs_date_format(field) and ISO.match(sample_date(field.date_format or "")):
        detail = (
            f"Dates of {field.name!r}, spelt {field.date_format}, would pass for ISO 8601 in this "
            "format. Export as onnx, or train on dates that are spelt in another way."
        )
        raise InvalidError("not_exportable", detail, "format", field.name)


def _na_levels(field: Field) -> list[str]:
    return [level_text(tidy(text)) for text in field.na_values]


def _days(text: str, order: str | None, date_format: str | None = None) -> float | None:
    moment = parse_moment(text, date_format)
    if moment is None:
        return None
    if order is None and moment.dmy != moment.mdy:
        return None
    return moment.mdy if order == "mdy" else moment.dmy
