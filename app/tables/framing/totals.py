"""Rows that sum up others, and would swamp any fit.

A row at either end of a file is a *suspect* if it is labelled as a total or stands out as one does.
Only then are the columns summed, in *stretches* of rows, which add up across a file's parts.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.tables.framing.edges import EDGE_ROWS, Cell, Edges
from app.tables.layout import Key
from app.tables.raw import RawTable
from app.tables.types.convert import numbers_among
from app.tables.types.numerals import parse_numeral

_LABEL = re.compile(
    r"\b((sub|grand)?total(s|e|es)?|sum|summe|(ins)?gesamt\w*|totaal|summa|razem|итого|всего"
    r"|overall|mean|average|avg|mittelwert|durchschnitt)\b|^all$|[合总總小][计計]",
    re.IGNORECASE,
)
_LABELLED_TOLERANCE = 5e-3  # the total of rounded numbers is not their rounded total
_UNLABELLED_TOLERANCE = 1e-4
_STANDS_OUT = 1.5  # times the largest of its neighbours
# How many rows a total must sum, so that it is no accident.
_FEWEST_IF_LABELLED, _FEWEST_IF_BLANK, _FEWEST_OTHERWISE = 2, 3, 5
_NEARLY_ALL = 0.8  # of the rows so labelled must be totals, or the label is just a level


class Suspect(NamedTuple):
    row: int  # as kept
    columns: tuple[str, ...]  # in which it holds numbers
    label_column: str | None  # in which it is called a total
    lacks_label: bool  # it is blank in a column in which its neighbours are filled


class Stretches(NamedTuple):
    """A part's rows in runs, of which each row that may be a total is one by itself."""

    first_rows: list[int]  # as kept
    sums: Floats  # stretches × columns
    counts: Floats  # the same, of the cells that hold a number
    is_labelled: Bools
    suspects: dict[int, Suspect]  # by stretch, those without a label


def suspect(edges: Edges, row: int) -> Suspect | None:
    """The first or last row, if it may be a total."""
    cells, names = edges.row(row), list(edges.keys)
    numbers = {at: number for at, cell in enumerate(cells) if (number := _magnitude(cell))}
    if not numbers:
        return None
    columns = tuple(names[at] for at in numbers)
    for name, cell in zip(names, cells, strict=True):
        if isinstance(cell, str) and _LABEL.search(cell):
            return Suspect(row, columns, name, False)
    neighbours = (
        edges.between(1, EDGE_ROWS) if row == 0 else edges.between(row + 1 - EDGE_ROWS, row)
    )
    lacks_label = any(
        cell is None and all(other[at] is not None for other in neighbours)
        for at, cell in enumerate(cells)
    )
    standing_out = sum(
        all(number > _STANDS_OUT * _magnitude(other[at]) for other in neighbours)
        for at, number in numbers.items()
    )
    if lacks_label:
        is_suspect = standing_out > 0 or cells[0] is None
    else:
        is_suspect = standing_out >= max(2, len(numbers) / 3)
    return Suspect(row, columns, None, lacks_label) if is_suspect else None


def sum_stretches(
    raw: RawTable, own: Sequence[Suspect], columns: Sequence[str], label_columns: Sequence[str]
) -> Stretches:
    """Sums `columns` between the part's `own` suspects and all rows labelled as totals."""
    labelled = np.zeros(raw.rows, bool)
    for name in filter(raw.keys.__contains__, label_columns):
        cells = raw.cells(name, raw.keys[name])
        matches = [isinstance(value, str) and bool(_LABEL.search(value)) for value in cells.values]
        labelled |= np.array([*matches, False])[cells.codes]
    alone = {*np.flatnonzero(labelled).tolist(), *(each.row for each in own)}
    first_rows = sorted({0, *alone, *(row + 1 for row in alone)} - {raw.rows})
    sums, counts = np.zeros((2, len(first_rows), len(columns)))
    for at, name in enumerate(columns):
        if name in raw.keys and first_rows:
            values = _numbers(raw, name, raw.keys[name])
            with np.errstate(over="ignore", invalid="ignore"):
                sums[:, at] = np.add.reduceat(np.nan_to_num(values), first_rows)
            counts[:, at] = np.add.reduceat(~np.isnan(values), first_rows, dtype=float)
    unlabelled = {first_rows.index(each.row): each for each in own if not each.label_column}
    return Stretches(first_rows, sums, counts, labelled[first_rows], unlabelled)


