"""Notices the new rows that are unlike any in training."""

from collections.abc import Mapping

import numpy as np

from app.arrays import Bools
from app.contract.predictions import RangeWarning
from app.model.model import Model
from app.tables.levels import UNKNOWN
from app.tables.table import Table

_MOST_WARNINGS = 100  # so that one row of a wide model cannot make a huge answer
_MANY_ROWS = 200


def far_out_cells(model: Model, table: Table) -> Bools | None:
    """(rows, numbers) of a table of the required columns; None if no cell is far out."""
    if model.far_limits is None:
        return None
    low, high = model.far_limits
    numbers = table.numbers
    if len(numbers) > _MANY_ROWS and numbers.flags.f_contiguous:  # extremes are quick to find
        least, greatest = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        if not np.count_nonzero((least < low) | (greatest > high)):
            return None
    below, above = numbers < low, numbers > high
    # On one row, searching the bytes takes a fraction of the time of any numpy call.
    return below | above if 1 in below.tobytes("A") or 1 in above.tobytes("A") else None


def range_warnings(counts: Mapping[str, int]) -> list[RangeWarning]:
    """From each column's count of far-out cells. The column with the most comes first."""
    return [
        {
            "code": "outside_range",
            "message": (
                f"{name!r} is far outside its training range in {count:,} "
                f"{'row' if count == 1 else 'rows'}. Check its units."
            ),
            "columns": [name],
            "count": count,
        }
        for name, count in sorted(counts.items(), key=lambda item: -item[1])[:_MOST_WARNINGS]
    ]


def rows_with_unknown_values(model: Model, table: Table) -> int:
    """How many rows of the required columns have a level or a gap that training did not see."""
    inputs = model.effective_inputs
    cells = inputs.read(table._replace(numbers=table.numbers[:, : len(inputs.gaps)]), strict=False)
    unknown = (np.isnan(cells.numbers) & ~inputs.gaps).any(axis=1)
    for positions in cells.levels:
        unknown |= positions == UNKNOWN
    return int(np.count_nonzero(unknown))
