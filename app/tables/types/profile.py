"""What the typed values of a table show: its levels, row labels and codes for gaps."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from app.tables.limits import MAX_HELD_LEVELS, MAX_LEVELS_AT_A_GLANCE
from app.tables.table import Schema, Table
from app.tables.types.fields import Wanted
from app.tables.types.gap_codes import Extremes
from app.tables.types.row_labels import (
    Serial,
    has_level_for_each_row,
    may_name_rows,
    text_names_rows,
)
from app.tables.types.spellings import LevelCounts, commonest_spellings


@dataclass
class Profile:
    """Of one chunk, or of several added up."""

    schema: Schema
    levels: dict[str, LevelCounts]  # of the categories that are fitted
    serials: dict[str, Serial]  # of the number features that are named like ids
    extremes: Extremes

    @classmethod
    def of(cls, table: Table, wanted: Wanted, is_whole: bool) -> Self:
        """Of one chunk, which may be the whole table."""
        schema = table.schema
        levels = {
            field.name: LevelCounts.of(column, MAX_LEVELS_AT_A_GLANCE, is_whole)
            for field, column in zip(schema.categories, table.categories, strict=True)
            if wanted.is_fitted(field.name)
        }
        serials = {
            field.name: Serial.of(table.number(field.name))
            for field in schema.numbers
            if may_name_rows(field.name) and field.type == "number"
        }
        return cls(schema, levels, serials, Extremes.of(table.numbers))

    @property
    def rows(self) -> int:
        return self.extremes.rows

    def add(self, later: Self) -> None:
        """Takes in the next chunk."""
        for name, counts in later.levels.items():
            self.levels[name].add(counts, MAX_LEVELS_AT_A_GLANCE)
        for name, serial in later.serials.items():
            self.serials[name].add(serial)
        self.extremes.add(later.extremes)

    def large_categories(self, wanted: Wanted) -> list[str]:
        """The features whose levels were only counted, though they may be fitted."""
        return [
            name
            for name, counts in self.levels.items()
            if name in wanted.features and counts.rows is None
            if counts.distinct <= MAX_HELD_LEVELS
            if name in wanted.insisted or not has_level_for_each_row(counts.distinct, self.rows)
        ]

    def hold_levels(self, chunks: Iterable[Mapping[str, Counter[str]]]) -> None:
        """Takes in the rows of each level of the `large_categories`, from every chunk."""
        for by_column in chunks:
            for name, rows in by_column.items():
                counts = self.levels[name]
                if counts.rows is None:
                    counts.rows = rows
                else:
                    counts.rows.update(rows)
                counts.distinct = len(counts.rows)

    def row_labels(self, wanted: Wanted) -> list[str]:
        """The features that only tell the rows apart, in the table's order."""
        labels = {name for name, serial in self.serials.items() if serial.names_rows(name)}
        for name, counts in self.levels.items():
            if text_names_rows(name, counts, self.rows):
                labels.add(name)
        labels = {name for name in labels if name in wanted.features}
        labels.difference_update(wanted.insisted, wanted.numeric)
        return [name for name in self.schema.names if name in labels] if labels else []

    def refuse_gap_codes(self, wanted: Wanted) -> None:
        """Raises if a fitted column holds a code such as -999."""
        fields = self.schema.numbers
        suspects = {position: fields[position] for position, _ in self.extremes.codes}
        self.extremes.refuse_codes(
            {
                position: field.name
                for position, field in suspects.items()
                if field.type == "number"
                and wanted.is_fitted(field.name)
                and field.name not in wanted.numeric
            }
        )

    def respellings(self, row_labels: list[str]) -> dict[str, dict[str, str]]:
        """By column, the commonest spelling of each level that is spelt in several ways."""
        found = {
            name: commonest_spellings(name, counts.rows)
            for name, counts in self.levels.items()
            if counts.rows and self.schema.by_name[name].folds_levels and name not in row_labels
        }
        return {name: spellings for name, spellings in found.items() if spellings}
