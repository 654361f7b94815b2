"""A table's first and last rows, where notes and totals are found without reading the rest."""

from collections.abc import Collection
from functools import cached_property
from itertools import islice

from app.tables.framing.header import JUDGED_COLUMNS, are_names, is_word, typed_columns
from app.tables.raw import RawTable
from app.tables.types.cells import Value

EDGE_ROWS = 12

Cell = Value | None


class Edges:
    """The first columns of a raw table, a few rows at a time. Rows are counted as kept."""

    def __init__(self, raw: RawTable, na_values: Collection[str] = ()) -> None:
        self.raw = raw
        self.rows = raw.rows
        self.keys = dict(islice(raw.keys.items(), JUDGED_COLUMNS))
        self.ragged = raw.ragged
        self._gaps = set(na_values)
        self._batches: dict[int, list[tuple[Cell, ...]]] = {}

    def row(self, row: int) -> tuple[Cell, ...]:
        """One row's cells. Its neighbours are fetched with it."""
        # Counted from the end in the second half, so that each end is one batch.
        offset = self.rows % EDGE_ROWS if row >= max(self.rows // 2, EDGE_ROWS) else 0
        start = row - (row - offset) % EDGE_ROWS
        if start not in self._batches:
            rows = range(start, min(start + EDGE_ROWS, self.rows))
            columns = [self.raw.peek(key, rows) for key in self.keys.values()]
            if self._gaps:
                columns = [[None if c in self._gaps else c for c in cells] for cells in columns]
            self._batches[start] = list(zip(*columns, strict=True)) or [()] * len(rows)
        return self._batches[start][row - start]

    def between(self, start: int, stop: int) -> list[tuple[Cell, ...]]:
        """Those of these rows that there are."""
        return [self.row(row) for row in range(max(start, 0), min(stop, self.rows))]

    @cached_property
    def sample(self) -> list[tuple[Cell, ...]]:
        """The rows at both ends."""
        tail = self.between(max(self.rows - EDGE_ROWS, EDGE_ROWS), self.rows)
        return self.between(0, EDGE_ROWS) + tail

    @cached_property
    def typed(self) -> list[int]:
        """The positions of the number and date columns."""
        return typed_columns(self.sample)

    @cached_property
    def words_in_data(self) -> set[tuple[int, Cell]]:
        """The words, with their columns, of the sampled rows that hold a number or a date."""
        data = (row for row in self.sample if not are_names(row))
        return {(at, cell) for row in data for at, cell in enumerate(row) if is_word(cell)}

    def text(self, row: int) -> str:
        """A row as a message may quote it."""
        return ", ".join(str(cell) for cell in self.row(row) if cell is not None)[:80]