def find_totals(parts: Sequence[Stretches]) -> list[list[int]]:
    """For each of these consecutive parts, its rows that sum up other rows of them."""
    sums = np.concatenate([part.sums for part in parts])
    counts = np.concatenate([part.counts for part in parts])
    is_labelled = np.concatenate([part.is_labelled for part in parts])
    starts = np.cumsum([0, *(len(part.first_rows) for part in parts)]).tolist()
    with np.errstate(all="ignore"):
        is_total = is_labelled & _labels_are_true(sums, counts, is_labelled)
        for part, start in zip(parts, starts, strict=False):
            for stretch, each in part.suspects.items():
                others = ~is_total
                others[start + stretch] = False
                is_total[start + stretch] |= _is_unlabelled_total(
                    each, sums[start + stretch], sums[others].sum(0), counts[others].sum(0)
                )
    return [
        [row for at, row in enumerate(part.first_rows) if is_total[start + at]]
        for part, start in zip(parts, starts, strict=False)
    ]


def _labels_are_true(sums: Floats, counts: Floats, is_labelled: Bools) -> bool:
    """Whether the labelled rows sum up the rows above them, those below them, or all."""
    totals = sums[is_labelled]
    if not len(totals):
        return False
    # Block k lies between the labelled rows k - 1 and k.
    block = np.cumsum(is_labelled)[~is_labelled]
    block_sums, block_counts = np.zeros((2, len(totals) + 1, sums.shape[1]))
    np.add.at(block_sums, block, sums[~is_labelled])
    np.add.at(block_counts, block, counts[~is_labelled])
    is_true = (
        _sums_up(totals, block_sums[:-1], block_counts[:-1])
        | _sums_up(totals, block_sums[1:], block_counts[1:])
        | _sums_up(totals, block_sums.sum(0), block_counts.sum(0))
    )
    return bool(is_true.mean() >= _NEARLY_ALL)


def _sums_up(totals: Floats, sums: Floats, counts: Floats) -> Bools:
    """Whether each row holds a column's sum, or the means of most columns."""
    comparable = (totals != 0) & (counts >= _FEWEST_IF_LABELLED)
    are_sums = comparable & np.isclose(totals, sums, _LABELLED_TOLERANCE, 0)
    are_means = comparable & np.isclose(totals, sums / counts, _LABELLED_TOLERANCE, 0)
    matches: Bools = are_sums.any(axis=1) | (2 * are_means.sum(axis=1) > comparable.sum(axis=1))
    return matches


def _is_unlabelled_total(suspect: Suspect, values: Floats, sums: Floats, counts: Floats) -> bool:
    fewest_rows = _FEWEST_IF_BLANK if suspect.lacks_label else _FEWEST_OTHERWISE
    comparable = (values != 0) & (counts >= fewest_rows)
    agreeing = np.count_nonzero(comparable & np.isclose(values, sums, _UNLABELLED_TOLERANCE, 0))
    # Beside its sums, a total may hold rates and means.
    fewest_columns = 1 if suspect.lacks_label else 2
    return bool(agreeing >= max(fewest_columns, np.count_nonzero(comparable) / 2))


def _magnitude(cell: Cell) -> float:
    """The size of a cell's number, or 0 if it has none."""
    if not isinstance(cell, str):
        return abs(cell or 0.0)
    numeral = parse_numeral(cell)
    return 0.0 if numeral is None else abs(numeral.preferring("."))


def _numbers(raw: RawTable, name: str, key: Key) -> Floats:
    stored = raw.stored(key, "number")
    return numbers_among(raw.cells(name, key)) if stored is None else stored
