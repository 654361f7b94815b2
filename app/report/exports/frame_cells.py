"""Pipeline steps that read a DataFrame's cells as Ridgeline reads a file's.

A cell that cannot be read with certainty is rewritten as a sentence that says why. The next step
fails on it, and its error quotes the sentence.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from operator import itemgetter

import numpy as np

from app.design.expression import Lookup
from app.report.exports import spellings
from app.report.exports.frame_steps import FromPandas, Step, apply, call, combine, rewrite
from app.report.exports.spellings import GAP
from app.tables.levels import fold
from app.tables.names import TRUTHS
from app.tables.table import Field
from app.tables.types.numerals import GAPS, PLAIN

# What pandas.read_csv turns into NaN, even in a column of text.
_READ_AS_NAN = {GAP, "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "NULL", "null", "None"}
_READ_AS_NAN |= {"NaN", "-NaN", "nan", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
_READ_AS_TEXT = "read the file with dtype=str and keep_default_na=False"

_DAY_AND_MONTH = r"(\d\d?)[-/.](\d\d?)[-/.]"  # in either order
_SHORT_YEAR = r"(?i)^(\D*\d\d?(?:[-/.]\d\d?[-/.]|\D+))({})(?![\d/.:-])"  # what precedes it, and it
_TO_ISO = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2"}


def numbers(fields: Sequence[Field]) -> list[Step]:
    """Columns that differ only in name, to an array of floats with NaN for a gap."""
    field = fields[0]
    steps = [_select(fields)]
    if field.type == "boolean":
        steps += _truths(field)
    elif field.type == "date":
        steps += _dates(field, width=len(fields))
    else:
        steps += _numerals(field)
    if na_numbers := spellings.na_numbers(field):
        steps += [
            ("frame", apply(FromPandas("DataFrame"))),
            ("na_values", call("replace", na_numbers, np.nan)),
            ("floats", call("to_numpy", float)),
        ]
    return steps


def levels(lookups: Sequence[Lookup]) -> tuple[list[Step], list[dict[str, float]]]:
    """Steps from categories to an array of text, and each column's values by that text.

    The steps undo what `read_csv` did to the levels.
    """
    level_of_nan = {lookup.field.name: _level_of_nan(lookup) for lookup in lookups}
    steps = [
        _select([lookup.field for lookup in lookups]),
        ("objects", call("astype", object)),
        ("nan", call("fillna", level_of_nan)),
    ]
    codes = {lookup.field.name: lost for lookup in lookups if (lost := _levels_of_numbers(lookup))}
    if codes:
        steps.append(("codes", call("replace", codes)))
    steps += [*_stripped_text(), ("accents", call("map", partial(unicodedata.normalize, "NFC")))]

    tables = [spellings.values_by_spelling(lookup) for lookup in lookups]
    if all(map(_can_fold, lookups)):
        rewritten = [
            *level_of_nan.values(),
            *(it for lost in codes.values() for it in lost.values()),
        ]
        steps += _folding(lookups, [text for text in rewritten if _READ_AS_TEXT in text])
        tables = [_values_by_fold(lookup) for lookup in lookups]
    return [*steps, ("array", call("to_numpy", object))], tables


def _can_fold(lookup: Lookup) -> bool:
    """Whether the column's levels fold, and stay apart when they do."""
    return lookup.field.folds_levels and len(set(map(fold, lookup.values))) == len(lookup.values)


def _values_by_fold(lookup: Lookup) -> dict[str, float]:
    values = {
        fold(text): value
        for level, value in lookup.values.items()
        for text in spellings.spellings(level)
    }
    if lookup.gap_value is not None:
        values[GAP] = lookup.gap_value
    return values


def _folding(lookups: Sequence[Lookup], sentences: list[str]) -> list[Step]:
    """`fold`, in stock steps. `na_values` go first, since they do not fold."""
    steps = []
    fields = [lookup.field for lookup in lookups if lookup.field.na_values]
    if gaps := {field.name: dict.fromkeys(spellings.na_texts(field), GAP) for field in fields}:
        steps.append(("na_values", call("replace", gaps)))
    steps += [
        ("width", call("map", partial(unicodedata.normalize, "NFKC"))),
        ("case", call("map", str.casefold)),
        ("spaces", rewrite(r"\s+", " ")),
        ("joined", rewrite(r"(?<!\d) | (?!\d)", "")),
        ("final_dot", rewrite(r"([^.]\.*)\.$", r"\1")),
    ]
    if sentences:  # which are to stay readable
        steps.append(("sentences", call("replace", {fold(text): text for text in sentences})))
    return steps


def _level_of_nan(lookup: Lookup) -> str:
    """The level that pandas reads as NaN, such as `NA`, or else a gap."""
    candidates = [level for level in lookup.values if level in _READ_AS_NAN]
    if lookup.gap_value is not None or not candidates:
        candidates.append(GAP)
    return _only(candidates)


def _levels_of_numbers(lookup: Lookup) -> dict[float, str]:
    """For a column that pandas reads as numbers: the level `007` from the number 7."""
    texts = [level for level in lookup.values if level not in _READ_AS_NAN]
    if not all(map(PLAIN.fullmatch, texts)):
        return {}
    by_value = defaultdict(list)
    for text in texts:
        by_value[float(text)].append(text)
    return {
        value: _only(alike)
        for value, alike in by_value.items()
        if alike not in ([str(value)], [f"{value:.0f}"])  # those survive as they are
    }


