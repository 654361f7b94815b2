"""What a column's cells look like, and the type that most of them have.

Evidence adds up, so a table read in chunks gets the types that it would get whole.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice, pairwise, repeat
from typing import Literal, Self

import numpy as np

from app.arrays import Floats, Ints
from app.contract.documents import ColumnType
from app.tables.names import TRUTHS, level_text
from app.tables.types.cells import Cells, Value
from app.tables.types.dates import Order, parse_moment
from app.tables.types.numerals import Mark, is_gap, parse_numeral
from app.tables.types.periods import is_period_or_year, may_be_season

MANY_VALUES = 20  # more different values than a list of codes or answers usually has
_NEARLY_ALL = 0.8  # of the filled cells: with this share of one type, the others are slips
_FEW_STRAYS = 2  # are slips even in a short column
_GLANCE = 500  # values are enough to see that a column is text
_CHOICES = re.compile(r"[1-9]\d?(?:,[1-9]\d?)*+", re.ASCII)

Shape = Literal["digits", "choices", "seasons", "periods"]


def _is_digits(text: str) -> bool:
    return text.isascii() and text.isdigit()


def _is_choices(text: str) -> bool:
    """Whether this may be the boxes that someone ticked, such as 1,3."""
    if not _CHOICES.fullmatch(text):
        return False
    return all(first < second for first, second in pairwise(map(int, text.split(","))))


_SHAPES: dict[Shape, Callable[[str], bool]] = {
    "digits": _is_digits,
    "choices": _is_choices,
    "seasons": may_be_season,
    "periods": is_period_or_year,
}


@dataclass
class Evidence:
    """Counts of a column's kinds of cell, and what the checks in `doubts` need besides."""

    rows: Counter[ColumnType] = field(default_factory=Counter)  # of each kind, gaps aside
    examples: dict[ColumnType, set[Value]] = field(default_factory=dict)  # up to MANY_VALUES + 1
    marks: set[Mark] = field(default_factory=set)  # that some cell proves
    orders: Counter[Order] = field(default_factory=Counter)  # rows that prove each
    has_ambiguous_number: bool = False
    quoted: bool = False  # the format has types, and some cells were text in it
    gap_words: set[str] = field(default_factory=set)
    shapes: set[Shape] = field(default_factory=lambda: set(_SHAPES))  # that every value has
    digit_counts: set[int] = field(default_factory=set)  # of the values, if all are digits
    zero_led_rows: int = 0

    @classmethod
    def of(cls, cells: Cells, date_format: str | None) -> Self:
        """The evidence of cells that may be text."""
        counts = cells.counts()
        if cls._is_free_text(cells, counts, date_format):
            evidence = cls(quoted=cells.quoted, shapes=set())
            evidence.examples["category"] = set(cells.values[: MANY_VALUES + 1])
            evidence.rows["category"] = sum(counts)
            return evidence
        evidence = cls(quoted=cells.quoted)
        if len(counts) > _GLANCE and not date_format and (codes := _digit_texts(cells)):
            evidence._count_codes(codes, np.array(counts))
            return evidence
        for value, count in zip(cells.values, counts, strict=True):
            evidence._count(value, count, date_format)
        return evidence

    @classmethod
    def of_stored(cls, kind: ColumnType, values: Floats | None) -> Self:
        """The same of a stored column. `values` is None if one is infinite."""
        filled = np.ones(1) if values is None else values[~np.isnan(values)]
        examples = set(np.unique(filled[:_GLANCE])[: MANY_VALUES + 1].tolist())
        evidence = cls(Counter({kind: len(filled)}), {kind: examples})
        if len(filled):
            are_whole = kind == "number" and bool((filled == np.floor(filled)).all())
            if not are_whole:
                evidence.shapes.clear()
            for extreme in (filled.min(), filled.max()):
                evidence._note_shapes(level_text(float(extreme)), 1)
        return evidence

    @classmethod
    def _is_free_text(cls, cells: Cells, counts: list[int], date_format: str | None) -> bool:
        """A glance at a column of ids or free text saves reading it all."""
        step = len(counts) // _GLANCE
        if step <= 1:
            return False
        glance = cls()
        for code in range(0, len(counts), step):
            glance._count(cells.values[code], counts[code], date_format)
        return glance.rows.keys() == {"category"} and max(counts) < sum(counts) / 2

    def _count(self, value: Value, rows: int, date_format: str | None) -> None:
        if is_gap(value):
            self.gap_words.add(str(value).lower())
            return
        kind: ColumnType = "category"
        numeral = parse_numeral(value)
        if (date_format or not numeral) and (moment := parse_moment(value, date_format)):
            kind = "date"
            if moment.order:
                self.orders[moment.order] += rows
        elif numeral:
            kind = "number"
            if mark := numeral.mark:
                self.marks.add(mark)
            elif numeral.is_ambiguous:
                self.has_ambiguous_number = True
        elif str(value).lower() in TRUTHS:
            kind = "boolean"
        self.rows[kind] += rows
        if len(examples := self.examples.setdefault(kind, set())) <= MANY_VALUES:
            examples.add(value)
        if self.shapes:
            self._note_shapes(level_text(value), rows)

    def _count_codes(self, codes: list[str], rows: Ints) -> None:
        """Texts of digits alone. Those of one length, with or without a first zero, count alike."""
        self.shapes = {shape for shape in self.shapes if all(map(_SHAPES[shape], codes))}
        self.examples["number"] = set(codes[: MANY_VALUES + 1])
        lengths = np.fromiter(map(len, codes), np.int64)
        are_zero_led = np.fromiter(map(str.startswith, codes, repeat("0")), bool)
        _, firsts, kinds = np.unique(2 * lengths + are_zero_led, True, True)
        for first, count in zip(firsts.tolist(), np.bincount(kinds, rows).tolist(), strict=True):
            self._count(codes[first], int(count), None)

    def _note_shapes(self, text: str, rows: int) -> None:
        self.shapes = {shape for shape in self.shapes if _SHAPES[shape](text)}
        if "digits" in self.shapes:
            self.digit_counts.add(len(text))
            if len(text) > 1 and text.startswith("0"):
                self.zero_led_rows += rows

    def add(self, other: Self) -> None:
        """Takes in the evidence of the same column in another chunk."""
        self.rows += other.rows
        self.marks |= other.marks
        self.orders += other.orders
        self.has_ambiguous_number |= other.has_ambiguous_number
        self.quoted |= other.quoted
        self.gap_words |= other.gap_words
        self.shapes &= other.shapes
        self.digit_counts |= other.digit_counts
        self.zero_led_rows += other.zero_led_rows
        for kind, examples in other.examples.items():
            joined = self.examples.get(kind, set()) | examples
            self.examples[kind] = set(islice(joined, MANY_VALUES + 1))

    @property
    def type(self) -> ColumnType:
        """A column keeps its type in spite of stray cells, so that they are reported."""
        kinds: tuple[ColumnType, ...] = ("number", "date", "boolean")
        kind = max(kinds, key=lambda kind: self.rows[kind])
        fitting = self.rows[kind]
        strays = self.rows.total() - fitting
        if not strays or (strays <= _FEW_STRAYS and strays < fitting):
            return kind
        if kind != "boolean" and fitting >= _NEARLY_ALL * self.rows.total():
            return kind
        # Many values beside a word or two: the words are someone's way to write a gap.
        words = sum(len(found) for other, found in self.examples.items() if other != kind)
        if len(self.examples.get(kind, ())) > MANY_VALUES and words <= _FEW_STRAYS:
            return kind
        return "category"


def _digit_texts(cells: Cells) -> list[str]:
    """The values if all are texts of digits, as postcodes are, or else none."""
    texts = [value for value in cells.values if isinstance(value, str)]
    return texts if len(texts) == len(cells.values) and _is_digits("".join(texts)) else []


def proven_marks(cells: Cells) -> set[Mark]:
    """The decimal mark that a column shows, if it holds nothing but numbers up to the proof."""
    for value in cells.values:
        if numeral := parse_numeral(value):
            if numeral.mark:
                return {numeral.mark} if Evidence.of(cells, None).type == "number" else set()
        elif not is_gap(value):
            break
    return set()
