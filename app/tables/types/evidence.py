"""What a column's cells look like, and the type that follows from it.

Surveys add up, so a table read in chunks gets the types that it would get whole.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from typing import Self

import numpy as np

from app.arrays import Floats
from app.contract.documents import ColumnType
from app.errors import InvalidError
from app.tables.names import TRUTHS
from app.tables.table import Field
from app.tables.types.cells import Cells, Value
from app.tables.types.dates import Order, format_order, parse_moment
from app.tables.types.numerals import Mark, is_gap, parse_numeral

NEARLY_ALL = 0.8
_FEW, _SEVERAL, _MANY = 2, 4, 20
_GLANCE = 500
_MEASURE = re.compile(r"[+-]?[\d.,]++ ?([^\W\d]{1,8}(?:/\w{1,3})?|°[CF]?)")


@dataclass
class Survey:
    rows: Counter[ColumnType] = field(default_factory=Counter)  # of each kind, gaps aside
    examples: dict[ColumnType, set[Value]] = field(default_factory=dict)  # one more than _MANY
    marks: set[Mark] = field(default_factory=set)
    orders: Counter[Order] = field(default_factory=Counter)
    quoted: bool = False

    @classmethod
    def of(cls, cells: Cells, date_format: str | None) -> Self:
        survey = cls(quoted=cells.quoted)
        counts = cells.counts()
        step = len(counts) // _GLANCE
        if step > 1:  # A glance at a column of ids or free text saves reading it all.
            for code in range(0, len(counts), step):
                survey._count(cells.values[code], counts[code], date_format)
            if survey.rows.keys() == {"category"} and max(counts) < sum(counts) / 2:
                survey.rows["category"] = sum(counts)
                return survey
            survey = cls(quoted=cells.quoted)
        for value, count in zip(cells.values, counts, strict=True):
            survey._count(value, count, date_format)
        return survey

    @classmethod
    def of_stored(cls, kind: ColumnType, values: Floats | None) -> Self:
        """`values` is None if one is infinite, which is reported when it is read."""
        filled = np.ones(1) if values is None else values[~np.isnan(values)]
        examples = set(np.unique(filled[:_GLANCE])[: _MANY + 1].tolist())
        return cls(Counter({kind: len(filled)}), {kind: examples})

    def _count(self, value: Value, rows: int, date_format: str | None) -> None:
        if is_gap(value):
            return
        kind: ColumnType = "category"
        numeral = parse_numeral(value)
        if (date_format or not numeral) and (moment := parse_moment(value, date_format)):
            kind = "date"
            if moment.order:
                self.orders[moment.order] += rows
        elif numeral:
            kind = "number"
            if numeral.mark:
                self.marks.add(numeral.mark)
        elif str(value).lower() in TRUTHS:
            kind = "boolean"
        self.rows[kind] += rows
        if len(examples := self.examples.setdefault(kind, set())) <= _MANY:
            examples.add(value)

    def add(self, other: Self) -> None:
        self.rows += other.rows
        self.marks |= other.marks
        self.orders += other.orders
        self.quoted |= other.quoted
        for kind, examples in other.examples.items():
            self.examples[kind] = set(islice(self.examples.get(kind, set()) | examples, _MANY + 1))

    @property
    def type(self) -> ColumnType:
        """A column keeps its type in spite of stray cells, so that they are reported."""
        kinds: tuple[ColumnType, ...] = ("number", "date", "boolean")
        kind = max(kinds, key=lambda kind: self.rows[kind])
        fitting = self.rows[kind]
        strays = self.rows.total() - fitting
        if not strays or strays <= min(_FEW, fitting - 1):
            return kind
        if kind != "boolean" and fitting >= NEARLY_ALL * self.rows.total():
            return kind
        # Many values beside a word or two: the words are someone's way to write a gap.
        words = sum(len(found) for other, found in self.examples.items() if other != kind)
        return kind if len(self.examples.get(kind, ())) > _MANY and words <= _FEW else "category"

    def field(self, name: str, categorical: bool, date_format: str | None) -> Field:
        kind = self.type
        quoted = self.quoted and kind in ("number", "boolean")
        if categorical:
            return Field(name, "category", quoted=quoted)
        if kind == "category":
            self._refuse_units(name)
        if kind != "date":
            return Field(name, kind, quoted=quoted)
        given = format_order(date_format) if date_format else None
        return Field(
            name, kind, given or max(self.orders, key=self.orders.__getitem__, default=None)
        )

    def _refuse_units(self, name: str) -> None:
        """`12.5 kg` is neither safely a number nor likely to be meant as a level."""
        texts = sorted(map(str, self.examples.get("category", ())))
        units = {match and match[1] for match in map(_MEASURE.fullmatch, texts)}
        varied = len(texts) > _SEVERAL or any(re.search(r"[.,]\d", text) for text in texts)
        if varied and len(units) == 1 and None not in units:
            detail = (
                f"{name!r} holds numbers with a unit, such as {texts[0][:80]!r}. Move the unit to "
                "the header, or name the column in categorical or exclude."
            )
            raise InvalidError("unit_in_cells", detail, "categorical", name)


def proven_marks(cells: Cells) -> set[Mark]:
    """The decimal mark that a column shows, if it holds nothing but numbers up to the proof."""
    for value in cells.values:
        if numeral := parse_numeral(value):
            if numeral.mark:
                return {numeral.mark} if Survey.of(cells, None).type == "number" else set()
        elif not is_gap(value):
            break
    return set()
