"""Pipeline steps that read a DataFrame's cells as Ridgeline reads a file's.

Each step is a stock `FunctionTransformer` around a call to one of the DataFrame's own methods.
"""

import pkgutil
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from operator import itemgetter, methodcaller
from typing import Any

from sklearn.preprocessing import FunctionTransformer

from app.report.formula import GAP, Lookup
from app.tables.table import Field
from app.tables.types.numerals import GAPS, PLAIN

Step = tuple[str, Any]

_GAP_WORD = rf"(?i)^\s*(?:{'|'.join(map(re.escape, sorted(GAPS)))})?\s*$"
# What pandas.read_csv turns into NaN, even in a column of text.
_READ_AS_NAN = {GAP, "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "NULL", "null", "None"}
_READ_AS_NAN |= {"NaN", "-NaN", "nan", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
_READ_AS_TEXT = "read the file with dtype=str and keep_default_na=False"

_DAY_AND_MONTH = r"(\d\d?)[-/.](\d\d?)[-/.]"
_SHORT_YEAR = r"(?i)^(\D*\d\d?(?:[-/.]\d\d?[-/.]|\D+))({})(?![\d/.:-])"
_TO_ISO = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2"}


class _FromPandas:
    """Pickles as the pandas function of this name, which only the loading side need have."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __reduce__(self) -> tuple[Callable[[str], Any], tuple[str]]:
        return pkgutil.resolve_name, (f"pandas:{self._name}",)


def names() -> list[Step]:
    return [("names", _call("rename", columns=str.strip))]


def numbers(fields: list[Field]) -> list[Step]:
    """Number or date columns, all of one type and date order, to an array with NaN for a gap."""
    if fields[0].type == "date":
        steps = _days(fields[0].date_order)
    else:
        steps = [("gaps", _call("replace", _GAP_WORD, float("nan"), regex=True))]
    to_array = ("array", _call("to_numpy", dtype=float, na_value=float("nan")))
    return [_select([field.name for field in fields]), *steps, to_array]


def truths(columns: list[Lookup]) -> list[Step]:
    select = _select([column.name for column in columns])
    return [
        select,
        *_text(),
        _rewrite("gaps", _GAP_WORD, GAP),
        ("array", _call("to_numpy", object)),
    ]


def levels(columns: list[Lookup]) -> list[Step]:
    """Categories to an array of their levels' text, undoing what `read_csv` did to it."""
    of_nan = {
        column.name: _only([level for level in column.effects if level in _READ_AS_NAN] or [GAP])
        for column in columns
    }
    of_numbers = {column.name: lost for column in columns if (lost := _lost_spellings(column))}
    return [
        _select([column.name for column in columns]),
        *_text(of_nan, *([("codes", _call("replace", of_numbers))] if of_numbers else [])),
        ("accents", _call("map", partial(unicodedata.normalize, "NFC"))),
        ("array", _call("to_numpy", object)),
    ]


def _lost_spellings(column: Lookup) -> dict[float, str]:
    """For a column that pandas reads as numbers: the level `007` from the number 7."""
    texts = [level for level in column.effects if level not in _READ_AS_NAN]
    if not all(map(PLAIN.fullmatch, texts)):
        return {}
    by_value = defaultdict(list)
    for text in texts:
        by_value[float(text)].append(text)
    return {
        value: _only(alike)
        for value, alike in by_value.items()
        if alike not in ([str(value)], [f"{value:.0f}"])
    }


def _only(candidates: list[str]) -> str:
    """The one level, or else a text that is none, which the encoder's error will quote."""
    if len(candidates) == 1:
        return candidates[0]
    return f"a cell that may be any of {candidates}: {_READ_AS_TEXT}"


def _days(order: str | None) -> list[Step]:
    """pandas guesses at a short year and at the order of day and month, so neither is left open."""
    steps = [
        *_text(),
        _rewrite("gaps", _GAP_WORD, GAP),
        _rewrite("1900s", _SHORT_YEAR.format(r"69|[7-9]\d"), r"\g<1>19\2"),
        _rewrite("2000s", _SHORT_YEAR.format(r"\d\d"), r"\g<1>20\2"),
    ]
    if order:
        steps.append(_rewrite("order", rf"^(?:\D+ )?{_DAY_AND_MONTH}(\d{{4}})", _TO_ISO[order]))
    year_first = "" if order else r"(?!\d{8}\b)"  # 20210131
    only_digits = rf"{year_first}\d+(\.0)?$"
    unclear = rf"^(?=\D*{_DAY_AND_MONTH}|{only_digits}|(?!.*\d{{4}}).)"
    return [
        *steps,
        _rewrite("unclear", unclear, "an unclear date: "),
        _rewrite("floats", r"^(\d{8})\.0$", r"\1"),
        ("parse", _call("apply", _FromPandas("to_datetime"), format="mixed", utc=True)),
        ("since_1970", _call("sub", datetime(1970, 1, 1, tzinfo=UTC))),
        ("days", _call("div", timedelta(days=1))),
    ]


def _text(of_nan: str | dict[str, str] = GAP, *while_typed: Step) -> list[Step]:
    return [
        ("objects", _call("astype", object)),
        ("nan", _call("fillna", of_nan)),
        *while_typed,
        ("text", _call("map", str)),
        ("strip", _call("map", str.strip)),
    ]


def _select(columns: list[str]) -> Step:
    return "select", FunctionTransformer(itemgetter(columns))


def _rewrite(name: str, pattern: str, replacement: str) -> Step:
    return name, _call("map", partial(re.sub, pattern, replacement))


def _call(method: str, *arguments: Any, **keywords: Any) -> Any:
    return FunctionTransformer(methodcaller(method, *arguments, **keywords))
