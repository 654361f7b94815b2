"""What each column adds to each row's linear predictor: the answer to `explain`."""

from collections.abc import Sequence

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.contract.json_text import WritesJson, to_json

_CELLS_AT_ONCE = 1 << 14  # each becomes an object while it is written


def sum_runs(cells: Floats, firsts: Ints) -> Floats:
    """Adds up each run of columns, given where each begins."""
    if len(firsts) == cells.shape[1]:  # as without a formula; `reduceat` would be slow to copy
        return cells
    return np.add.reduceat(cells, firsts, axis=1)


class Contributions(WritesJson):
    """`values` is (rows, names), with NaN throughout a row that has no prediction."""

    def __init__(self, names: list[str], values: Floats) -> None:
        self.names, self.values = names, values

    @classmethod
    def joined(cls, blocks: Sequence[Contributions]) -> Contributions:
        """The rows of these blocks, in order."""
        if len(blocks) == 1:
            return blocks[0]
        return cls(blocks[0].names, np.concatenate([block.values for block in blocks]))

    @property
    def are_null(self) -> Bools:
        """For each row, whether it has no prediction."""
        return np.asarray(np.isnan(self.values[:, 0]))

    def plus(self, name: str, amounts: Floats) -> Contributions:
        """With these amounts added to a column's, which may be a new one."""
        if name not in self.names:
            return Contributions([*self.names, name], np.column_stack([self.values, amounts]))
        values = self.values.copy()
        values[:, self.names.index(name)] += amounts
        return Contributions(self.names, values)

    def of(self, names: Sequence[str]) -> Floats:
        """The values with their columns in this order."""
        places = {name: at for at, name in enumerate(self.names)}
        return self.values[:, [places[name] for name in names]]

    def json_text(self) -> bytes:
        """An object for each row. Filling in a template is quicker than making dictionaries."""
        members = (to_json(name).replace(b"%", b"%%") + b":%b" for name in self.names)
        template = b"{" + b",".join(members) + b"}"
        step = _CELLS_AT_ONCE // len(self.names) + 1
        are_null, pieces = self.are_null, []
        for start in range(0, len(self.values), step):
            values, nulls = self.values[start : start + step], are_null[start : start + step]
            rows = b",".join([b"null" if is_null else template for is_null in nulls.tolist()])
            numbers = to_json(values[~nulls].ravel())[1:-1]
            pieces.append(rows % tuple(numbers.split(b",")) if numbers else rows)
        return b"[%b]" % b",".join(pieces)