def _only(candidates: list[str]) -> str:
    if len(candidates) == 1:
        return candidates[0]
    return f"a cell that may be any of {candidates}: {_READ_AS_TEXT}"


def _numerals(field: Field) -> list[Step]:
    """`replace` with a pattern changes only text, so stored numbers keep every digit."""
    steps = [("gaps", call("replace", _gap_pattern(field), np.nan, regex=True))]
    if field.decimal == ",":
        may_be_thousands = r"^\s*([+-]?[1-9]\d{0,2}\.\d{3})\s*$"
        groups_before_comma = r"\.(?=(?:\d{3}\.)*\d{3},)"
        steps += [
            ("unclear", call("replace", may_be_thousands, r"an unclear number: \1", regex=True)),
            ("thousands", call("replace", groups_before_comma, "", regex=True)),
            ("comma", call("replace", ",", ".", regex=True)),
        ]
    return [*steps, _to_floats()]


def _truths(field: Field) -> list[Step]:
    known = [text for level in spellings.TRUTH_VALUES for text in spellings.spellings(level)]
    known += map(str, spellings.na_numbers(field))
    unknown = rf"^(?!(?:{'|'.join(map(re.escape, known))})?$)"
    as_numerals = {text: str(value) for text, value in TRUTHS.items()} | {GAP: "nan"}
    return [
        *_text_with_gaps(field),
        ("lower", call("map", str.lower)),
        ("unknown", rewrite(unknown, "neither true nor false: ")),
        ("numerals", call("replace", as_numerals)),
        _to_floats(),
    ]


def _dates(field: Field, width: int) -> list[Step]:
    spellings.refuse_false_iso_dates(field)
    if field.date_format and spellings.needs_date_format(field):
        return [*_text_with_gaps(field), *_dates_by_format(field.date_format, width)]
    return [*_text_with_gaps(field), *_dates_as_written(field.date_order)]


def _dates_as_written(order: str | None) -> list[Step]:
    """pandas guesses at a short year and at the order of day and month, so neither is left open."""
    steps = [
        ("1900s", rewrite(_SHORT_YEAR.format(r"69|[7-9]\d"), r"\g<1>19\2")),
        ("2000s", rewrite(_SHORT_YEAR.format(r"\d\d"), r"\g<1>20\2")),
    ]
    only_digits = r"\d+(\.0)?$"
    if order:
        steps.append(("order", rewrite(rf"^(?:\D+ )?{_DAY_AND_MONTH}(\d{{4}})", _TO_ISO[order])))
    else:
        only_digits = r"(?!\d{8}\b)" + only_digits  # 20210131 is clear
    no_year = r"(?!.*\d{4})."
    unclear = rf"^(?=\D*{_DAY_AND_MONTH}|{only_digits}|{no_year})"
    return [
        *steps,
        ("unclear", rewrite(unclear, "an unclear date: ")),
        ("whole", rewrite(r"^(\d{8})\.0$", r"\1")),
        *_days(format="mixed"),
    ]


def _dates_by_format(date_format: str, width: int) -> list[Step]:
    """Reads text in the model's format, and ISO 8601, which is also the text of a timestamp."""
    sample = spellings.sample_date(date_format)
    by_format: list[Step] = []
    if sample.isdigit():  # a number that has lost its leading zero could be read in two ways
        by_format.append(("whole", rewrite(r"\.0$", "")))
        by_format.append(("length", rewrite(rf"^(?!\d{{{len(sample)}}}$).*", GAP)))
    by_format += _days(format=date_format, errors="coerce")
    by_iso = [
        ("only_iso", rewrite(r"^(?!\d{4}-\d\d-\d\d).*", GAP)),
        *_days(format="ISO8601", errors="coerce"),
    ]
    # `fmin` passes over NaN. So a cell that neither reads is infinite, which is refused later.
    unread = [("inf", rewrite(r"(?s).+", "inf")), ("nan", rewrite("^$", "nan")), _to_floats()]
    return combine(np.fmin, [by_format, by_iso, unread], width)


def _days(**how_to_parse: str) -> list[Step]:
    return [
        ("parse", call("apply", FromPandas("to_datetime"), utc=True, **how_to_parse)),
        ("since_1970", call("sub", datetime(1970, 1, 1, tzinfo=UTC))),
        ("days", call("div", timedelta(days=1))),
        _to_floats(),
    ]


def _gap_pattern(field: Field) -> str:
    """Matches a whole cell that a number, true/false or date column takes for a gap."""
    words = "|".join(map(re.escape, sorted(GAPS)))
    texts = [f"(?i:{words})", *map(re.escape, spellings.na_texts(field))]
    return rf"^\s*(?:{'|'.join(texts)})?\s*$"


def _text_with_gaps(field: Field) -> list[Step]:
    return [
        ("objects", call("astype", object)),
        ("nan", call("fillna", GAP)),
        *_stripped_text(),
        ("gaps", rewrite(_gap_pattern(field), GAP)),
    ]


def _stripped_text() -> list[Step]:
    return [("text", call("map", str)), ("strip", call("map", str.strip))]


def _select(fields: Sequence[Field]) -> Step:
    return "select", apply(itemgetter([field.name for field in fields]))


def _to_floats() -> Step:
    return "array", call("to_numpy", dtype=float, na_value=np.nan)
