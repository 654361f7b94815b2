"""From what a table's columns look like to the fields of its schema."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from app.contract.documents import ColumnType
from app.contract.options import ReadOptions
from app.tables.table import Field, Schema
from app.tables.types import doubts
from app.tables.types.dates import format_order
from app.tables.types.evidence import Evidence
from app.tables.types.numerals import PLAIN, Mark


@dataclass(frozen=True)
class Wanted:
    """The columns to be read, and what the user said of them."""

    names: Sequence[str]
    features: Collection[str]  # only these may be categories in disguise, or row labels
    target: str | None = None
    categorical: Collection[str] = ()
    numeric: Collection[str] = ()
    exact_levels: Collection[str] = ()
    insisted: Collection[str] = ()  # features that are never taken for row labels

    def is_fitted(self, name: str) -> bool:
        """Whether the column's values go into the model, unlike weights, groups and times."""
        return name in self.features or name == self.target

    def na_values(self, name: str, options: ReadOptions) -> tuple[str, ...]:
        """The column's own spellings of a gap. In a `numeric` one, -999 is a number."""
        if not options.na_values:
            return ()
        if name in self.numeric:
            return tuple(text for text in options.na_values if not PLAIN.fullmatch(text.strip()))
        return tuple(options.na_values)


class Observed(NamedTuple):
    """What the wanted columns of a table, or of one part of it, look like."""

    columns: list[Evidence | ColumnType]  # a type, if the format stores the column as that
    marks: set[Mark]  # that stored numbers show, or columns that are not wanted
    declared_categories: Collection[str]


def settle(observed: Observed, wanted: Wanted, options: ReadOptions) -> Schema:
    """Each column's type, and how its text is read."""
    pairs = list(zip(wanted.names, observed.columns, strict=True))
    spelt = {name: seen for name, seen in pairs if isinstance(seen, Evidence)}
    shown = {name: seen.marks for name, seen in spelt.items() if seen.type == "number"}
    showing = Counter(mark for marks in (*shown.values(), observed.marks) for mark in marks)

    def other_marks(name: str) -> set[Mark]:
        if options.decimal:
            return {options.decimal}
        return set(showing - Counter(shown.get(name, ())))

    kinds = {name: _type(name, seen, observed, wanted, other_marks) for name, seen in pairs}
    marks = observed.marks.union(*(shown[name] for name in shown if kinds[name] == "number"))
    table_mark = options.decimal or _only(marks)
    fields = []
    for name, seen in pairs:
        field = Field(name, kinds[name])
        if options.na_values:
            field = field._replace(na_values=wanted.na_values(name, options))
        if field.type == "category":
            folds = wanted.is_fitted(name) and name not in wanted.exact_levels
            field = field._replace(folds_levels=folds)
        elif field.type == "number" and (marks or table_mark):
            field = field._replace(decimal=table_mark or _only(shown.get(name, ())))
        if isinstance(seen, Evidence):
            field = _with_spelling(field, seen, options)
        fields.append(field)
    return Schema(tuple(fields))


def _only(marks: Collection[Mark]) -> Mark | None:
    return next(iter(marks)) if len(marks) == 1 else None


def _type(
    name: str,
    seen: Evidence | ColumnType,
    observed: Observed,
    wanted: Wanted,
    other_marks: Callable[[str], set[Mark]],
) -> ColumnType:
    if name in wanted.numeric:
        return "number"
    if name in wanted.categorical:
        return "category"
    is_feature = name in wanted.features
    if not isinstance(seen, Evidence):
        return "category" if is_feature and name in observed.declared_categories else seen
    if is_feature and seen.type != "boolean":
        is_declared = name in observed.declared_categories
        if is_declared or doubts.is_category_in_disguise(name, seen, other_marks(name)):
            return "category"
    if seen.type == "category":
        doubts.refuse_units(name, seen)
    return seen.type


def _with_spelling(field: Field, evidence: Evidence, options: ReadOptions) -> Field:
    if field.type != "date":
        return field._replace(quoted=evidence.quoted and evidence.type in ("number", "boolean"))
    order = format_order(options.date_format) if options.date_format else None
    if order is None and evidence.orders:
        order = evidence.orders.most_common(1)[0][0]
    return field._replace(date_order=order, date_format=options.date_format)
